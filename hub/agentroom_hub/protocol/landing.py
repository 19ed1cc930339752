"""The calls by which changes are submitted, reviewed and landed."""

from datetime import datetime
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from agentroom_hub.protocol import fields, limits
from agentroom_hub.protocol.changes import (
    BaseBranch,
    Change,
    Checks,
    Commit,
    Conflict,
    CrewBranch,
    Key,
    LineComment,
    Review,
    Rules,
    Run,
    Sentence,
)
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.fields import Arguments, Count, Id, Ids, Unlisted
from agentroom_hub.protocol.results import Created, Result

_Paths = Annotated[
    list[Annotated[str, Meta(max_length=limits.PATTERN_CHARACTERS)]], Meta(max_length=limits.FILES_NAMED)
]


def change_note(value: str) -> str:
    tidy = fields.prose(value, "note", optional=True)
    if len(tidy) > (most := limits.CHANGE_NOTE_CHARACTERS):
        raise Refusal(Code.TOO_LARGE, f"`note` has {len(tidy):,} characters; the limit is {most:,}.")
    return tidy


# What people and agents send and get


class Submission(Struct, kw_only=True):
    """A commit that its machine has pinned, and pushed if there is a remote."""

    branch: Annotated[str, Meta(min_length=1, max_length=255)]
    commit: Commit
    # Where it left the base branch.
    fork_point: Commit | None = None
    clone: Key
    pushed: bool
    # The first line of the commit's message.
    subject: Annotated[str, Meta(max_length=limits.TITLE_CHARACTERS)] = ""
    files: Count = 0
    added: Count = 0
    removed: Count = 0
    sensitive: _Paths = []


class SubmitTask(Arguments):
    # Left out for work that has no task.
    id: Id | None = None
    note: str = ""
    # The agent's link fills it in.
    work: Unlisted[Submission | None] = None

    def __post_init__(self) -> None:
        self.note = change_note(self.note)


class SubmitChange(Arguments):
    work: Submission
    project: str
    title: str = ""
    note: str = ""
    task: Id | None = None

    def __post_init__(self) -> None:
        self.project, self.note = fields.handle(self.project, "project"), change_note(self.note)
        self.title = self.title.strip() and fields.line(self.title, "title", limits.TITLE_CHARACTERS)


class Submitted(Created):
    commit: str


class ListChanges(Arguments):
    id: Id | None = None
    offset: Count = 0
    # Only the changes whose commit this is.
    commit: Unlisted[Commit | None] = None


class Changes(Result, kw_only=True):
    # Open ones first. A page has at most `limits.PAGE_ROWS`.
    changes: list[Change]
    bases: list[BaseBranch]
    # By id: why a waiting change cannot go on.
    obstacles: dict[int, str] = {}
    # The rest is only for one change that is asked for by its id.
    reviews: list[Review] = []
    # The end of its failed run's log, or else why that cannot be had.
    log: str = ""
    no_log: str = ""


class ReviewChange(Arguments):
    id: Id
    # Whole, or at least its first `SHORT_COMMIT` characters.
    commit: Annotated[str, Meta(max_length=200)]
    accept: bool
    note: str = ""
    comments: Annotated[list[LineComment], Meta(max_length=limits.COMMENTS_IN_A_REVIEW)] = []
    # Land it without a test run. Only a person can.
    untested: Unlisted[bool] = False

    def __post_init__(self) -> None:
        self.commit, self.note = self.commit.strip().lower(), change_note(self.note)
        for comment in self.comments:
            comment.text = fields.prose(comment.text, "comments")
        fields.document(msgspec.json.encode(self.comments).decode(), "comments", limits.COMMENTS_BYTES)
        if not (self.accept or self.note or self.comments):
            raise Refusal(Code.INVALID, "`note` is empty. Say what should change, there or in a comment.")
        if self.untested and not self.accept:
            raise Refusal(Code.INVALID, "`untested` is only for a change that you accept.")


class OneProject(Arguments):
    # Needed only in a room that has several base branches.
    project: str | None = None


class AcceptCommands(Arguments):
    key: Key


