"""What commands and the MCP server ask of a link, and what it answers.

An MCP server can outlive an upgrade, so the tags and fields here stay as they were released.
"""

from collections.abc import Collection, Iterable
from datetime import datetime
from secrets import token_hex

from msgspec import Raw, Struct, field

from agentroom_hub.protocol.changes import BaseBranch
from agentroom_hub.protocol.records import Agent, Guarded, submits

# The first part of a call on the socket. A hook's is "hook".
CALL = b"errand"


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


class CheckIn(Struct, tag="CheckIn"):
    """An MCP server says that it is still running."""


class RoomUse(Struct):
    """What decides which tools are listed."""

    spans_projects: bool = True
    lands: bool = True
    role: str = ""

    @classmethod
    def of(cls, me: str, agents: Collection[Agent], bases: Iterable[BaseBranch]) -> "RoomUse":
        """Until the room is known, nothing is left out."""
        if (agent := next((each for each in agents if each.name == me), None)) is None:
            return cls()
        base = next((each for each in bases if each.project == agent.project), None)
        return cls(len({each.project for each in agents}) > 1, submits(agent, base), agent.role)


class Resume(Struct, tag="Resume"):
    """Lifts a pause here and now, for when the hub cannot be told."""


class Resumed(Struct):
    was_paused: bool


class SpendWake(Struct, tag="SpendWake"):
    """A runner asks whether its agent still has a message to be woken for, and may be woken once more."""


class MayWake(Struct):
    wakes: bool


class ExpectHooks(Struct, tag="ExpectHooks"):
    """A runner says that its agent's model has spoken, so a host that runs hooks has run one by now."""

    # For a host that runs none: when the runner has its edits checked.
    instead: Guarded = ""


class HooksChecked(Struct): ...


class CheckCall(Struct, tag="CheckCall", kw_only=True):
    """A runner stands in for the hook before a tool call, or after it, of a host that runs none."""

    has_ended: bool
    cwd: str
    edits: list[str]
    command: str | None
    may_write: bool


class CallVerdict(Struct):
    refusal: str = ""


class CheckCommit(Struct, tag="CheckCommit"):
    tree: str
    # Each staged path with its blob, which is empty for a deletion.
    staged: dict[str, str]


class CommitVerdict(Struct):
    # The staged paths that are another agent's, each with its holder.
    leased: dict[str, str]
    # False when the hub is away, and the leases are only the last known.
    current: bool
    # The agents that work in that worktree, and those that work in another but have written there.
    residents: list[str] = []
    visitors: list[str] = []
    # Why the hub could not be asked.
    unchecked: str = ""


class WhoCalls(Struct, tag="WhoCalls"):
    """Asks which agent's session made a tool call."""

    call: str


class Caller(Struct):
    key: str


class StopAgent(Struct, tag="StopAgent"):
    """The link goes on serving its other agents, and reads this one's file again when it is next needed."""

    key: str


class Stopped(Struct): ...


class Failed(Struct):
    """The answer to any call for which the link finds no agent."""

    failure: str = ""
    cure: str = ""


class Address(Struct):
    """Which agent a call is for: the one with this key, or else that of the session which works in `cwd`."""

    key: str | None = None
    cwd: str = ""


AgentCall = UseTool | Remind | PanelEnded | GetStatus | CheckIn | Resume | SpendWake | ExpectHooks | CheckCall
LinkCall = AgentCall | CheckCommit | WhoCalls | StopAgent
