"""What commands and the MCP server ask of a link, and what it answers."""

from datetime import datetime
from secrets import token_hex

from msgspec import Raw, Struct, field


class UseTool(Struct, tag=True):
    name: str
    arguments: Raw
    call: str = ""
    # Stays the same when a link dies in mid-call and the next is asked, so the write happens once.
    key: str = field(default_factory=token_hex)


class ToolResult(Struct):
    texts: list[str]
    failed: bool = False


class Remind(Struct, tag=True):
    """Gives the interrupts that follow the result of a tool which the link does not run."""

    call: str


class PanelEnded(Struct, tag=True):
    folder: str


class Report(Struct, tag=True): ...


class LinkStatus(Struct):
    pid: int
    version: str
    connected: bool
    # Why it is not connected.
    trouble: str
    last_hook: datetime | None


class Resume(Struct, tag=True):
    """Lifts a pause here and now, for when the hub cannot be told."""


class Resumed(Struct):
    was_paused: bool


class CheckCommit(Struct, tag=True):
    tree: str
    # Each staged path with its blob, which is empty for a deletion.
    staged: dict[str, str]


class CommitVerdict(Struct):
    # The staged paths that are another agent's, each with its holder.
    leased: dict[str, str]
    # False when the hub is away, and the leases are only the last known.
    current: bool


Errand = UseTool | Remind | PanelEnded | Report | Resume | CheckCommit
