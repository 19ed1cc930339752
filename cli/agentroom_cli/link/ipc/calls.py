"""What commands and the MCP server ask of a link, and what it answers.

An MCP server can outlive an upgrade, so the tags and fields here stay as they were released.
"""

from datetime import datetime
from secrets import token_hex

from msgspec import Raw, Struct, field


class UseTool(Struct, tag="UseTool"):
    name: str
    arguments: Raw
    call: str = ""
    # Stays the same when a link dies in mid-call and the next is asked, so the write happens once.
    key: str = field(default_factory=token_hex)


class ToolResult(Struct):
    texts: list[str]
    failed: bool = False


class Remind(Struct, tag="Remind"):
    """Gives the interrupts that follow the result of a tool which the link does not run."""

    call: str


class PanelEnded(Struct, tag="PanelEnded"):
    folder: str


class GetStatus(Struct, tag="Report"): ...


class LinkStatus(Struct):
    pid: int
    version: str
    connected: bool
    # Why it is not connected.
    problem: str = field(name="trouble")
    last_hook: datetime | None


class Resume(Struct, tag="Resume"):
    """Lifts a pause here and now, for when the hub cannot be told."""


class Resumed(Struct):
    was_paused: bool


class CheckCommit(Struct, tag="CheckCommit"):
    tree: str
    # Each staged path with its blob, which is empty for a deletion.
    staged: dict[str, str]


class CommitVerdict(Struct):
    # The staged paths that are another agent's, each with its holder.
    leased: dict[str, str]
    # False when the hub is away, and the leases are only the last known.
    current: bool


AgentCall = UseTool | Remind | PanelEnded | GetStatus | Resume | CheckCommit
