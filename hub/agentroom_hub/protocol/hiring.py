"""Runners, the agents that are hired on them, and the calls between them, people and the hub."""

from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct, field

from agentroom_hub.protocol import fields, limits
from agentroom_hub.protocol.browsing import BrowserOffer, profile_name
from agentroom_hub.protocol.changes import Change, CrewBranch
from agentroom_hub.protocol.fields import Arguments, Count, Id
from agentroom_hub.protocol.playbooks import RunWork, Tally
from agentroom_hub.protocol.results import Done, Result

# From the strictest to the loosest.
Allow = Literal["ask", "edits", "all"]
ALLOWS: tuple[Allow, ...] = get_args(Allow)

HireState = Literal[
    "setting up", "working", "needs you", "idle", "parked", "signed out", "limit reached", "failed"
]
# In these states it has processes, and counts towards its machine's limit.
RUNNING: tuple[HireState, ...] = ("setting up", "working", "needs you", "idle")
# In these it waits for its person to put something right.
STUCK: tuple[HireState, ...] = ("signed out", "limit reached", "failed")

# No name can be this.
EVERYONE = "*"

HOST_NAME = r"^[a-z0-9][a-z0-9-]{0,31}\Z"
_Key = Annotated[str, Meta(pattern=r"^[0-9a-f]{8,64}\Z")]
_Short = Annotated[str, Meta(max_length=limits.TITLE_CHARACTERS)]
_Sentence = Annotated[str, Meta(max_length=limits.DECISION_CHARACTERS)]
_Amount = Annotated[int, Meta(ge=0, le=2**53)]


def will_test(change: Change, person: str, test_for: list[str]) -> bool:
    """Whether that person's runner may run the change's code."""
    return EVERYONE in test_for or not {person, *test_for}.isdisjoint([change.person, *change.approved_by])


def stricter(one: Allow, other: Allow) -> Allow:
    return min(one, other, key=ALLOWS.index)


class HostOffer(Struct, kw_only=True):
    """An agent host on a runner's machine."""

    name: Annotated[str, Meta(pattern=HOST_NAME)]
    # A login or a key, in words.
    pays: _Short = ""
    # Why it cannot be hired, with the cure.
    problem: _Sentence = ""
    models: Annotated[list[_Short], Meta(max_length=limits.MODELS_OF_A_HOST)] = []
    # What a thrifty crew's workers get. Empty if it has none.
    cheap_model: _Short = ""


_Offers = Annotated[list[HostOffer], Meta(max_length=32)]


class Runner(Struct, kw_only=True):
    id: str
    name: str
    person: str
    project: str
    allow: Allow
    max_agents: int
    # The others who may hire, prompt and read conversations there.
    open_to: list[str]
    hosts: list[HostOffer]
    online: bool
    # The others whose changes it tests, and whose approval lets it test anyone's. It may hold `EVERYONE`.
    test_for: list[str] = []
    # None until its runner has said.
    browser: BrowserOffer | None = None


class HireStatus(Struct, kw_only=True):
    """What a runner says of one of its agents."""

    state: HireState = "setting up"
    # What it waits for, or what went wrong and the cure.
    detail: _Sentence = ""
    # Its host has opened a session for it.
    started: bool = False
    worktree: Annotated[str, Meta(max_length=4096)] = ""
    branch: Annotated[str, Meta(max_length=255)] = ""
    ports: Annotated[list[Annotated[int, Meta(ge=1, le=65535)]], Meta(max_length=100)] = []
    disk_bytes: _Amount = 0
    # The mode and the model that are in force.
    allow: Allow = "ask"
    model: _Short = ""
    pays: _Short = ""
    tokens: _Amount = 0
    # In US dollars, where the host reports it.
    cost: Annotated[float, Meta(ge=0, le=1e9)] | None = None
    # How often its people have written to it, and how often it has asked them for permission.
    messages: Count = 0
    prompts: Count = 0
    # The time that its turns have taken.
    seconds: Count = 0

    @property
    def tally(self) -> Tally:
        return Tally(self.messages, self.prompts, self.seconds, self.tokens, self.cost)


class Hire(Struct, kw_only=True):
    name: str
    key: str
    runner: str
    hired_by: str
    host: str
    model: str
    allow: Allow
    task: int | None
    retired_by: str | None = None
    status: HireStatus = field(default_factory=HireStatus)
    # Both as on its `Agent`.
    role: str = ""
    crew_branch: CrewBranch = ""
    # The person who stopped or parked it. The hub prompts it no more until someone writes to it.
    stopped_by: str | None = None
    browser: bool = False
    # Those whose sign-ins its browser gets, beside storage of its own.
    profiles: list[str] = []


