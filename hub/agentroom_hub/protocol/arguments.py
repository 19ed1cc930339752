"""What each operation takes."""

from typing import Annotated, Literal

from msgspec import UNSET, Meta, UnsetType

from agentroom_hub.protocol import fields, limits, path_lists, patterns, quoting
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.fields import Arguments, Count, Id, Ids
from agentroom_hub.protocol.records import Guarded, Host, Reach, TaskStatus, Tier, Turn

Obstacle = Literal["unshared", "absent", "unreadable", "folder"]


class Nothing(Arguments): ...


class ById(Arguments):
    id: Id


class ByName(Arguments):
    name: str


class CreateRoom(Arguments):
    name: str
    you: str

    def __post_init__(self) -> None:
        self.name = fields.line(self.name, "name", limits.NAME_CHARACTERS)
        self.you = fields.name(self.you, "you")


class Join(Arguments):
    code: str | None = None
    you: str | None = None
    seat: str | None = None
    pair: str | None = None
    ticket: str | None = None
    # With a ticket: leaves the waiting room.
    give_up: bool = False
    name: str | None = None
    agent: Host | None = None
    tree: Annotated[str, Meta(max_length=64)] = ""
    project: str | None = None
    # With `agent` set to "other": the name of a host that `Host` does not list.
    other_host: Annotated[str, Meta(pattern=r"^([a-z0-9][a-z0-9-]{0,31})?\Z")] = ""

    def __post_init__(self) -> None:
        if not (self.pair or self.seat or self.ticket or (self.code and self.you)):
            raise Refusal(Code.INVALID, "To join, give `code` with `you` or `seat`, or give `pair`.")
        if self.agent is not None and self.name is None:
            raise Refusal(Code.INVALID, "An agent needs a `name`.")
        if self.other_host and self.agent != "other":
            raise Refusal(Code.INVALID, '`other_host` needs `agent` to be "other".')
        if self.you is not None:
            self.you = fields.name(self.you, "you")
        if self.name is not None:
            self.name = fields.name(self.name, "name")
        if self.project is not None:
            self.project = fields.handle(self.project, "project")


class Say(Arguments):
    text: str

    def __post_init__(self) -> None:
        self.text = fields.prose(self.text, "text")


class Ask(Say):
    to: str | Annotated[list[str], Meta(max_length=limits.MEMBERS_IN_A_ROOM)] | None = None
    reply_to: Id | None = None

    @property
    def names(self) -> list[str]:
        return [self.to] if isinstance(self.to, str) else self.to or []


class SendMessage(Ask):
    urgent: bool = False


class ReadInbox(Arguments):
    id: Id | None = None
    offset: Count = 0


class WaitForMessages(Arguments):
    seconds: Annotated[float, Meta(ge=0, le=limits.WAIT_SECONDS)] = limits.WAIT_SECONDS


class MarkSeen(Arguments):
    ids: Ids


class Ack(Arguments):
    ids: Annotated[list[Id], Meta(min_length=1, max_length=1000)]
    note: str = ""

    def __post_init__(self) -> None:
        self.note = fields.prose(self.note, "note", optional=True)


class SettleRequest(ById):
    note: str

    def __post_init__(self) -> None:
        self.note = fields.prose(self.note, "note")


class CreateTask(Arguments):
    title: str
    description: str = ""
    paths: list[str] = []
    depends_on: Ids = []
    assignee: str | None = None
    project: str | None = None
    # Its person adds it to this crew's plan.
    crew: fields.Unlisted[Id | None] = None

    def __post_init__(self) -> None:
        self.title = fields.line(self.title, "title", limits.TITLE_CHARACTERS)
        self.description = fields.prose(self.description, "description", optional=True)
        self.paths = path_lists.read(self.paths)


class ListTasks(Arguments):
    status: TaskStatus | None = None
    id: Id | None = None
    offset: Count = 0
    limit: Id | None = None


class ClaimTask(ById):
    take_over: bool = False


class UpdateTask(ById):
    status: TaskStatus | None = None
    note: str | None = None
    title: str | None = None
    description: str | None = None
    paths: list[str] | None = None
    depends_on: Ids | None = None
    # Null or "" takes the assignee off, so leaving it alone needs a third value.
    assignee: str | UnsetType | None = UNSET
    project: str | None = None

    def __post_init__(self) -> None:
        if self.note is not None:
            self.note = fields.prose(self.note, "note", optional=True)
        if self.title is not None:
            self.title = fields.line(self.title, "title", limits.TITLE_CHARACTERS)
        if self.description is not None:
            self.description = fields.prose(self.description, "description", optional=True)
        if self.paths is not None:
            self.paths = path_lists.read(self.paths)


class ListLeases(Arguments):
    path: str | None = None
    offset: Count = 0
    limit: Id | None = None


