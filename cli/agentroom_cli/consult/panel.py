"""Puts one stage's question to some advisors, and keeps count of who is still there."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from agentroom_cli.consult import advice, apis, hosts, prompts
from agentroom_cli.consult.profiles import Advisor
from agentroom_cli.consult.runtime import Failure, Question, without_keys
from agentroom_hub.protocol import limits
from agentroom_hub.protocol.quoting import shorten, size

_RUNTIMES: dict[str, Callable[[Advisor, Question], Awaitable[str]]] = {
    "claude-cli": hosts.ask_claude,
    "codex-cli": hosts.ask_codex,
    "anthropic-api": apis.ask_anthropic,
    "openai-api": apis.ask_openai,
}
_REPLY_BYTES = 128 * limits.KIB
_CAUSE_CHARACTERS = 500


class AdvisorReply(Struct, kw_only=True):
    """A line of the transcript."""

    stage: str
    advisor: str
    runtime: str
    model: str
    weight: float
    seconds: float = 0
    text: str = ""
    error: str | None = None

    @property
    def failure(self) -> str:
        return f"{self.advisor} ({self.runtime}) failed at its {self.stage}: {self.error}"


class Listener(Protocol):
    def asked(self, advisor: Advisor, stage: str) -> None: ...
    def heard(self, turn: AdvisorReply) -> None: ...


class PanelFailed(Exception): ...


@dataclass
class Panel:
    advisors: list[Advisor]
    tree: Path
    # What every advisor is given, each part with its heading.
    material: list[tuple[str, str]]
    listeners: list[Listener]
    failures: list[AdvisorReply] = field(default_factory=list)

    @property
    def present(self) -> list[Advisor]:
        """One that has failed is not asked again."""
        failed = {turn.advisor for turn in self.failures}
        return [each for each in self.advisors if each.name not in failed]

    async def ask(
        self, advisors: Iterable[Advisor], stage: str, shown: Iterable[AdvisorReply] = ()
    ) -> list[AdvisorReply]:
        """All at once. Gives the turns of those that answered, in the profile's order."""
        said = [(f"The {each.stage} of {each.advisor} (weight {each.weight:g})", each.text) for each in shown]
        text = prompts.question(stage, self.material + said)
        try:
            async with asyncio.TaskGroup() as group:
                turns = [group.create_task(self._turn(advisor, stage, text)) for advisor in advisors]
        # In Python 3.11.2, `except*` would wrap what is raised here in a group again.
        except ExceptionGroup as failed:
            if all(isinstance(each, PanelFailed) for each in failed.exceptions):
                raise failed.exceptions[0] from None
            raise
        return [turn.result() for turn in turns if turn.result().error is None]

    async def _turn(self, advisor: Advisor, stage: str, text: str) -> AdvisorReply:
        turn = AdvisorReply(
            stage=stage,
            advisor=advisor.name,
            runtime=advisor.runtime,
            model=advisor.model,
            weight=advisor.weight,
        )
        for listener in self.listeners:
            listener.asked(advisor, stage)
        start = time.monotonic()
        try:
            reply = await _reply(advisor, Question(prompts.instructions(advisor), text, self.tree))
            turn.text = without_keys(reply, self.advisors)
        except Failure as failure:
            cause = without_keys(str(failure), self.advisors).replace("\0", "")
            turn.error = shorten(" ".join(cause.split()), _CAUSE_CHARACTERS)
            self.failures.append(turn)
        turn.seconds = round(time.monotonic() - start, 1)
        for listener in self.listeners:
            listener.heard(turn)
        if turn.error is not None and advisor.can_block:
            raise PanelFailed(turn.failure)
        return turn


async def _reply(advisor: Advisor, question: Question) -> str:
    try:
        async with asyncio.timeout(advisor.timeout):
            reply = await _RUNTIMES[advisor.runtime](advisor, question)
    except TimeoutError:
        raise Failure(f"timed out after {advisor.timeout:g} s") from None
    except Failure:
        raise
    except Exception as error:
        # An SDK has many ways to fail, such as over a proxy setting. Each is this advisor's failure alone.
        raise Failure(f"{type(error).__name__}: {error}") from None
    if size(reply) > _REPLY_BYTES:
        raise Failure(f"its reply is over the limit of {_REPLY_BYTES // limits.KIB} KiB")
    if not (said := advice.unwrap(reply)):
        raise Failure("its reply is empty")
    return said