class Order(Struct):
    """What a person has asked of a hired agent: "prompt", "retry", "stop" or "park".

    The hub gives two more in their name, with words of its own: "instruct", and "draft" for a playbook.
    """

    key: str
    agent: str
    action: str
    by: str
    text: str = ""


class Wake(Struct):
    """An unread message that is worth waking an agent for."""

    agent: str
    message: int
    # The person whose action sent it. None if the hub sent it by itself.
    caused_by: str | None
    # It is a Request, a question or any other words of a person's own.
    from_person: bool


# What people send and get


class HireAgent(Arguments):
    text: str = ""
    # The host.
    agent: str | None = None
    name: str | None = None
    task: Id | None = None
    machine: str | None = None
    model: str = ""
    allow: Allow | None = None
    browser: bool = False
    # Naming one gives it a browser too.
    profiles: Annotated[list[str], Meta(max_length=limits.PROFILES_OF_AN_AGENT)] = []

    def __post_init__(self) -> None:
        self.profiles = list(dict.fromkeys(map(profile_name, self.profiles)))
        self.browser |= bool(self.profiles)
        self.text = fields.prose(self.text, "text", optional=True)
        self.model = self.model.strip() and fields.line(self.model, "model", limits.TITLE_CHARACTERS)
        if self.name is not None:
            self.name = fields.name(self.name, "name")


class OneAgent(Arguments):
    agent: str


class PromptAgent(OneAgent):
    text: str

    def __post_init__(self) -> None:
        self.text = fields.prose(self.text, "text")


class Hired(Done):
    name: str


class ListedAgent(Struct, kw_only=True):
    name: str
    person: str
    host: str
    state: str
    # For a hired agent: its runner's name.
    machine: str | None = None
    tokens: int = 0
    cost: float | None = None
    # For a hired agent whose machine is open to the caller.
    status: HireStatus | None = None


class AgentList(Result):
    agents: list[ListedAgent]
    runners: list[Runner]


# What runners send and get


class OpenRunner(Arguments, kw_only=True):
    id: _Key
    name: str
    project: str
    allow: Allow
    max_agents: Annotated[int, Meta(ge=1, le=limits.AGENTS_ON_A_RUNNER)]
    open_to: Annotated[list[str], Meta(max_length=limits.MEMBERS_IN_A_ROOM)] = []
    hosts: _Offers = []
    # It counts at a project's first runner, and later only with `sets_base`.
    base: Annotated[str, Meta(min_length=1, max_length=255)]
    sets_base: bool = False
    test_for: Annotated[list[str], Meta(max_length=limits.MEMBERS_IN_A_ROOM)] = []

    def __post_init__(self) -> None:
        self.name, self.project = fields.name(self.name, "name"), fields.handle(self.project, "project")
        self.open_to = [fields.name(each, "open_to") for each in self.open_to]


class RunnerOpened(Result):
    token: str
    name: str
    base: str
    # Both as the room spells them.
    open_to: list[str]
    test_for: list[str] = []


class SyncRunner(Arguments):
    # The keys of the orders that the runner has saved.
    taken: Annotated[list[_Key], Meta(max_length=limits.ORDERS_AT_ONCE)] = []
    # By the key of the hire.
    statuses: Annotated[dict[_Key, HireStatus], Meta(max_length=limits.MEMBERS_IN_A_ROOM)] = {}
    hosts: _Offers | None = None
    # The keys of the hires that have nothing to do, by the answer that had this `last_message`.
    resting: Annotated[list[_Key], Meta(max_length=limits.MEMBERS_IN_A_ROOM)] = []
    last_message: Count = 0
    browser: BrowserOffer | None = None


class RunnerWork(Result):
    base: str
    hires: list[Hire]
    orders: list[Order]
    wakes: list[Wake]
    # The id of the room's latest message.
    last_message: int = 0
    # The keys of the hires whose crew is stopped. They are parked, and go on afterwards where they were.
    on_hold: list[str] = []
    runs: list[RunWork] = []
    # The keys of the connectors that hired agents do not get.
    connectors_off: list[str] = []
    # It rises when a person asks for the connectors to be tried again.
    connectors_asked: int = 0


class SeatHire(Arguments):
    key: _Key
    tree: Annotated[str, Meta(min_length=1, max_length=64)]


class AgentToken(Result):
    token: str


class EndHire(Arguments):
    key: _Key
    # Where its work is now. Empty if all of it is on the base branch.
    note: Annotated[str, Meta(max_length=2000)] = ""
