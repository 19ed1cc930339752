"""What a hook reports and what it is answered, in terms that no host owns."""

from collections.abc import Callable, Mapping
from typing import Literal

from msgspec import Struct

# Installed hooks watch for this name.
WAKE_FILE = "agentroom-bell"

HookKind = Literal[
    "start",  # A session starts, resumes, is cleared or has been compacted.
    "subagent_start",
    "prompt",
    "before_tool",
    "after_tool",  # Whether the call worked or failed. Not every host waits for the answer.
    "permission",  # The host is about to ask its user.
    "stop",  # The model wants to end its turn, and can be made to go on.
    "halt",  # The turn is over and cannot be continued: an error, Esc, or sitting at the prompt.
    "wake_check",  # The wake file was written to, and the hook asks whether to wake this session.
    "moved",  # The session changed its folder, which makes the host forget the wake file.
    "end",
]


class HookEvent(Struct, kw_only=True):
    kind: HookKind
    session: str
    cwd: str
    # False where `cwd` is only that of one tool call, and the session itself may be elsewhere.
    cwd_is_session_folder: bool = True
    transcript: str = ""
    subagent: str | None = None
    tool: str = ""
    # Its name in the room, if it is one of the room's tools.
    room_tool: str = ""
    # The tool call's id, which is the same before the call and after it.
    call: str = ""
    # The files that an edit tool would change, absolute or relative to `cwd`.
    edits: list[str] = []
    # The file that another tool names, for the line of activity.
    file: str | None = None
    # It is a tool of another MCP server, and its name does not say that it only reads.
    may_write: bool = False
    # What a shell tool would run.
    command: str | None = None
    # At a permission prompt that takes yes or no: exactly what is being asked for.
    asks: str = ""
    prompt: str = ""
    # The prompt is the host's own doing, so it does not show that a person is there.
    from_host: bool = False
    # The tool call failed.
    failed: bool = False
    # From the hook's process: its environment, and the id of the process that ran it.
    environment: Mapping[str, str] = {}
    parent: int = 0
    # The worktree that the session is in, where the link has worked that out for this hook.
    worktree: str = ""

    def is_the_call_of(self, prompt: "HookEvent") -> bool:
        """A permission prompt carries no call id."""
        return all(
            getattr(self, name) == getattr(prompt, name) for name in ("tool", "command", "edits", "file")
        )

    @property
    def waits(self) -> bool:
        return self.room_tool == "wait_for_messages"

    @property
    def reads_inbox(self) -> bool:
        return self.waits or self.room_tool == "read_inbox"


class Reply(Struct, kw_only=True):
    """Empty by default, which leaves the host to do as it would without us."""

    # For the model's next request.
    context: str = ""
    # Refuses the tool call, for this reason.
    refusal: str = ""
    # Answers a permission prompt with yes. It has no effect in any other hook.
    allows: bool = False
    # For the person at the terminal.
    warning: str = ""
    # Continues a turn or wakes a session. A host may show it as the user's words, so it is always ours.
    nudge: str = ""
    # A file for the host to watch. Writing to it makes the host run a "wake_check".
    wake_file: str = ""
    # Called once the hook has passed the reply on to its host.
    on_delivery: Callable[[], None] = lambda: None

    @property
    def context_with_warning(self) -> str:
        """For a host that has no way to show its person a warning."""
        return self.context if self.warning in self.context else f"{self.context}\n\n{self.warning}".strip()


class Terminal(Struct):
    """What is needed to wake a session."""

    session: str
    transcript: str
    # The variables of its hooks that its adapter asked to keep.
    environment: dict[str, str]


class HookOutput(Struct, frozen=True):
    stdout: bytes = b""
    stderr: bytes = b""
    status: int = 0
