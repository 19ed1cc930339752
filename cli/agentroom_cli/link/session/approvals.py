"""Takes a host's permission prompt to the agent's own person, on the room's page. Silence allows nothing."""

import asyncio
from contextlib import suppress
from secrets import token_hex

from agentroom_cli.hosts.adapter import Adapter
from agentroom_cli.hosts.events import HookEvent, Reply
from agentroom_cli.identity.membership import AgentConfig
from agentroom_cli.link.hub.connection import HOOK_WAIT_SECONDS, Connection, Disconnected
from agentroom_cli.link.hub.outbox import Outbox
from agentroom_cli.link.part import Part
from agentroom_cli.link.session.sessions import Sessions
from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import limits, quoting
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.errors import Refusal
from agentroom_hub.protocol.events import Frame
from agentroom_hub.protocol.frames import NeedsChanged

# Asking again keeps the prompt on the page, and finds an answer whose frame was lost.
_ASK_SECONDS = 2


class Approvals(Part):
    def __init__(
        self, connection: Connection, outbox: Outbox, host: Adapter, sessions: Sessions, config: AgentConfig
    ) -> None:
        self._connection = connection
        self._outbox = outbox
        self._host = host
        self._sessions = sessions
        self._config = config
        self._open: dict[str, HookEvent] = {}
        self._news = asyncio.Event()

    async def answer_hook(self, hook: HookEvent, reply: Reply) -> None:
        self._close_if_answered(hook)
        if hook.kind == "permission":
            answer = await self._ask(hook, self._host.approval_seconds(hook))
            reply.allows, reply.refusal = answer.allows, answer.refusal
            if answer.allows or answer.refusal:
                self._sessions.of(hook).asking = False

    def on_frame(self, frame: Frame) -> None:
        if isinstance(frame, NeedsChanged) and frame.person == self._config.person:
            self._ask_again()

    async def _ask(self, hook: HookEvent, seconds: int) -> Reply:
        """An empty reply leaves the prompt to the terminal."""
        # A person must not allow what they cannot be shown whole.
        if not hook.asks or quoting.size(hook.asks) > limits.MESSAGE_BYTES or "\0" in hook.asks:
            return Reply()
        if not (self._config.remote_approvals and await self._connection.current(HOOK_WAIT_SECONDS)):
            return Reply()
        seconds = min(seconds, self._config.approval_seconds or seconds)
        tool = quoting.shorten(hook.tool, limits.ACTIVITY_CHARACTERS)
        asking = takes.AskApproval(token_hex(), tool, hook.asks, seconds)
        self._open[asking.key] = hook
        try:
            with suppress(TimeoutError, Disconnected, Refusal):
                return await asyncio.wait_for(self._await_answer(asking), seconds)
            return Reply()
        finally:
            # A No in the terminal ends the hook, which cancels this.
            self._open.pop(asking.key, None)
            self._outbox.post(ops.WITHDRAW_APPROVAL, takes.ByKey(asking.key))

    async def _await_answer(self, asking: takes.AskApproval) -> Reply:
        while asking.key in self._open:
            verdict = await self._connection.call(ops.ASK_APPROVAL, asking, 10, asking.key)
            if verdict.state == "allowed":
                return Reply(allows=True)
            if verdict.state == "denied":
                note = f": {quoting.inline(verdict.note, 1000)}" if verdict.note else "."
                return Reply(
                    refusal=f"{self._config.person}, your user, denied this from the room's page{note}"
                )
            with suppress(TimeoutError):
                await asyncio.wait_for(self._news.wait(), _ASK_SECONDS)
        return Reply()

    def _close_if_answered(self, hook: HookEvent) -> None:
        """A Yes in the terminal leaves the hook waiting, and shows only in what the session does next."""
        for key, asked in list(self._open.items()):
            if (asked.session, asked.subagent) != (hook.session, hook.subagent):
                continue
            ran = hook.kind == "after_tool" and hook.is_the_call_of(asked)
            if ran or hook.kind in ("prompt", "stop", "end"):
                del self._open[key]
                self._ask_again()

    def _ask_again(self) -> None:
        self._news.set()
        self._news.clear()