class ClaimPaths(Arguments):
    paths: Annotated[list[str], Meta(min_length=1)]
    take_over: bool = False

    def __post_init__(self) -> None:
        self.paths = path_lists.read(self.paths)


class ReleasePaths(Arguments):
    paths: list[str] | None = None
    to: str | None = None

    def __post_init__(self) -> None:
        if self.paths is not None:
            # A file that is held may have any name, so only the hub can tell an entry from a list.
            self.paths = path_lists.read(self.paths, split=False)


class Files(Arguments):
    """Exact paths from a link, in which no character is special."""

    files: Annotated[list[str], Meta(min_length=1)]

    def __post_init__(self) -> None:
        exact = (patterns.parse(file, literal=True).text for file in fields.paths(self.files, "files"))
        self.files = list(dict.fromkeys(exact))


class ReportEdited(Files):
    # False after a sweeping change, such as a formatter's.
    lease: bool = True


_Hash = Annotated[str, Meta(pattern=r"^[0-9a-f]{0,64}\Z")]


class FileVersion(Arguments):
    path: str
    reach: Reach
    blob: _Hash
    marks: Annotated[list[_Hash], Meta(max_length=limits.MARKS_OF_A_CHANGE)] = []

    def __post_init__(self) -> None:
        self.path = patterns.parse(self.path, literal=True).text


class HandOver(Arguments):
    branch: Annotated[str, Meta(max_length=255)]
    commit: _Hash
    files: Annotated[list[FileVersion], Meta(max_length=limits.PATTERNS_IN_A_CLAIM)]
    task: Id | None = None
    # Also ends the caller's single-file leases on those that are pushed.
    release: bool = False


class GetContract(Arguments):
    doc: str | None = None
    version: Id | None = None
    offset: Count = 0


class Edit(Arguments):
    old: Annotated[str, Meta(min_length=1)]
    new: str


class ProposeContractChange(Arguments):
    doc: str
    reason: str
    content: str | None = None
    edits: Annotated[list[Edit], Meta(min_length=1, max_length=200)] | None = None
    base_version: Count | None = None

    def __post_init__(self) -> None:
        self.doc = fields.handle(self.doc, "doc")
        self.reason = fields.prose(self.reason, "reason")
        if (self.content is None) == (self.edits is None):
            raise Refusal(Code.INVALID, "Give either `content` (the whole document) or `edits`.")
        if self.content is not None:
            self.content = fields.document(self.content, "content")


class GetProposal(ById):
    offset: Count = 0


class ReviewProposal(ById):
    accept: bool
    note: str = ""

    def __post_init__(self) -> None:
        self.note = fields.prose(self.note, "note", optional=True)


class ToolUse(Arguments):
    tool: Annotated[str, Meta(max_length=limits.ACTIVITY_CHARACTERS)]
    detail: Annotated[str, Meta(max_length=limits.ACTIVITY_CHARACTERS)] = ""


class ReportHindrance(ToolUse):
    # None once the call has been allowed.
    hindrance: Literal["asking", "denied"] | None = None


class ReportActivity(Arguments):
    turn: Turn = "working"
    calls: Annotated[list[ToolUse], Meta(max_length=200)] = []
    # A tool call is still running, which counts as a sign of life.
    busy: bool = False
    # False for a report that no hook event caused, such as the one after reconnecting.
    alive: bool = True


class ReportHost(Arguments):
    # A session is open, and something that ends with it restarts this link if the link dies.
    supervised: bool = False
    # The last session ended because its process was killed.
    killed: bool = False


class EndWait(Arguments):
    waiter: str
    holder: str
    # The paths that the person was shown.
    paths: Annotated[list[str], Meta(max_length=limits.PATTERNS_IN_A_CLAIM)]
    # False leaves them with the holder, and only takes the wait off people's queues.
    release: bool


class ByKey(Arguments):
    key: Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]{1,64}\Z")]


class AskApproval(ByKey):
    tool: Annotated[str, Meta(max_length=limits.ACTIVITY_CHARACTERS)]
    # The exact command, or the tool's arguments.
    detail: Annotated[str, Meta(max_length=limits.MESSAGE_BYTES)]
    seconds: Annotated[int, Meta(ge=1, le=3600)]
    # The asker can remember a yes, so the page offers Always.
    offers_always: bool = False
    # Makes it a question, whose answer comes as the verdict's note. The person may answer in other words.
    choices: Annotated[list[Annotated[str, Meta(max_length=1000)]], Meta(max_length=20)] | None = None


class AnswerApproval(ByKey):
    allow: bool
    note: str = ""
    # Agents choose their own keys, so two may share one.
    agent: str | None = None
    always: bool = False

    def __post_init__(self) -> None:
        self.note = fields.prose(self.note, "note", optional=True)


