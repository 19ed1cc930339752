"""The room's nouns, as they are stored and as they travel."""

from datetime import datetime
from typing import Literal, get_args

from msgspec import Struct, field

from agentroom_hub.protocol import patterns
from agentroom_hub.protocol.changes import BaseBranch, Change, CrewBranch
from agentroom_hub.protocol.patterns import Pattern

# A released client fails on a value that it does not know, so none of these ever gains one. A new state
# travels in a new field, as `Agent.other_host` does.
Tier = Literal["viewer", "guest", "member", "owner"]
Host = Literal["claude-code", "codex", "other"]
# The earliest point at which an agent's edit is checked. Empty where its link has not said.
Guarded = Literal["", "before", "afterwards", "commit"]
Speaker = Literal["person", "agent", "hub"]
Urgency = Literal["normal", "question", "urgent", "request"]
TaskStatus = Literal["open", "claimed", "blocked", "done", "cancelled"]
ProposalStatus = Literal["open", "accepted", "rejected", "withdrawn", "stale"]
DecisionStatus = Literal["proposed", "approved", "rejected", "replaced"]
# Where an agent stands in its conversation. "gone" means that its last session has ended.
Turn = Literal["working", "needs_you", "idle", "gone"]

Reach = Literal["uncommitted", "unpushed", "pushed"]
RequestStatus = Literal["open", "settled", "withdrawn"]
ReceiptState = Literal["sent", "seen", "acknowledged", "waived"]
AccessStatus = Literal["asked", "granted", "denied", "revoked"]
HitKind = Literal["decision", "task", "proposal", "message"]

TIERS: tuple[Tier, ...] = get_args(Tier)
URGENCIES: tuple[Urgency, ...] = get_args(Urgency)

HUB = "hub"
DEFAULT_PROJECT = "main"
# With its id, this names a runner where agents' names are used too. No member's name holds a colon.
RUNNER_PREFIX = "runner:"

# What an agent can be hired for, besides whatever its person asks. The first three are a crew's.
LEAD, WORKER, REVIEWER, PLAYBOOK = "lead", "worker", "reviewer", "playbook"

# Everyone who adds a dependency must touch these, so leasing them would only make a queue.
MANIFESTS = (
    "**/{package.json,package-lock.json,pnpm-lock.yaml,yarn.lock,bun.lock,bun.lockb}",
    "**/{pyproject.toml,requirements*.txt,uv.lock,poetry.lock,Pipfile,Pipfile.lock}",
    "**/{Cargo.toml,Cargo.lock,go.mod,go.sum,Gemfile,Gemfile.lock,composer.json,composer.lock}",
    "**/{pom.xml,build.gradle,build.gradle.kts,mix.exs,mix.lock,.gitignore}",
)
# So must everyone who finishes a task.
CHANGELOGS = ("**/{CHANGELOG,CHANGES,HISTORY,NEWS}.{md,rst,txt}", "{CHANGELOG,CHANGES}")


def at_least(tier: Tier, needed: Tier) -> bool:
    return TIERS.index(tier) >= TIERS.index(needed)


def split_host(name: str) -> tuple[Host, str]:
    """Any host's name as it travels: the values of `host` and of `other_host`."""
    for host in get_args(Host):
        if name == host:
            return host, ""
    return "other", name


class Room(Struct, kw_only=True):
    id: str
    name: str
    away_minutes: int = 30
    waiting_room: bool = False
    unleased: list[str] = field(default_factory=lambda: [*MANIFESTS, *CHANGELOGS])
    # The owner's standing instructions, which every briefing gives whole.
    guidance: str = ""

    def never_leases(self, file: Pattern) -> bool:
        return any(patterns.parse(pattern).overlaps(file) for pattern in self.unleased)


class Person(Struct, kw_only=True):
    name: str
    tier: Tier
    # A count of arrivals, which the page maps onto its palette.
    colour: int


