"""Playbooks and their runs, with the calls by which people, agents and runners move them along."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from agentroom_hub.protocol import fields, limits
from agentroom_hub.protocol.changes import Key
from agentroom_hub.protocol.fields import Arguments, Count, Id
from agentroom_hub.protocol.landing import change_note
from agentroom_hub.protocol.playbook_cards import Card
from agentroom_hub.protocol.results import Created, Result

# In "review" and "stuck" it waits for its person.
RunStage = Literal["working", "review", "checking", "stuck", "finished", "cancelled"]

_Commands = Annotated[list[Annotated[str, Meta(max_length=500)]], Meta(max_length=limits.PLAYBOOK_ITEMS)]


class Tally(Struct):
    """What doing something once has taken."""

    # From its people.
    messages: Count = 0
    # For permission.
    prompts: Count = 0
    seconds: Count = 0
    tokens: Annotated[int, Meta(ge=0, le=2**53)] = 0
    cost: Annotated[float, Meta(ge=0, le=1e9)] | None = None


class Playbook(Struct, kw_only=True):
    id: int
    # What machines know it by. Unlike the id, it is the same in no other room.
    key: str
    person: str
    project: str
    # The agent that it was made from, and that agent's host.
    agent: str
    host: str
    # The agent's text, until the person saves it. Empty while the agent writes.
    draft: str = ""
    card: Card | None = None
    # How often it has been saved.
    version: int = 0
    first_time: Tally


class PlaybookRun(Struct, kw_only=True):
    id: int
    playbook: int
    person: str
    agent: str
    # The key of that agent's hire.
    key: str
    # As it was when the run began.
    card: Card
    inputs: dict[str, str]
    stage: RunStage = "working"
    # The place in `card.parts` of the steps that the agent was last given.
    part: int = 0
    # The agent's latest report, or why the run is stuck.
    note: str = ""
    # Since the agent last reported or its person last spoke.
    nudges: int = 0
    # How often its checks have been asked for, and how often they have failed since its person last spoke.
    checks: int = 0
    failed_checks: int = 0
    # What its person has allowed in it and the card lacks.
    newly_allowed: list[str] = []
    tally: Tally = field(default_factory=Tally)
    started_at: datetime
    ended_at: datetime | None = None


class PlaybookStatus(Struct):
    playbook: Playbook
    # The draft, or the card as it is edited.
    text: str
    # The latest first.
    runs: list[PlaybookRun]
    # The latest that has finished, to set against the first time.
    last_run: PlaybookRun | None


class Playbooks(Result):
    # With the caller's own drafts.
    playbooks: list[PlaybookStatus]


class ListPlaybooks(Arguments):
    # Here and below: a playbook's name, or its id.
    name: str | None = None


class OnePlaybook(Arguments):
    name: str


class SavePlaybook(Arguments):
    text: str
    # The draft or playbook that it replaces.
    id: Id
    # The one that was edited. It is refused if a later one has been saved.
    version: Count | None = None


class RunPlaybook(OnePlaybook):
    inputs: Annotated[dict[str, str], Meta(max_length=limits.PLAYBOOK_ITEMS)] = {}
    # The host. Without it, the one that the playbook was made with, if that is ready.
    agent: str | None = None
    machine: str | None = None


class RunStarted(Created):
    agent: str


class CorrectRun(Arguments):
    id: Id
    text: str
    # It becomes a rule on the card.
    remember: bool = False

    def __post_init__(self) -> None:
        self.text = change_note(fields.prose(self.text, "text"))


class ReportSteps(Arguments):
    note: str
    # The last that was done, so that a repeated report cannot count for the next steps.
    step: int | None = None

    def __post_init__(self) -> None:
        self.note = change_note(fields.prose(self.note, "note"))


# What runners send and get


class RunWork(Struct):
    run: PlaybookRun
    # The playbook's key and person.
    key: str
    person: str


class OfferDraft(Arguments):
    # The hire's.
    key: Key
    text: Annotated[str, Meta(max_length=2 * limits.PLAYBOOK_BYTES)]


class DraftTaken(Result):
    # None if its person no longer wants it.
    playbook: Playbook | None = None


class ReportChecks(Arguments):
    id: Id
    # The run's `checks`, by which a late report is known.
    checks: Count
    # Which one failed and how, without its output. Empty if all passed.
    failure: Annotated[str, Meta(max_length=1000)] = ""
    newly_allowed: _Commands = []
