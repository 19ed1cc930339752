"""Tells the hub what the agent is doing, a batch at a time and never on a hook's path."""

import asyncio
from collections import deque
from contextlib import suppress
from typing import Literal

from agentroom_cli.git.trees import Trees, real
from agentroom_cli.hosts.events import HookEvent, Reply
from agentroom_cli.link.hub.connection import Connection, Disconnected
from agentroom_cli.link.part import Part
from agentroom_cli.link.session import redaction
from agentroom_cli.link.session.loop_limit import LoopLimit
from agentroom_cli.link.session.sessions import Sessions
from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.errors import Refusal
from agentroom_hub.protocol.quoting import listed

_BATCH = 200
_PAUSE_SECONDS = 0.25
# These hooks run while the model does nothing, so they are no sign of life.
_PASSIVE = ("halt", "wake_check", "moved")

_Hindrance = Literal["asking", "denied"] | None


class ActivityReporter(Part):
    def __init__(
        self,
        connection: Connection,
        sessions: Sessions,
        trees: Trees,
        loop_limit: LoopLimit,
        *,
        shows_calls: bool,
    ) -> None:
        self._connection = connection
        self._sessions = sessions
        self._trees = trees
        self._loop_limit = loop_limit
        self._shows_calls = shows_calls
        # While the hub is away, the oldest are forgotten.
        self._calls: deque[HookEvent] = deque(maxlen=_BATCH)
        # The permission prompts of the present turns, and what the hub has yet to hear of them.
        self._prompts: list[HookEvent] = []
        self._hindrances: deque[tuple[HookEvent, _Hindrance]] = deque(maxlen=_BATCH)
        self._alive = False
        self._has_server = False
        # What the hub holds of the host. It forgets `supervised` with each new socket.
        self._reported = takes.ReportHost()
        self._due = asyncio.Event()

    async def answer_hook(self, hook: HookEvent, reply: Reply) -> None:
        # Its reply can take minutes, during which the room should see that the agent waits.
        if hook.kind == "permission":
            if self._shows_calls and not hook.room_tool:
                self._prompts.append(hook)
                self._hindrances.append((hook, "asking"))
            self._schedule(alive=True)

    def after_hook(self, hook: HookEvent, reply: Reply) -> None:
        # The room's own tools show in the feed by what they do.
        if hook.kind == "before_tool" and self._shows_calls and not (reply.refusal or hook.room_tool):
            self._calls.append(hook)
        self._follow_prompts(hook, reply)
        self._schedule(alive=hook.kind not in _PASSIVE and not hook.waits)

    def _follow_prompts(self, hook: HookEvent, reply: Reply) -> None:
        """No hook tells of a No in the terminal, so a call that has not run by the turn's end was denied."""
        for prompt in [each for each in self._prompts if each.session == hook.session]:
            if (hook.kind == "after_tool" and hook.is_the_call_of(prompt)) or (
                hook is prompt and reply.allows
            ):
                self._prompts.remove(prompt)
                self._hindrances.append((prompt, None))
            elif (hook is prompt and reply.refusal) or hook.kind in ("stop", "halt", "prompt", "end"):
                self._hindrances.append((prompt, "denied"))
                # The hook that follows a call is not waited for, and can come after the turn's end.
                if hook.kind != "stop":
                    self._prompts.remove(prompt)

    def on_connect(self) -> None:
        self._reported = takes.ReportHost()
        if self._sessions or self._sessions.were_killed:
            self._schedule(alive=False)

    def on_server_change(self, is_running: bool) -> None:
        """A host may start its server long before its first hook, and end with none."""
        self._has_server = is_running
        if self._sessions or not is_running:
            self._schedule(alive=False)

    def on_turn_change(self) -> None:
        self._schedule(alive=False)

    def _schedule(self, *, alive: bool) -> None:
        self._alive |= alive
        self._due.set()

    async def finish(self) -> None:
        await self._flush()

    async def run(self) -> None:
        while True:
            await self._due.wait()
            await self._connection.until(lambda: self._connection.is_current, None)
            # Lets the hook that caused this finish first.
            await asyncio.sleep(0.02)
            await self._flush()
            await asyncio.sleep(_PAUSE_SECONDS)

    async def _flush(self) -> None:
        if self._due.is_set():
            calls = [self._describe(self._calls.popleft()) for _ in range(len(self._calls))]
            turn = (
                "needs_you"
                if self._loop_limit.stalled and self._sessions.turn == "idle"
                else self._sessions.turn
            )
            report = takes.ReportActivity(turn, calls, self._sessions.busy, self._alive)
            self._due.clear()
            self._alive = False
            with suppress(Disconnected, Refusal):
                await self._connection.call(ops.REPORT_ACTIVITY, report, 15)
                await self._report_host()
                await self._report_hindrances()

    async def _report_hindrances(self) -> None:
        while self._hindrances:
            prompt, hindrance = self._hindrances.popleft()
            call = self._describe(prompt)
            report = takes.ReportHindrance(call.tool, call.detail, hindrance)
            await self._connection.call(ops.REPORT_HINDRANCE, report, 15)

    async def _report_host(self) -> None:
        host = takes.ReportHost(self._has_server and bool(self._sessions), self._sessions.were_killed)
        # A killed host's last hook may come late, and pass for a sign of life.
        if host.killed or host != self._reported:
            # A hub that is too old for this refuses it, and is not asked again.
            self._reported = host
            await self._connection.call(ops.REPORT_HOST, host, 15)

    def _describe(self, call: HookEvent) -> takes.ToolUse:
        if call.command is not None:
            detail = redaction.describe_command(call.command, str(self._trees.around(call.cwd)))
        else:
            named = call.edits or ([call.file] if call.file else [])
            places = (self._trees.place(real(call.cwd, file)) for file in named)
            detail = redaction.one_line(
                listed(place.path if place else "(outside the repository)" for place in places)
            )
        return takes.ToolUse(redaction.one_line(call.tool), detail)
