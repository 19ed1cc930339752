"""Crews: a lead that plans a goal, workers for its tasks, and reviewers. With the calls that steer one."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

from agentroom_hub.protocol import fields, limits
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.fields import Arguments, Id, Ids, Unlisted
from agentroom_hub.protocol.landing import Submission, change_note
from agentroom_hub.protocol.records import Task
from agentroom_hub.protocol.results import Created, Result

# When its person is asked: for the plan, for the plan and each change, or once at the end.
CheckIn = Literal["plan", "each", "end"]
# Accepted tasks are worked on in every stage, since a goal can grow. The stage says what comes next:
# the lead's plan, the person's verdict on it, the tasks, the lead's report, or the landing of the whole.
CrewStage = Literal["planning", "proposed", "working", "closing", "delivered", "finished", "cancelled"]

USUAL_SIZE = 3
USUAL_DOLLARS = 20.0
USUAL_TRIES = 5
# A rule of thumb and no price. It gives hosts that report no money a limit that grows with the budget.
TOKENS_FOR_A_DOLLAR = 1_000_000

_Names = Annotated[list[Annotated[str, Meta(max_length=200)]], Meta(max_length=32)]


class Budget(Struct):
    # For the agents whose hosts report money.
    dollars: float
    # For the others.
    tokens: int
    # For each task: its workers, and their submissions after the first.
    tries: int


class Spent(Struct):
    """Each counts against the field of `Budget` that has its name."""

    dollars: float = 0
    tokens: int = 0


class Crew(Struct, kw_only=True):
    id: int
    project: str
    person: str
    title: str
    goal: str
    # The ids of its runners, and the hosts that it may hire there. The first of each is the lead's.
    machines: list[str]
    hosts: list[str]
    # The most tasks that are in work or waiting to land at once.
    size: int
    check_in: CheckIn
    thrifty: bool = False
    budget: Budget
    # Where its changes gather before they come to a person as one. Empty if each lands by itself.
    branch: str = ""
    lead: str = ""
    stage: CrewStage = "planning"
    # Why its agents are parked. Empty while they may work.
    stopped: str = ""
    # A person, or the hub.
    stopped_by: str = ""
    # The lead's words on its latest plan, and at the end.
    plan: str = ""
    report: str = ""
    # The one change that brings its branch to the base branch.
    change: int | None = None
    started_at: datetime
    ended_at: datetime | None = None

    @property
    def needs_plan_approved(self) -> bool:
        """Its lead's proposals for the contract are then a part of that plan."""
        return self.stage in ("planning", "proposed") and self.check_in != "end"

    @property
    def has_ended(self) -> bool:
        return self.ended_at is not None


class CrewTask(Struct, kw_only=True):
    task: Task
    # In words, such as "waits for #2" or "in review".
    state: str
    # Its latest.
    change: int | None = None
    tries: int = 0
    # All that its workers have used, whether or not it has a price.
    tokens: int = 0
    cost: float | None = None


class Trouble(Struct):
    """Something that the crew cannot get past without its person."""

    text: str
    # Where it can be put right, under the room's address.
    path: str = ""


class CrewStatus(Struct, kw_only=True):
    crew: Crew
    # Where it stands, in a few words.
    state: str
    tasks: list[CrewTask]
    # Of the tasks that were accepted.
    done: int
    total: int
    seconds: int
    spent: Spent
    troubles: list[Trouble]
    # Its present agents, and the names of its machines.
    agents: list[str]
    machines: list[str]


class Crews(Result):
    # Those at work first, and then the latest.
    crews: list[CrewStatus]


def _check_range(value: float | None, what: str, least: float, most: float) -> None:
    if value is not None and not least <= value <= most:
        raise Refusal(Code.INVALID, f"`{what}` is {value:,g}. It must be from {least:,g} to {most:,.0f}.")


def check_goal(goal: str, what: str) -> None:
    if len(goal) > (most := limits.GOAL_CHARACTERS):
        raise Refusal(
            Code.TOO_LARGE, f"`{what}` makes a goal of {len(goal):,} characters; the limit is {most:,}."
        )


class CrewLimits(Arguments, kw_only=True):
    size: int | None = None
    # In US dollars.
    budget: float | None = None
    # For hosts that report no money. Without it, it follows `budget`.
    tokens: int | None = None
    tries: int | None = None

    def __post_init__(self) -> None:
        _check_range(self.size, "size", 1, limits.CREW_SIZE)
        _check_range(self.budget, "budget", 0.0001, 100_000)
        _check_range(self.tokens, "tokens", 1, 10**12)
        _check_range(self.tries, "tries", 1, 100)

    def applied_to(self, budget: Budget) -> Budget:
        dollars = self.budget or budget.dollars
        in_step = max(round(budget.tokens * dollars / budget.dollars), 1)
        return Budget(dollars, self.tokens or in_step, self.tries or budget.tries)


class HireCrew(CrewLimits, kw_only=True):
    goal: str
    # Without them: the caller's own machine, and the first host that is ready there.
    machines: _Names = []
    agents: _Names = []
    check_in: CheckIn = "plan"
    thrifty: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.goal = fields.prose(self.goal, "goal")
        check_goal(self.goal, "goal")


class CrewHired(Created):
    lead: str


class ListCrews(Arguments):
    id: Id | None = None


class ChangeCrew(CrewLimits, kw_only=True):
    id: Id


class ExtendCrew(Arguments):
    id: Id
    text: str

    def __post_init__(self) -> None:
        self.text = fields.prose(self.text, "text")


class ReviewPlan(Arguments):
    id: Id
    accept: bool
    note: str = ""
    # The ids of the new tasks that the caller has seen. It is refused if the plan has others by now.
    tasks: Ids | None = None

    def __post_init__(self) -> None:
        self.note = change_note(self.note)
        if not (self.accept or self.note):
            raise Refusal(Code.INVALID, "`note` is empty. Say what the lead should change.")


class SubmitPlan(Arguments):
    note: str = ""

    def __post_init__(self) -> None:
        self.note = change_note(self.note)


class SubmitReport(Arguments):
    note: str
    # For a crew with a branch, the lead's link fills it in.
    work: Unlisted[Submission | None] = None
    # Or it has found that the branch has nothing that the base branch lacks.
    is_empty: Unlisted[bool] = False

    def __post_init__(self) -> None:
        self.note = change_note(fields.prose(self.note, "note"))