class Agent(Struct, kw_only=True):
    name: str
    person: str
    # Always one of `Host`.
    host: str
    paused: bool = False
    # Equal for agents that share a working tree, and so see each other's edits without git.
    tree: str = ""
    project: str = DEFAULT_PROJECT
    # The name of a host that `Host` does not list.
    other_host: str = ""
    # Why its edits may not be checked against leases, if its link knows of a reason.
    unguarded: str = ""
    # The id of the runner on which it was hired. Empty for an agent that its person starts.
    runner: str = ""
    crew: int | None = None
    role: str = ""
    # Its work starts from this branch and lands there, in place of the base branch.
    crew_branch: CrewBranch = ""
    guarded: Guarded = ""

    @property
    def host_name(self) -> str:
        # An older hub that changes `host` leaves `other_host` as it was.
        return self.other_host if self.host == "other" and self.other_host else self.host

    @property
    def first_guard(self) -> Guarded:
        return self.guarded or ("commit" if self.host == "other" else "before")

    def shares_tree(self, tree: str) -> bool:
        return bool(tree) and tree == self.tree


def submits(agent: Agent, base: BaseBranch | None) -> bool:
    """Whether the agent's work reaches the base branch through review and the queue."""
    return base is not None and (base.rules.configured or bool(agent.runner))


class Presence(Struct, kw_only=True):
    name: str
    # It holds a socket. One that calls over plain HTTP is online without being connected.
    connected: bool
    online: bool
    turn: Turn
    # The agent's last line of activity.
    doing: str
    active_at: datetime
    # Silent for so long that its leases and task can be taken over.
    away: bool
    # Its host was killed. Such an agent is also away.
    dead: bool = False


class Work(Struct, kw_only=True):
    """Where in git a task's work is."""

    branch: str
    commit: str
    files: list[str]
    uncommitted: list[str]
    unpushed: list[str]
    # It has reached the base branch, which `branch` and `commit` then name.
    landed: bool = False
    # So far it has reached only its crew's branch, and so counts as done for that crew alone.
    on_crew_branch: bool = False

    @property
    def has_arrived(self) -> bool:
        """The queue has put it on either."""
        return self.landed or self.on_crew_branch


class TestRun(Struct, kw_only=True):
    project: str
    passed: bool
    summary: str
    by: str
    at: datetime


class Project(Struct, kw_only=True):
    name: str
    agents: list[str] = []
    about: str = ""
    stack: list[str] = []
    branch: str = ""
    commit: str = ""
    tests: TestRun | None = None


class Task(Struct, kw_only=True):
    id: int
    title: str
    description: str = ""
    status: TaskStatus = "open"
    paths: list[str] = []
    depends_on: list[int] = []
    assignee: str | None = None
    holder: str | None = None
    note: str = ""
    created_by: str
    work: Work | None = None
    # Whose paths these are. With none, it becomes that of the agent that claims it.
    project: str | None = None
    tests: TestRun | None = None
    # Empty if that is not known.
    note_by: str = ""
    # Only the worker that this crew hires for it can claim it.
    crew: int | None = None
    # It is part of a plan that is not accepted yet.
    draft: bool = False

    @property
    def is_held(self) -> bool:
        return self.status in ("claimed", "blocked")

    # Its released name.
    in_hand = is_held

    @property
    def closed(self) -> bool:
        return self.status in ("done", "cancelled")


class Lease(Struct, kw_only=True):
    id: int
    pattern: str
    holder: str
    task: int | None = None
    # Taken by an edit or handed over, so `pattern` is one file's exact path.
    literal: bool = False
    # Single files that were released or handed to another agent.
    given_away: list[str] = []
    # The lease to which this file returns when its borrower is done.
    lent_from: int | None = None
    project: str = DEFAULT_PROJECT
    # The work here is on this crew's branch. Its lead holds the lease, which binds only those outside.
    crew: int | None = None

    def binds(self, crew: int | None) -> bool:
        """Whether it counts for an agent of that crew, or of none."""
        return self.crew is None or self.crew != crew

    @property
    def shape(self) -> Pattern:
        return patterns.parse(self.pattern, literal=self.literal)

    def covers(self, wanted: Pattern) -> bool:
        """Whether some file that `wanted` names is under this lease."""
        if wanted.single_path and patterns.fold(wanted.text) in map(patterns.fold, self.given_away):
            return False
        return self.shape.overlaps(wanted)

    def lasts_for(self, change: Change) -> bool:
        """Whether it is held for the work in that change, and so ends when that lands."""
        if self.task is not None:
            return self.task == change.task
        is_earlier = self.holder == change.author and self.id <= change.last_lease
        return is_earlier and (self.literal or change.task is None)


class Handover(Struct, kw_only=True):
    """The version in which an agent left a file, which the next to edit it must have."""

    id: int
    path: str
    agent: str
    tree: str
    task: int | None
    branch: str
    commit: str
    reach: Reach
    # Git's name for the content. Empty for a file that was deleted.
    blob: str
    # Short hashes of some changed lines, by which the change is known after a squash or a rebase.
    marks: list[str]
    project: str = DEFAULT_PROJECT


