"""Puts a prompt or a question to the machine's person on the page, and waits. Silence is a no."""

import asyncio
from contextlib import suppress
from secrets import token_hex

from agentroom_cli import clock, hub_api
from agentroom_cli.conversations.entries import sendable
from agentroom_cli.errors import CommandError
from agentroom_cli.runner.agent.context import AgentContext
from agentroom_cli.waiting import is_set_within
from agentroom_hub.protocol import limits, quoting
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.arguments import AskApproval, ByKey
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.results import Verdict

# Asking again keeps the prompt on the page, and finds an answer whose frame was lost.
_ASK_SECONDS = 2
_CALL_SECONDS = 5


async def ask(
    agent: AgentContext,
    tool: str,
    detail: str,
    *,
    offers_always: bool = False,
    choices: list[str] | None = None,
) -> Verdict:
    """Its state is still "waiting" if nobody answered in time."""
    if (membership := agent.membership()) is None:
        raise CommandError("The file with its token is gone.", "Retry, and it gets a new one.")
    hub, token = agent.machine.settings.hub, membership.config.token
    seconds = min(max(round(agent.machine.timings.prompt_minutes * 60), 1), 3600)
    name = quoting.shorten(sendable(tool), limits.ACTIVITY_CHARACTERS)
    asking = AskApproval(token_hex(), name, detail, seconds, offers_always, choices)
    verdict, deadline = Verdict("waiting", ""), clock.now() + seconds
    try:
        while verdict.state == "waiting" and (left := deadline - clock.now()) > 0:
            changed = agent.machine.needs_changed.next()
            try:
                verdict = await asyncio.to_thread(
                    hub_api.call, hub, token, ops.ASK_APPROVAL, asking, seconds=_CALL_SECONDS
                )
            except hub_api.HubAway:
                pass
            except Refusal as refusal:
                if refusal.code not in (Code.UNAVAILABLE, Code.RATE_LIMITED):
                    return Verdict("denied", "")
            if verdict.state == "waiting":
                await is_set_within(changed, min(left, _ASK_SECONDS))
        return verdict
    finally:
        # If this fails, the prompt lapses by itself.
        with suppress(hub_api.HubAway, Refusal):
            await asyncio.to_thread(
                hub_api.call, hub, token, ops.WITHDRAW_APPROVAL, ByKey(asking.key), seconds=1
            )
