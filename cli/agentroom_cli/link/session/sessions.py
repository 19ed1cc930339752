"""An agent's open sessions. They share its tasks and leases, and each is owed its interrupts."""

import asyncio
import time
from collections.abc import Callable, Iterator

from msgspec import Struct, field

from agentroom_cli.hosts.adapter import Adapter
from agentroom_cli.hosts.events import HookEvent, Reply, Terminal
from agentroom_cli.link.hub.connection import Connection
from agentroom_cli.link.part import Part
from agentroom_cli.link.saved_state import SavedState
from agentroom_cli.link.session import host_process
from agentroom_hub.protocol.records import Message, Turn

# A host that is killed runs no hook, and we cannot always tell which process it was.
_FORGET_SECONDS = 12 * 3600
_CALLS_KEPT = 50
_PRESSING: tuple[Turn, ...] = ("needs_you", "working", "idle")


class Session(Struct):
    id: str
    # Empty until a hook has shown it.
    worktree: str = ""
    # Its own turn is under way. A subagent may go on after that has ended.
    working: bool = False
    # It, or a subagent, waits for its user's permission.
    asking: bool = False
    heard_at: float = field(default_factory=time.time)
    # The process that runs its hooks. It is known to be the host by its name, or once it has run two.
    parent: int = 0
    parent_is_steady: bool = False
    # The tool calls that were let through and have not ended.
    running: set[str] = set()
    # Messages that it has not been shown, though a subagent or another terminal may have.
    owed: dict[int, Message] = {}
    terminal: Terminal | None = None
    knows_of_second: bool = field(default=False, name="has_company")
    # It has been told, since its context was last cleared, whose words the room's messages are.
    warned: bool = False
    # The messages that have had their wake, and the Requests that it was reminded to settle.
    woken_for: set[int] = set()
    asked_to_settle: set[int] = set()
    # How often in a row the end of its turn has been put off for these same messages.
    reminders: int = 0
    reminded_of: set[int] = set()

    @property
    def turn(self) -> Turn:
        if self.asking:
            return "needs_you"
        return "working" if self.working else "idle"

    def rest(self) -> None:
        self.working = self.asking = False
        self.running.clear()

    def count_reminder(self, messages: set[int]) -> int:
        self.reminders = self.reminders + 1 if messages == self.reminded_of else 1
        self.reminded_of = messages
        return self.reminders

    def forget_messages(self) -> None:
        """A hub that was restored from a backup gives out the same ids again."""
        self.owed, self.woken_for, self.asked_to_settle = {}, set(), set()

    @property
    def was_killed(self) -> bool:
        return self.parent_is_steady and host_process.has_ended(self.parent)

    @property
    def has_died(self) -> bool:
        return self.was_killed or time.time() - self.heard_at > _FORGET_SECONDS


class SessionsState(Struct):
    sessions: list[Session] = []


class Sessions(Part):
    def __init__(
        self, connection: Connection, host: Adapter, saved: SavedState, turn_changed: Callable[[], None]
    ) -> None:
        # The last session ended with its process, and no other has begun.
        self.were_killed = False
        self._connection = connection
        self._host = host
        self._turn_changed = turn_changed
        self._open = {session.id: session for session in saved.load(SessionsState).sessions}
        # An MCP call does not say which session made it, but the hook that comes just before it does.
        self._room_calls: dict[str, Session | None] = {}

    def state(self) -> SessionsState:
        return SessionsState(list(self))

    def __iter__(self) -> Iterator[Session]:
        return iter(self._open.values())

    def __contains__(self, id: str) -> bool:
        return id in self._open

    def others(self, id: str) -> list[Session]:
        """The live ones, less this one."""
        return [session for session in self if session.id != id and not session.has_died]

    def made(self, call: str) -> bool:
        """Whether one of them, or a subagent, made this call of a room's tool."""
        return bool(call) and call in self._room_calls

    def __len__(self) -> int:
        return len(self._open)

    @property
    def turn(self) -> Turn:
        return min((session.turn for session in self), key=_PRESSING.index, default="gone")

    @property
    def busy(self) -> bool:
        return any(session.running for session in self)

    def warn_of_second_session(self, session: Session) -> str:
        """Each session is told once."""
        agent = self._connection.replica.me
        was_told, session.knows_of_second = session.knows_of_second, len(self) > 1
        if was_told or not session.knows_of_second:
            return ""
        return (
            f"agentroom: another session is open in this worktree. Both are {agent}: they share its tasks "
            "and leases, and both get its interrupts. For a second agent, use another worktree."
        )

    def of(self, hook: HookEvent) -> Session:
        if session := self._open.get(hook.session):
            return session
        # Messages that were waiting already do not wake it: its person's first prompt brings them.
        waiting = self._connection.replica.unseen()
        return Session(hook.session, owed=waiting, woken_for=set(waiting))

    def caller_of(self, call: str) -> Session | None:
        """None for a subagent, and for a client without hooks."""
        return self._room_calls.get(call, next(reversed(self._room_calls.values()), None))

    async def answer_hook(self, hook: HookEvent, reply: Reply) -> None:
        session = self.of(hook)
        # The host does not wait for these, so one can come after its session has ended.
        if hook.kind not in ("after_tool", "halt", "wake_check"):
            self._open[session.id], self.were_killed = session, False
            self._note_process(session, hook.parent)
        session.heard_at, session.worktree = time.time(), hook.worktree or session.worktree
        if not hook.subagent:
            session.terminal = self._host.terminal(hook, session.terminal)
        if hook.kind == "before_tool" and hook.room_tool:
            recent = dict([*self._room_calls.items()][-_CALLS_KEPT:])
            self._room_calls = recent | {hook.call: None if hook.subagent else session}
        match hook.kind:
            case "start":
                session.warned = False
            case "prompt" if not hook.subagent:
                session.rest()
                # Some hosts report our own nudge as a prompt, which must not start the count again.
                session.working, session.reminders = True, session.reminders * hook.from_host
            case "before_tool" if not hook.subagent:
                session.working, session.asking = True, False
            case "permission":
                session.asking = True
            case "after_tool":
                session.running.discard(hook.call)
                session.asking = False
            case "halt" if not hook.subagent:
                session.rest()
            case "end":
                del self._open[session.id]

    def _note_process(self, session: Session, hook_parent: int) -> None:
        if not (session.parent_is_steady and hook_parent == session.parent):
            found = host_process.above(hook_parent)
            is_host = found == session.parent or host_process.runs(found, self._host.program)
            session.parent, session.parent_is_steady = found, bool(found) and is_host

    def after_hook(self, hook: HookEvent, reply: Reply) -> None:
        if hook.kind == "before_tool" and not reply.refusal:
            self.of(hook).running.add(hook.call)

    async def run(self) -> None:
        while True:
            await asyncio.sleep(1)
            for session in [session for session in self if session.has_died]:
                self.drop(session.id)
                self.were_killed = not self and session.was_killed

    def drop(self, id: str) -> None:
        del self._open[id]
        self._turn_changed()
