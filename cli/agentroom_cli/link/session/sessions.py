"""The host's open sessions in this clone. They share one agent, and each is owed its interrupts."""

import os
import time
from collections.abc import Callable, Iterator

from msgspec import Struct, field

from agentroom_cli.hosts.events import HookEvent, Terminal
from agentroom_hub.protocol.records import Message, Turn

# A host that is killed says no goodbye, and its process cannot always be told.
_FORGET_SECONDS = 12 * 3600
_CALLS_KEPT = 50
_PRESSING: tuple[Turn, ...] = ("needs_you", "working", "idle")


class Session(Struct):
    id: str
    # Its own turn is under way. A subagent may go on after that has ended.
    working: bool = False
    # It, or a subagent, waits for its user's permission.
    asking: bool = False
    heard_at: float = field(default_factory=time.time)
    # The process that runs its hooks. One that has run only one may be a passing shell.
    parent: int = 0
    parent_is_steady: bool = False
    # The tool calls that were let through and have not ended.
    running: set[str] = set()
    # Messages that it has not been shown, though a subagent or another terminal may have.
    owed: dict[int, Message] = {}
    terminal: Terminal | None = None
    knows_of_second: bool = field(default=False, name="has_company")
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
    def has_died(self) -> bool:
        if self.parent_is_steady:
            try:
                os.kill(self.parent, 0)
            except (ProcessLookupError, PermissionError):
                return True
        return time.time() - self.heard_at > _FORGET_SECONDS


class Sessions:
    def __init__(self, known: list[Session]) -> None:
        self._open = {session.id: session for session in known}
        self._room_calls: dict[str, Session | None] = {}

    def __iter__(self) -> Iterator[Session]:
        return iter(self._open.values())

    def __len__(self) -> int:
        return len(self._open)

    @property
    def turn(self) -> Turn:
        return min((session.turn for session in self), key=_PRESSING.index, default="gone")

    @property
    def busy(self) -> bool:
        return any(session.running for session in self)

    def warn_of_second_session(self, session: Session, agent: str) -> str:
        """Said once to each session, when it first has company."""
        was_told, session.knows_of_second = session.knows_of_second, len(self) > 1
        if was_told or not session.knows_of_second:
            return ""
        return (
            f"agentroom: another session is open in this clone. Both are {agent}: they share its tasks "
            "and leases, and both get its interrupts. For a second agent, use another clone."
        )

    def note_room_call(self, call: str, session: Session | None) -> None:
        """An MCP call does not say which session made it, but its hook comes just before."""
        self._room_calls = dict([*self._room_calls.items()][-_CALLS_KEPT:]) | {call: session}

    def caller_of(self, call: str) -> Session | None:
        """None for a subagent, and for a client without hooks."""
        return self._room_calls.get(call, next(reversed(self._room_calls.values()), None))

    def note(self, hook: HookEvent, parent: int, unseen: Callable[[], dict[int, Message]]) -> Session:
        if (session := self._open.get(hook.session)) is None:
            # What was waiting already does not wake it: its person is there, and their prompt brings it.
            waiting = unseen()
            session = Session(hook.session, owed=waiting, woken_for=set(waiting))
        # These are not waited for, so one can come after its session has ended.
        if hook.kind not in ("after_tool", "halt", "wake_check"):
            self._open[session.id] = session
        session.heard_at = time.time()
        session.parent, session.parent_is_steady = parent, parent == session.parent
        match hook.kind:
            case "prompt" if not hook.subagent:
                session.rest()
                session.working, session.reminders = True, 0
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
        return session

    def drop_dead(self) -> bool:
        dead = [session.id for session in self if session.has_died]
        for id in dead:
            del self._open[id]
        return bool(dead)