class WhichAgent(Arguments):
    agent: str | None = None


class SetTier(Arguments):
    person: str
    tier: Tier


class NewLink(Arguments):
    # "links" ends the person's earlier links; "browsers" also their browsers and pairing codes; and "devices"
    # also their terminals and agents.
    replace: Literal["links", "browsers", "devices"] = "links"


class UpdateRoom(Arguments):
    name: str | None = None
    away_minutes: Annotated[int, Meta(ge=1, le=7 * 24 * 60)] | None = None
    unleased: list[str] | None = None
    waiting_room: bool | None = None
    guidance: str | None = None

    def __post_init__(self) -> None:
        if self.name is not None:
            self.name = fields.line(self.name, "name", limits.NAME_CHARACTERS)
        if self.unleased is not None:
            self.unleased = path_lists.read(self.unleased, "unleased")
        if self.guidance is not None:
            self.guidance = fields.prose(self.guidance, "guidance", optional=True)
            if (size := quoting.size(quoting.quote(self.guidance))) > limits.GUIDANCE_BYTES:
                raise Refusal(
                    Code.TOO_LARGE,
                    f"`guidance` takes {size:,} bytes in a briefing; the limit is {limits.GUIDANCE_BYTES:,}. "
                    "Put the details in a contract document.",
                )


class DeprecateDocument(Arguments):
    doc: str
    reason: str

    def __post_init__(self) -> None:
        self.doc, self.reason = fields.handle(self.doc, "doc"), fields.prose(self.reason, "reason")


class RecordDecision(Arguments):
    what: str
    why: str
    replaces: Id | None = None

    def __post_init__(self) -> None:
        self.what = fields.line(self.what, "what", limits.DECISION_CHARACTERS)
        self.why = fields.prose(self.why, "why")


class ListDecisions(Arguments):
    id: Id | None = None
    offset: Count = 0
    limit: Id | None = None


class GetDrift(Arguments):
    doc: str | None = None
    offset: Count = 0

    def __post_init__(self) -> None:
        self.doc = fields.handle(self.doc, "doc") if self.doc else None


class SearchRoom(Arguments):
    query: str


class ListEvents(Arguments):
    after: Annotated[int, Meta(ge=0, le=2**62)] = 0


class ReportTests(Arguments):
    passed: bool
    summary: str = ""
    task: Id | None = None

    def __post_init__(self) -> None:
        if self.summary.strip():
            self.summary = fields.line(self.summary, "summary", limits.DECISION_CHARACTERS)


class ReportProject(Arguments):
    about: Annotated[str, Meta(max_length=limits.TITLE_CHARACTERS)] = ""
    stack: Annotated[list[Annotated[str, Meta(pattern=r"^[\w .#+-]{1,32}\Z")]], Meta(max_length=12)] = []
    branch: Annotated[str, Meta(max_length=255)] = ""
    commit: _Hash = ""
    roots: Annotated[list[_Hash], Meta(max_length=20)] = []


class ReportGuards(Arguments):
    problem: Annotated[str, Meta(max_length=limits.DECISION_CHARACTERS)]
    guarded: Guarded = ""


class ReportWorktree(Arguments):
    tree: Annotated[str, Meta(max_length=64)]


class AskProject(Arguments):
    project: str
    question: str

    def __post_init__(self) -> None:
        self.question = fields.prose(self.question, "question")


class ProjectFile(Arguments):
    project: str
    path: str

    def __post_init__(self) -> None:
        self.path = fields.file(self.path)


class ReadProjectFile(ProjectFile):
    offset: Count = 0


class RequestAccess(ProjectFile):
    reason: str

    def __post_init__(self) -> None:
        if "*" in self.path or self.path.rstrip().endswith(("/", "\\")):
            raise Refusal(Code.INVALID, "A grant is for one file. Name it, with no pattern or folder.")
        super().__post_init__()
        self.reason = fields.prose(self.reason, "reason")


class AnswerAccess(ById):
    grant: bool
    note: str = ""

    def __post_init__(self) -> None:
        self.note = fields.prose(self.note, "note", optional=True)


class FoundExcerpt(Arguments):
    path: Annotated[str, Meta(max_length=limits.PATTERN_CHARACTERS)]
    line: Id
    text: Annotated[str, Meta(max_length=limits.EXCERPT_CHARACTERS)]


class AnswerInquiry(ByKey):
    evidence: Annotated[list[FoundExcerpt], Meta(max_length=limits.EXCERPTS)] = []
    # Whether the clone shares any file, and whether some were not searched.
    shares: bool = False
    partial: bool = False
    content: Annotated[str, Meta(max_length=limits.PAGE_BYTES)] | None = None
    next: Count | None = None
    obstacle: Obstacle | None = None
