"""Wakes a terminal that sits idle while a message waits for it."""

import asyncio
import logging
import time
from contextlib import suppress
from dataclasses import dataclass, field
from subprocess import DEVNULL

from agentroom_cli.hosts.adapter import Adapter
from agentroom_cli.hosts.events import WAKE_FILE, HookEvent, Reply, Terminal
from agentroom_cli.identity.membership import Membership
from agentroom_cli.link.hub.connection import Connection
from agentroom_cli.link.ipc.calls import AgentCall, MayWake, SpendWake
from agentroom_cli.link.part import Answer, Part
from agentroom_cli.link.session.loop_limit import LoopLimit
from agentroom_cli.link.session.sessions import Session, Sessions
from agentroom_cli.waiting import is_set_within, within
from agentroom_hub.protocol import telling
from agentroom_hub.protocol.events import Event, Frame
from agentroom_hub.protocol.records import Snapshot

log = logging.getLogger(__name__)

# A host may show this as its user's own words, so it never holds anyone else's.
NUDGE = (
    "[agentroom] Messages are waiting for you. If you have not been shown them, call the agentroom tool "
    "read_inbox. Then ack any interrupt."
)
# A host that has only just started, or is on a busy machine, may not be listening yet.
_TRIES = 10
_NUDGE_SECONDS = 2
_COMMAND_SECONDS = 20
_RESUME_SECONDS = 10


@dataclass
class _Wake:
    """A wake that is under way. Messages that come meanwhile need no wake of their own."""

    nudged: asyncio.Event = field(default_factory=asyncio.Event)
    resumed: asyncio.Event = field(default_factory=asyncio.Event)


class Waker(Part):
    def __init__(
        self,
        connection: Connection,
        host: Adapter,
        sessions: Sessions,
        loop_limit: LoopLimit,
        agent: Membership,
    ) -> None:
        self._connection = connection
        self._wake_file = agent.link_folder / WAKE_FILE
        self._host = host
        self._sessions = sessions
        self._loop_limit = loop_limit
        self._setting = agent.config.wake
        self._has_runner = agent.config.hired
        self._due = asyncio.Event()
        self._under_way: dict[str, _Wake] = {}
        self._wake_file.touch()

    async def answer_call(self, call: AgentCall) -> Answer | None:
        if not isinstance(call, SpendWake):
            return None
        await self._connection.catch_up()
        # The hub has told the runner of news. A link that is still connecting cannot say otherwise.
        unseen = self._connection.replica.unseen().values()
        has_news = not self._connection.is_current or any(message.wakes for message in unseen)
        return Answer(MayWake(has_news and self._loop_limit.spend()))

    async def answer_hook(self, hook: HookEvent, reply: Reply) -> None:
        match hook.kind:
            case "start" | "moved":
                reply.wake_file = str(self._wake_file)
            case "prompt" if not hook.subagent and (wake := self._under_way.get(hook.session)):
                # The session has begun a turn, so it needs no further nudge.
                wake.nudged.set()
                wake.resumed.set()
            case "wake_check":
                reply.nudge = self._answer_wake_check(self._sessions.of(hook))

    def after_hook(self, hook: HookEvent, reply: Reply) -> None:
        self._due.set()

    def on_snapshot(self, before: Snapshot) -> None:
        self._due.set()

    def on_frame(self, frame: Frame) -> None:
        if isinstance(frame, Event):
            self._due.set()

    def on_turn_change(self) -> None:
        self._due.set()

    def true_for(self, session: Session | None, text: str) -> str:
        """The text, less any promise of a wake that cannot be kept."""
        return (
            telling.for_unwakeable(text)
            if telling.HOW_TO_WAIT in text and not self.can_wake(session)
            else text
        )

    def can_wake(self, session: Session | None) -> bool:
        if self._has_runner:
            return True
        terminal = session.terminal if session else None
        return terminal is not None and self._setting != "never" and self._host.is_attended(terminal)

    def _answer_wake_check(self, session: Session) -> str:
        """The nudge, or nothing: every session watches the one wake file, whichever it was written for."""
        wake = self._under_way.get(session.id)
        if wake is None or wake.nudged.is_set():
            return ""
        wake.nudged.set()
        if session.owed:
            return NUDGE
        wake.resumed.set()
        return ""

    async def run(self) -> None:
        async with asyncio.TaskGroup() as wakes:
            while True:
                # A turn can end without a hook, so a session that has news is looked at again.
                await is_set_within(self._due, 0.5 if any(map(self._has_news, self._sessions)) else None)
                self._due.clear()
                for session in filter(self._has_news, self._sessions):
                    if (terminal := self._idle_terminal(session)) and self._loop_limit.spend():
                        session.woken_for = set(session.owed)
                        wake = self._under_way[session.id] = _Wake()
                        wakes.create_task(self._wake(terminal, wake))

    def _has_news(self, session: Session) -> bool:
        if self._has_runner:
            return False
        fresh = (message for id, message in session.owed.items() if id not in session.woken_for)
        return self._setting != "never" and any(message.wakes or self._setting == "all" for message in fresh)

    def _idle_terminal(self, session: Session) -> Terminal | None:
        terminal = session.terminal
        if terminal is None or session.id in self._under_way or not self._host.is_attended(terminal):
            return None
        if session.working and self._host.stopped_silently(terminal):
            session.rest()
        return None if session.working else terminal

    async def _wake(self, terminal: Terminal, wake: _Wake) -> None:
        try:
            for _ in range(_TRIES):
                if await self._nudge(terminal, wake):
                    await is_set_within(wake.resumed, _RESUME_SECONDS)
                    return
            log.warning("Session %s did not take its nudge.", terminal.session)
        except OSError as error:
            log.warning("Session %s could not be woken: %r", terminal.session, error)
        finally:
            del self._under_way[terminal.session]
            self._due.set()

    async def _nudge(self, terminal: Terminal, wake: _Wake) -> bool:
        """Whether the host has taken it."""
        if command := self._host.wake_command(terminal, NUDGE):
            if await _succeeds(command, terminal.environment):
                wake.nudged.set()
        else:
            self._wake_file.write_text(str(time.time()))
        return await is_set_within(wake.nudged, _NUDGE_SECONDS)


async def _succeeds(command: list[str], environment: dict[str, str]) -> bool:
    """What it says of a failure goes to the link's log."""
    process = await asyncio.create_subprocess_exec(*command, env=environment, stdin=DEVNULL, stdout=DEVNULL)
    try:
        return await within(process.wait(), _COMMAND_SECONDS) == 0
    finally:
        with suppress(ProcessLookupError):
            process.kill()
