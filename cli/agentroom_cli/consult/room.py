"""What a panel takes from the room, and with `--share` what it shows there."""

import asyncio
import math
from contextlib import suppress
from typing import Any

from agentroom_cli import hub_api
from agentroom_cli.consult.panel import AdvisorReply
from agentroom_cli.consult.profiles import Advisor, Profile
from agentroom_cli.consult.results import Reference, fit
from agentroom_cli.errors import CommandError
from agentroom_cli.identity.membership import AgentConfig
from agentroom_cli.identity.select import seat_behind
from agentroom_cli.sharing.masking import mask
from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import consults, limits, quoting
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.errors import Refusal
from agentroom_hub.protocol.fields import A
from agentroom_hub.protocol.operations import Operation, R

_SECONDS = 10
_CONTRACT_BYTES = 96 * limits.KIB
_SUGGESTION_BYTES = 4 * limits.KIB


def material(callers: list[AgentConfig]) -> tuple[list[tuple[str, str]], list[str]]:
    """The briefing and the contract, and notes on what is missing from them."""
    config, names = callers[0], " or ".join(each.name for each in callers)
    found, notes, budget = [], [], _CONTRACT_BYTES
    try:
        # The person's briefing: the agent's own would count its interrupts as shown to it.
        seat = seat_behind(config)
        briefing = hub_api.call(config.hub, seat.secret, ops.BRIEFING, takes.Nothing(), seconds=_SECONDS)
        found.append((f"The room in which the agent, {names}, works", briefing.text))
        for document in _call(config, ops.GET_CONTRACT, takes.GetContract()).documents:
            if document.deprecated:
                continue
            text = _call(config, ops.GET_PROPOSED_TEXT, takes.ById(document.proposal)).content
            if quoting.size(text) > budget:
                notes.append(f"The contract document {document.doc} was too long to give to the panel.")
            else:
                found.append((f"Contract document {document.doc}, version {document.version}", text))
                budget -= quoting.size(text)
    except (CommandError, Refusal) as error:
        notes.append(f"The panel went without the room's {'contract' if found else 'briefing'}. {error}")
    return found, notes


class Sharing:
    """Turns go to the hub in order, and never hold the panel up."""

    def __init__(self, config: AgentConfig, task: str, profile: Profile) -> None:
        seconds = limits.PANEL_STAGES * max(each.timeout for each in profile.advisors) + 60
        names = [each.name for each in profile.advisors]
        opening = consults.ShareConsult(_shown(task), profile.pattern, names, math.ceil(seconds))
        self._config = config
        try:
            self._id = _call(config, ops.SHARE_CONSULT, opening).id
        except (CommandError, Refusal) as error:
            raise CommandError(f"The panel cannot be shared. {error} Or call it without sharing.") from None
        self._closing = False
        self._last: asyncio.Task[None] | None = None
        self._errors: list[str] = []
        self._renewing = asyncio.create_task(self._renew())

    async def _renew(self) -> None:
        """Lets the room tell a panel that is thinking from one whose machine has died."""
        while True:
            # The next try may get through. A hub that is too old for this goes by the panel's timeouts.
            with suppress(CommandError, Refusal):
                await asyncio.to_thread(_call, self._config, ops.RENEW_CONSULT, takes.ById(self._id))
            await asyncio.sleep(consults.RENEW_SECONDS)

    def asked(self, advisor: Advisor, stage: str) -> None:
        """Only finished turns are shown."""

    def heard(self, turn: AdvisorReply) -> None:
        text, failed = _shown(turn.error or turn.text), turn.error is not None
        self._send(
            ops.SHARE_TURN, consults.ShareTurn(self._id, turn.advisor, turn.runtime, turn.stage, text, failed)
        )

    async def close(self, reference: Reference) -> list[str]:
        """Gives a note if the room has missed any of it."""
        assert reference.status != "skipped"
        parts = [_shown(f"#### {heading}\n\n{text}") for heading, text in reference.parts().items()]
        advice = "\n\n".join(fit(parts, limits.MESSAGE_BYTES))
        tasks = [
            consults.Suggestion(
                quoting.shorten(_shown(each.title), limits.TITLE_CHARACTERS),
                _shown(each.description, _SUGGESTION_BYTES),
                each.paths,
            )
            for each in reference.suggested_tasks
        ]
        conclusion = _shown(reference.reason) if reference.status == "failed" else advice
        self._closing = True
        self._renewing.cancel()
        await self._send(ops.END_CONSULT, consults.EndConsult(self._id, reference.status, conclusion, tasks))
        return [f"The room was not shown all of this. {error}" for error in self._errors[:1]]

    def _send(self, operation: Operation[A, Any], given: A) -> asyncio.Task[None]:
        async def send(before: asyncio.Task[None] | None) -> None:
            if before:
                await before
            if self._closing and self._errors and operation is ops.SHARE_TURN:
                # A hub that hangs would keep the brief back for a timeout on each turn that is left.
                return
            try:
                await asyncio.to_thread(_call, self._config, operation, given)
            except (CommandError, Refusal) as error:
                self._errors.append(quoting.defuse(str(error)))

        self._last = asyncio.create_task(send(self._last))
        return self._last


def _shown(text: str, most: int = limits.MESSAGE_BYTES) -> str:
    return quoting.clip(mask(text, "talk.md"), most)


def _call(config: AgentConfig, operation: Operation[A, R], given: A) -> R:
    return hub_api.call(config.hub, config.token, operation, given, seconds=_SECONDS)