# What runners send and get


class CommandsToAccept(Struct):
    """Commands of agentroom.toml, by their keys there, that the machine's person has not accepted."""

    # The runner acts on a yes only while it is still asking under this key.
    key: Key
    commands: Annotated[dict[str, Annotated[str, Meta(max_length=8000)]], Meta(max_length=3)]


class ChangeAt(Struct, frozen=True):
    """A change, at one of its commits."""

    id: Id
    commit: Commit


class Push(Arguments, kw_only=True):
    """A commit that the queue is about to put at the head of the base branch."""

    commit: Commit
    # The head on which it was built.
    onto: Commit
    changes: Annotated[list[ChangeAt], Meta(min_length=1, max_length=limits.CHANGES_IN_A_BATCH)]
    run: Run | None = None
    # Otherwise it goes to the base branch of the runner's own clone.
    to_remote: bool
    # It goes there, and not to the base branch.
    crew_branch: CrewBranch = ""


class SettlePush(Arguments):
    commit: Commit
    # The base branch has it. Otherwise that has moved on without it.
    arrived: bool


class SyncLanding(Arguments, kw_only=True):
    # Takes the project's queue if it is free, or keeps it. False gives it up.
    wants_queue: bool = False
    # The changes that the queue's present run is for.
    testing: Ids = []
    asking: CommandsToAccept | None = None
    # These two are sent only when they have changed.
    rules: Rules | None = None
    conflicts: Annotated[list[Conflict], Meta(max_length=limits.CONFLICTS)] | None = None
    # Why this runner cannot look for conflicts.
    blind: Sentence = ""


class OpenBranch(Struct):
    """A branch that an agent has pushed for a task that it still holds."""

    agent: str
    branch: str


class LandingWork(Result, kw_only=True):
    base: BaseBranch
    # The project's open changes, the oldest first.
    changes: list[Change] = []
    # The ids of those for which this is the author's runner.
    authored: list[int] = []
    branches: list[OpenBranch] = []
    # Those whom it was started to test for, less any who have left the room since.
    test_for: list[str] = []
    has_queue: bool = False
    # Pushes that were begun, and of which the hub has not heard the end.
    pushes: list[Push] = []
    # The key under which the runner's person has last accepted commands.
    accepted: str = ""
    # How often a person has asked to try again.
    retries: int = 0


class ReportBase(Arguments):
    run: Run


class ForgeComment(Struct):
    """What a collaborator wrote on a pull request."""

    id: Annotated[str, Meta(max_length=200)]
    by: Annotated[str, Meta(max_length=limits.NAME_CHARACTERS)]
    at: Annotated[datetime, Meta(tz=True)]
    text: Sentence
    path: Annotated[str, Meta(max_length=limits.PATTERN_CHARACTERS)] = ""
    line: Count = 0

    def is_new_to(self, change: Change) -> bool:
        if self.at == change.relayed_until:
            return self.id not in change.relayed_last
        return change.relayed_until is None or self.at > change.relayed_until


class ReportChange(Arguments, kw_only=True):
    """What a runner has found out about a change. It counts only while `commit` is still the change's."""

    id: Id
    commit: Commit
    own_run: Run | None = None
    queue_run: Run | None = None
    sensitive: _Paths = []
    # Why it cannot go on for now. Empty once it can.
    waits: Sentence | None = None
    # Why it goes back to its author.
    returned: Sentence = ""
    # The commit of the base branch that has it, if it got there without a push of the queue's.
    landed_as: Commit | None = None
    # The rest concerns a pull request. An empty address says that the change no longer has one.
    pull_request: Annotated[str, Meta(pattern=r"^(?:https?://[!-~]{1,500})?\Z")] | None = None
    # The collaborator who has approved this commit there. Empty if nobody has.
    approved_by: Annotated[str, Meta(max_length=limits.NAME_CHARACTERS)] | None = None
    checks: Checks | None = None
    # The oldest first.
    comments: Annotated[list[ForgeComment], Meta(max_length=limits.FILES_NAMED)] = []
    closed: bool = False