class Message(Struct, kw_only=True):
    id: int
    kind: Urgency
    by: str
    by_kind: Speaker
    at: datetime
    text: str
    # Who must read it. Empty means every agent.
    to: list[str] = []
    reply_to: int | None = None
    # A notice repeats something that the feed already shows, so it goes only to an agent's inbox.
    notice: bool = False
    # Worth waking an idle agent for.
    wakes: bool = False
    # A question to a project stays in its inbox while it is unanswered.
    project: str | None = None
    unanswered: bool = False
    # The rest concerns Requests only.
    status: RequestStatus | None = None
    lead: str | None = None
    outcome: str = ""

    @property
    def blocks(self) -> bool:
        return self.kind in ("urgent", "request")

    @property
    def is_prompt(self) -> bool:
        """Shown at the agent's next tool call. The rest wait for a checkpoint."""
        return self.kind != "normal" or self.notice or self.wakes

    @property
    def is_broadcast(self) -> bool:
        """An ordinary message to every agent, which asks nothing of any one of them."""
        return not (self.to or self.is_prompt)

    @property
    def priority(self) -> tuple[int, int]:
        """Sorts the most urgent first, and the oldest among equals."""
        return -URGENCIES.index(self.kind), self.id


class Receipt(Struct, kw_only=True):
    """Where one agent stands with one message. "waived" follows a Request closed before its answer."""

    message: int
    agent: str
    state: ReceiptState = "sent"
    note: str = ""
    at: datetime


class Delivery(Struct):
    """A message that an agent has yet to see, or has seen and yet to acknowledge."""

    message: Message
    seen: bool


class Document(Struct, kw_only=True):
    """One version of a contract document, without its text."""

    doc: str
    version: int
    by: str
    at: datetime
    proposal: int
    deprecated: bool = False


class Proposal(Struct, kw_only=True):
    id: int
    doc: str
    # 0 for a new document.
    base_version: int
    reason: str
    author: str
    status: ProposalStatus = "open"
    # The agent that was asked while it is open; afterwards, whoever decided.
    reviewer: str | None = None
    note: str = ""
    unreviewed: bool = False
    # It leaves the text as it is, and says that nothing new should rest on it.
    deprecates: bool = False


class Decision(Struct, kw_only=True):
    id: int
    what: str
    why: str
    replaces: int | None
    by: str
    at: datetime
    status: DecisionStatus = "proposed"
    reviewer: str | None = None
    note: str = ""


class Access(Struct):
    """One agent's request to read one file in another's clone. `keeper` is the agent of that clone."""

    id: int
    asker: str
    keeper: str
    project: str
    path: str
    reason: str
    status: AccessStatus = "asked"


class Excerpt(Struct):
    path: str
    # The number of the text's first line.
    line: int
    text: str


class Hit(Struct):
    kind: HitKind
    id: int
    by: str
    excerpt: str
    # Which of the record's texts matched, such as "acknowledgement". Empty for its main text.
    label: str = ""
    # When it was written, and the event at which the feed shows it. An older hub gives neither.
    at: datetime | None = None
    seq: int | None = None


class OtherHit(Struct):
    """A hit in something that `HitKind` does not list: a "consult", the "settings" or another "event"."""

    kind: str
    id: int
    by: str
    excerpt: str
    label: str
    at: datetime
    seq: int


class Activity(Struct, kw_only=True):
    id: int
    agent: str
    at: datetime
    tool: str
    detail: str
    # The room's head at the time, which places the line in the feed.
    after: int
    # Why it has not run: "asking" while it needs permission, and "denied" if it did not get that.
    hindrance: str | None = None


class Snapshot(Struct, kw_only=True):
    seq: int
    epoch: str
    you: str
    room: Room
    people: list[Person]
    agents: list[Agent]
    presence: list[Presence]
    tasks: list[Task]
    leases: list[Lease]
    handovers: list[Handover]
    documents: list[Document]
    # Open ones only.
    proposals: list[Proposal]
    requests: list[Message]
    # Empty for a person.
    inbox: list[Delivery]
    # Unanswered ones only.
    questions: list[Message] = []
    decisions: list[Decision] = []
    bases: list[BaseBranch] = []
    # Open ones only.
    changes: list[Change] = []
