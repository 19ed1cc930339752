"""Changes that are offered for a base branch, their reviews and test runs, and the rule of approval."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct, field
from msgspec.structs import replace

from agentroom_hub.protocol import limits
from agentroom_hub.protocol.fields import Count, Unlisted

Stage = Literal["review", "queued", "testing", "returned", "landed", "withdrawn"]
# In these stages a change needs nothing more from its author.
WAITING: tuple[Stage, ...] = ("review", "queued", "testing")
APPROVED: tuple[Stage, ...] = ("queued", "testing")
OPEN: tuple[Stage, ...] = (*WAITING, "returned")

Reviewers = Literal["person", "agent", "none"]
LandBy = Literal["merge", "squash", "pull-request"]
# What a pull request's checks say of a commit. "none" is for a commit whose checks are absent or skipped.
Checks = Literal["unknown", "passed", "failed", "none"]

Commit = Annotated[str, Meta(pattern=r"^(?:[0-9a-f]{40}|[0-9a-f]{64})\Z")]
Key = Annotated[str, Meta(pattern=r"^[0-9a-f]{16}\Z")]
Sentence = Annotated[str, Meta(max_length=limits.CHANGE_NOTE_CHARACTERS)]
CREW_BRANCHES = "agentroom-crew/"
# Less is asked of a change for such a branch, so the hub must not be able to pass another off as one.
CrewBranch = Annotated[str, Meta(pattern=rf"^(?:{CREW_BRANCHES}[0-9]{{1,10}}-[0-9a-f]{{6}})?\Z")]
# Long enough that nobody can make a second commit with the same start.
SHORT_COMMIT = 12


class Run(Struct, kw_only=True):
    """One run of a project's `setup` and `test`. Its log stays on the machine, under its key."""

    key: Key
    commit: Commit
    passed: bool
    # How it failed, without any of its output.
    summary: Annotated[str, Meta(max_length=limits.TITLE_CHARACTERS)] = ""
    seconds: Annotated[float, Meta(ge=0, le=1e7)] = 0
    # The failed run of which this one is the retry.
    first_try: Key | None = None
    # The hub fills in these two.
    runner: str = ""
    at: datetime | None = None


class Rules(Struct, kw_only=True):
    """What the base branch's agentroom.toml says of landing. Its commands stay on the machines."""

    # The file exists.
    configured: bool = False
    has_test: bool = False
    review: Reviewers = "person"
    land: LandBy = "merge"
    # Why the file cannot be used.
    problem: Sentence = ""


class BaseBranch(Struct, kw_only=True):
    project: str
    branch: str
    rules: Rules = field(default_factory=Rules)
    # The latest run on the branch itself, or on a commit that then became its head.
    run: Run | None = None

    @property
    def is_red(self) -> bool:
        return self.run is not None and not self.run.passed

    def for_crew(self, branch: str) -> "BaseBranch":
        """A crew's branch as a base of its own, on which agents may approve. With no name, this one."""
        if not branch:
            return self
        rules = replace(self.rules, review="none" if self.rules.review == "none" else "agent", land="merge")
        return BaseBranch(project=self.project, branch=branch, rules=rules)


class Change(Struct, kw_only=True):
    id: int
    project: str
    title: str
    description: str = ""
    # An agent or a person, and in either case the person.
    author: str
    person: str
    task: int | None = None
    branch: str
    commit: Commit
    # The commits that were submitted before it, the latest last.
    earlier: list[Commit] = []
    # Where it left the base branch. Its reviewers see only what comes after that.
    fork_point: Commit | None = None
    # The id of the clone in which it was submitted. Unless it is pushed, no other has it.
    clone: str = ""
    pushed: bool = False
    files: int = 0
    added: int = 0
    removed: int = 0
    # Those of its files that decide what runs on people's machines.
    sensitive: list[str] = []
    stage: Stage = "review"
    moved_at: datetime
    # The latest word on it: its description, a reviewer's note, or why it waits or came back.
    note: str = ""
    # Empty if the words are the queue's.
    note_by: str = ""
    # The agent that was asked to review it.
    reviewer: str | None = None
    # The people, and the agent, that approved this very commit.
    approved_by: list[str] = []
    agent_approval: str | None = None
    # How often agents have submitted it since a person last had a say.
    rounds: int = 0
    # A person has sent back this very commit.
    rejected: bool = False
    # The person who chose to land it without a test run.
    untested_by: str | None = None
    # The run on this commit alone, and the queue's run on it together with the base branch.
    own_run: Run | None = None
    queue_run: Run | None = None
    landed_as: str = ""
    pull_request: str = ""
    checks: Checks = "unknown"
    # The latest commit that its pull request has sent back.
    last_returned: str = ""
    # The time of the latest comment that was passed on from there, and the ids of those of that very second.
    relayed_until: datetime | None = None
    relayed_last: list[str] = []
    # The id of the room's latest lease when it was submitted.
    last_lease: int = 0
    crew: int | None = None
    # It lands there, and not on the base branch.
    crew_branch: CrewBranch = ""
    # For its crew's sake a person is to review it, whatever the project allows.
    for_person: bool = False

    @property
    def delivers_crew(self) -> bool:
        """It brings a crew's whole branch to the base branch."""
        return self.crew is not None and self.task is None and not self.crew_branch

    @property
    def is_waiting(self) -> bool:
        return self.stage in WAITING

    @property
    def reason(self) -> str:
        """The queue's own word on it, if that is the latest."""
        return "" if self.note_by else self.note

    @property
    def failed_run(self) -> Run | None:
        return next((run for run in (self.queue_run, self.own_run) if run and not run.passed), None)

    @property
    def is_going_round(self) -> bool:
        return self.rounds > limits.CHANGE_ROUNDS

    def needs_person(self, rules: Rules) -> bool:
        is_checked = self.checks != "none" if rules.land == "pull-request" else rules.has_test
        is_special = bool(self.sensitive) or self.rejected or self.is_going_round or self.for_person
        # A crew's branch comes to a person as a whole.
        return is_special or (not self.crew_branch and (rules.review == "person" or not is_checked))

    def is_approved(self, rules: Rules) -> bool:
        if self.needs_person(rules):
            return bool(self.approved_by)
        return bool(self.approved_by or self.agent_approval) or rules.review == "none"

    def skips_tests(self, rules: Rules) -> bool:
        return self.untested_by is not None or not rules.has_test


class LineComment(Struct, forbid_unknown_fields=True):
    path: Annotated[str, Meta(min_length=1, max_length=limits.PATTERN_CHARACTERS)]
    # In the file as the change leaves it. 0 is the file as a whole.
    line: Count
    text: str
    # The line is one that the change removes, and is counted in the file as it was.
    removed: Unlisted[bool] = False


class Review(Struct, kw_only=True):
    id: int
    change: int
    commit: str
    by: str
    at: datetime
    accept: bool
    note: str = ""
    comments: list[LineComment] = []


class Conflict(Struct, frozen=True):
    """Open work that git cannot merge. Each side is named by its agent or person."""

    one: Annotated[str, Meta(max_length=limits.NAME_CHARACTERS)]
    # Empty for the base branch.
    other: Annotated[str, Meta(max_length=limits.NAME_CHARACTERS)]
    files: Annotated[
        tuple[Annotated[str, Meta(max_length=limits.PATTERN_CHARACTERS)], ...],
        Meta(max_length=limits.FILES_NAMED),
    ]
