"""What the hub hears of a panel of advisors, which sits on its caller's machine."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

from agentroom_hub.protocol import fields, limits
from agentroom_hub.protocol.arguments import ById, CreateTask
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.fields import Arguments

Outcome = Literal["finished", "failed", "cancelled"]
ConsultStatus = Literal["sitting", Outcome, "accepted", "rejected"]
# How often a sitting panel tells the hub that it is alive.
RENEW_SECONDS = 15
FOLDER_NAME = r"\d{8}-\d{6}-[0-9a-f]{4}"
# Where a clone keeps each panel's folder, and two of the files in it.
RESULTS = ".agentroom/consults"
BRIEF = "main_agent_brief.md"
REFERENCE = "main_agent_reference.json"
PANEL_NEWS = f"Your panel of advisors has ended. Its brief is `{RESULTS}/{{}}/{BRIEF}`."


class Suggestion(Struct):
    """A task that the panel would put on the board."""

    title: str
    description: str = ""
    paths: list[str] = []


class Consult(Struct, kw_only=True):
    """A panel whose talk was shared with the room."""

    id: int
    agent: str
    project: str
    task: str
    pattern: str
    advisors: list[str]
    at: datetime
    # A panel that has neither ended nor been heard from by then has lost its machine.
    due: datetime
    status: ConsultStatus = "sitting"
    turns: int = 0
    # Why it failed, or else its advice, in Markdown.
    conclusion: str = ""
    suggestions: list[Suggestion] = []
    reviewer: str | None = None
    note: str = ""
    # The tasks that were created when its plan was accepted.
    tasks: list[int] = []


class PanelTurn(Struct, kw_only=True):
    consult: int
    number: int
    advisor: str
    runtime: str
    stage: str
    # What the advisor said, or why it failed.
    text: str
    failed: bool
    at: datetime


class ShareConsult(Arguments):
    task: str
    pattern: str
    advisors: Annotated[list[str], Meta(max_length=limits.ADVISORS)]
    seconds: Annotated[int, Meta(ge=1, le=86_400)]

    def __post_init__(self) -> None:
        self.task = fields.prose(self.task, "task")
        self.pattern = fields.name(self.pattern, "pattern")
        self.advisors = [fields.name(each, "advisors") for each in self.advisors]


class ShareTurn(ById):
    advisor: str
    runtime: str
    stage: str
    text: str
    failed: bool = False

    def __post_init__(self) -> None:
        self.advisor = fields.name(self.advisor, "advisor")
        self.runtime = fields.name(self.runtime, "runtime")
        self.stage = fields.name(self.stage, "stage")
        self.text = fields.prose(self.text, "text")


class EndConsult(ById):
    outcome: Outcome
    conclusion: str = ""
    suggestions: Annotated[list[Suggestion], Meta(max_length=limits.SUGGESTED_TASKS)] = []

    def __post_init__(self) -> None:
        self.conclusion = fields.prose(self.conclusion, "conclusion", optional=True)
        # Checked as tasks now, so that accepting the plan cannot fail on one.
        tasks = (CreateTask(each.title, each.description, each.paths) for each in self.suggestions)
        self.suggestions = [Suggestion(task.title, task.description, task.paths) for task in tasks]


class ReviewConsult(ById):
    accept: bool
    note: str = ""

    def __post_init__(self) -> None:
        self.note = fields.prose(self.note, "note", optional=True)
        if not (self.accept or self.note):
            raise Refusal(
                Code.INVALID, "Say in the note why the plan is rejected: the agent is sent it.", field="note"
            )


class ReportPanel(Arguments):
    folder: Annotated[str, Meta(pattern=rf"^{FOLDER_NAME}\Z")]
