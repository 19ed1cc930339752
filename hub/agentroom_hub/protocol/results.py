"""What each operation gives back."""

from typing import Literal

from msgspec import Raw, Struct

from agentroom_hub.protocol.consults import Consult, PanelTurn
from agentroom_hub.protocol.records import (
    Access,
    Decision,
    Document,
    Excerpt,
    Hit,
    Lease,
    Message,
    OtherHit,
    Project,
    Proposal,
    Room,
    Task,
    Tier,
)

ApprovalState = Literal["waiting", "allowed", "denied"]


class Result(Struct, kw_only=True):
    # The room's head once the operation was done. A replica that has reached it shows the change.
    seq: int = 0


class Done(Result, kw_only=True):
    # What happened and what to do next, in a sentence or two for whoever asked.
    summary: str = ""


class Created(Done):
    id: int


class Seated(Result):
    room: Room
    you: str
    tier: Tier
    seat: str
    link: str
    # The agent's name and token, when one joined.
    name: str | None = None
    token: str | None = None


class Waiting(Result):
    """Join again with the ticket, at least every 3 minutes, until the owner has decided."""

    ticket: str
    room_name: str
    room_id: str = ""
    you: str = ""


class Verdict(Result):
    state: ApprovalState
    note: str
    always: bool = False


class Withdrawn(Done):
    # The page had denied the prompt by then.
    was_denied: bool = False


class Invitation(Result):
    code: str
    # A page that seats a person, and the lines that seat an agent.
    url: str
    install: str | None
    join: str


class Founded(Result):
    room: Room
    you: str
    code: str
    seat: str
    link: str
    invitation: Invitation


class Head(Result):
    epoch: str
    # The agents whose leases can be taken over.
    away: list[str]


class Briefing(Result):
    text: str


class Inbox(Result):
    messages: list[Message]
    more: bool


class Tasks(Result):
    tasks: list[Task]


class Leases(Result):
    leases: list[Lease]


class Granted(Done):
    leases: list[Lease]


class Contract(Result, omit_defaults=True):
    documents: list[Document]
    proposals: list[Proposal]
    doc: str | None = None
    version: int | None = None
    content: str | None = None
    # The offset at which the text goes on.
    next: int | None = None
    deprecated: bool = False


class ProposalDiff(Result):
    proposal: Proposal
    status: str
    diff: str
    next: int | None


class NewCode(Result):
    code: str
    # With a pairing code: the line that installs the client, if the hub knows one.
    install: str | None = None


class Link(Result):
    """A sign-in link."""

    link: str


class Projects(Result):
    projects: list[Project]


class Kinship(Result):
    project: str
    # The project's other agents, when this clone shares its first commit with none of theirs.
    unrelated_to: list[str]


class Evidence(Created):
    project: str
    evidence: list[Excerpt] = []
    # Whether any clone of the project could be searched.
    online: bool = False


class FileContent(Result):
    project: str
    path: str
    content: str = ""
    next: int | None = None


class Accesses(Result):
    access: list[Access]


class Decisions(Result):
    decisions: list[Decision]


class Hits(Result):
    hits: list[Hit]
    others: list[OtherHit] = []
    # False while the hub is still indexing the room's past, as after an upgrade.
    complete: bool = True


class Moved(Struct):
    doc: str
    # 0 for a document that is new.
    was: int
    now: int
    deprecated: bool


class Drift(Result):
    has_baseline: bool
    documents: list[Moved] = []
    # Those approved since, and those of the baseline that have been replaced.
    decisions: list[Decision] = []
    diff: str | None = None
    next: int | None = None


class Events(Result):
    events: list[Raw]


class Text(Result):
    content: str


class Sitting(Result):
    consult: Consult
    turns: list[PanelTurn]


class Need(Struct):
    # Such as "approval", "proposal" or "message".
    kind: str
    text: str
    # Where the page shows it.
    url: str


class Needs(Result):
    needs: list[Need]
