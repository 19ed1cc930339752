"""Takes a host's permission prompt to the agent's own person, on the room's page. Silence allows nothing."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from secrets import token_hex

from agentroom_cli.hosts.adapter import Adapter
from agentroom_cli.hosts.events import HookEvent, Reply
from agentroom_cli.identity.membership import AgentConfig
from agentroom_cli.link.hub.connection import HOOK_WAIT_SECONDS, Connection, Disconnected
from agentroom_cli.link.hub.outbox import Outbox
from agentroom_cli.link.part import Part
from agentroom_cli.link.session.sessions import Sessions
from agentroom_cli.waiting import within
from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import limits, quoting
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.errors import Refusal
from agentroom_hub.protocol.events import Frame
from agentroom_hub.protocol.frames import NeedsChanged

# Asking again keeps the prompt on the page, and finds an answer whose frame was lost.
_ASK_SECONDS = 2
_WATCH_SECONDS = 0.05
# A call that has not started this long after a Deny never will.
_DENIAL_SECONDS = 10
_OVERRULED = "I ran the call that you denied on the page, because it had been allowed in my terminal first."


@dataclass(eq=False)
class _Prompt:
    hook: HookEvent
    has_started: Callable[[], bool]
    key: str = field(default_factory=token_hex)
    # The hub may have an answer.
    has_news: bool = False
    was_denied: bool = False
    # The session has gone on to something else.
    is_over: bool = False


class Approvals(Part):
    def __init__(
        self, connection: Connection, outbox: Outbox, host: Adapter, sessions: Sessions, config: AgentConfig
    ) -> None:
        self._connection = connection
        self._outbox = outbox
        self._host = host
        self._sessions = sessions
        self._config = config
        self._open: set[_Prompt] = set()
        self._closing: set[_Prompt] = set()
        self._to_close: asyncio.Queue[_Prompt] = asyncio.Queue()

    async def answer_hook(self, hook: HookEvent, reply: Reply) -> None:
        self._notice_progress(hook)
        if hook.kind == "permission":
            prompt = _Prompt(hook, self._host.watch_for_start(hook))
            answer = await self._ask(prompt, self._host.approval_seconds(hook))
            reply.allows, reply.refusal = answer.allows, answer.refusal
            if answer.allows or answer.refusal or (not prompt.is_over and prompt.has_started()):
                self._sessions.of(hook).asking = False

    def on_frame(self, frame: Frame) -> None:
        if isinstance(frame, NeedsChanged) and frame.person == self._config.person:
            for prompt in self._open:
                prompt.has_news = True

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            while True:
                group.create_task(self._close(await self._to_close.get()))

    async def _ask(self, prompt: _Prompt, seconds: int) -> Reply:
        """An empty reply leaves the prompt to the terminal."""
        hook = prompt.hook
        if not (hook.asks and can_be_shown(hook.asks)):
            return Reply()
        if not (self._config.remote_approvals and await self._connection.current(HOOK_WAIT_SECONDS)):
            return Reply()
        seconds = min(seconds, self._config.approval_seconds or seconds)
        tool = quoting.shorten(hook.tool, limits.ACTIVITY_CHARACTERS)
        asking = takes.AskApproval(prompt.key, tool, hook.asks, seconds)
        self._open.add(prompt)
        try:
            with suppress(TimeoutError, Disconnected, Refusal):
                return await within(self._await_answer(prompt, asking), seconds)
            return Reply()
        finally:
            # A No in the terminal ends the hook, which cancels this.
            self._open.remove(prompt)
            self._closing.add(prompt)
            self._to_close.put_nowait(prompt)

    async def _await_answer(self, prompt: _Prompt, asking: takes.AskApproval) -> Reply:
        """A Yes in the terminal leaves the hook waiting, so this also looks whether the call has started."""
        while not (prompt.is_over or prompt.has_started()):
            prompt.has_news = False
            verdict = await self._connection.call(ops.ASK_APPROVAL, asking, 10, asking.key)
            if verdict.state == "allowed":
                return Reply(allows=True)
            if verdict.state == "denied":
                prompt.was_denied = True
                note = f": {quoting.inline(verdict.note, 1000)}" if verdict.note else "."
                return Reply(
                    refusal=f"{self._config.person}, your user, denied this from the room's page{note}"
                )
            await _comes_true(lambda: prompt.has_news or prompt.is_over or prompt.has_started(), _ASK_SECONDS)
        return Reply()

    async def _close(self, prompt: _Prompt) -> None:
        """The host takes the answer that reaches it first, which may be a Yes that crossed a Deny."""
        which = takes.ByKey(prompt.key)
        try:
            withdrawn = await self._connection.call(ops.WITHDRAW_APPROVAL, which, 15, token_hex())
            prompt.was_denied |= withdrawn.was_denied
        except (Disconnected, Refusal):
            self._outbox.post(ops.WITHDRAW_APPROVAL, which)
        # Looked up at each poll, since `_notice_progress` may replace it meanwhile.
        if prompt.was_denied and await _comes_true(lambda: prompt.has_started(), _DENIAL_SECONDS):
            self._outbox.post(ops.SEND_MESSAGE, takes.SendMessage(_OVERRULED, to=self._config.person))
        self._closing.remove(prompt)

    def _notice_progress(self, hook: HookEvent) -> None:
        for prompt in self._open | self._closing:
            if (prompt.hook.session, prompt.hook.subagent) != (hook.session, hook.subagent):
                continue
            kind = hook.kind if hook.is_the_call_of(prompt.hook) else None
            prompt.is_over |= kind == "after_tool" or hook.kind in ("prompt", "stop", "end")
            # The model tries a denied call again. If that one is allowed, no Deny has been overruled.
            if kind == "before_tool" and prompt in self._closing and not prompt.has_started():
                prompt.has_started = lambda: False


async def _comes_true(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        await asyncio.sleep(_WATCH_SECONDS)
    return True


def can_be_shown(detail: str) -> bool:
    """A person must not allow what they cannot be shown exactly and whole."""
    return (
        "\0" not in detail
        and detail == detail.encode(errors="replace").decode()
        and quoting.size(detail) <= limits.MESSAGE_BYTES
    )
