"""Makes a control act only on what was shown.

A control carries `shown`, which names its object, and a short hash of each fact about it, as `shown.status`.
The facts are read again in the transaction that would act, and a difference refuses the call.
"""

import hashlib
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any, Generic, TypeVar

import msgspec

from agentroom_hub.protocol import playbook_cards
from agentroom_hub.protocol.arguments import Nothing
from agentroom_hub.protocol.changes import Change
from agentroom_hub.protocol.consults import Consult
from agentroom_hub.protocol.crews import Crew
from agentroom_hub.protocol.devices import Device
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.fields import Id
from agentroom_hub.protocol.playbooks import Playbook, PlaybookRun
from agentroom_hub.protocol.records import (
    Access,
    Agent,
    Decision,
    Document,
    Lease,
    Message,
    Person,
    Proposal,
    Room,
    Task,
)
from agentroom_hub.room import consults
from agentroom_hub.room.contract import decisions, documents, proposals
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.members import devices, waiting_room
from agentroom_hub.room.members.waiting_room import Applicant
from agentroom_hub.room.playbooks import cards, runs
from agentroom_hub.room.projects import file_access
from agentroom_hub.room.talk import approvals, messages
from agentroom_hub.room.talk.approvals import Approval
from agentroom_hub.room.views import crew_detail
from agentroom_hub.room.views.crew_detail import Plan
from agentroom_hub.room.work import changes, crews, leases, tasks

T = TypeVar("T")

_OBJECT = "shown"
_FACT = "shown."
_CHANGED = "{} has changed since you saw it, so nothing was done."


@dataclass(frozen=True)
class Noun(Generic[T]):
    record: type[T]
    # The subject of a sentence, with `{}` for its key.
    title: str
    key: Callable[[T], object]
    # Gives None, or refuses, if it is gone.
    load: Callable[[Act, str], Awaitable[T | None]]
    # What a person acts on, as they would read it. A fact that an argument sets has that argument's name.
    facts: Callable[[T], Mapping[str, object]]
    gone: str = "{} is no longer there"
    # Otherwise its facts are too long for a refusal to say what they are now.
    quotes_facts: bool = True


class Stale(Refusal):
    def __init__(self, subject: str, fact: str, value: object) -> None:
        super().__init__(Code.STALE, _CHANGED.format(subject), field=fact)
        self.now = _as_text(value)
        self.version = _hash(value)


def _numbered(
    record: type[T],
    title: str,
    by_id: Callable[[Act, int], Awaitable[T]],
    facts: Callable[[T], Mapping[str, object]],
) -> Noun[T]:
    async def load(act: Act, key: str) -> T:
        try:
            return await by_id(act, msgspec.convert(key, Id, strict=False))
        except msgspec.ValidationError:
            raise _unknown() from None

    return Noun(record, title, attrgetter("id"), load, facts)


def _fields(*names: str) -> Callable[[object], Mapping[str, object]]:
    return lambda record: {name: getattr(record, name) for name in names}


def _task_facts(task: Task) -> Mapping[str, object]:
    status = f"{task.status} ({task.holder})" if task.holder else task.status
    return {
        "status": status,
        # Assigning a held task stops its holder.
        "assignee": f"{task.holder}, who is at work on it" if task.is_held else task.assignee,
        **_fields("title", "description", "paths", "depends_on", "project")(task),
    }


def _change_facts(change: Change) -> Mapping[str, object]:
    # Another person's approval, or the start of a test run, is no reason to refuse a click.
    return {"latest_commit": change.commit, "stage": "waiting" if change.is_waiting else change.stage}


def _crew_facts(crew: Crew) -> Mapping[str, object]:
    # Its stage follows its work, which is no reason to refuse a click.
    state = crew.stage if crew.has_ended else "stopped" if crew.stopped else "at work"
    return {
        "state": state,
        "size": crew.size,
        "budget": crew.budget.dollars,
        **_fields("tokens", "tries")(crew.budget),
    }


def _plan_facts(plan: Plan) -> Mapping[str, object]:
    tasks = [(each.id, _task_facts(each)) for each in plan.tasks]
    return {"content": (plan.note, tasks, [each.proposal.id for each in plan.proposals])}


def _playbook_facts(playbook: Playbook) -> Mapping[str, object]:
    return {
        "version": playbook.version,
        "text": playbook_cards.write(playbook.card) if playbook.card else playbook.draft,
    }


def _run_facts(run: PlaybookRun) -> Mapping[str, object]:
    return {"stage": run.stage, "review_point": run.part + 1, "note": run.note}


async def _room(act: Act, _: str) -> Room:
    return act.room


async def _person(act: Act, arrival: str) -> Person | None:
    return next((each for each in act.roster.people.values() if str(each.colour) == arrival), None)


async def _agent(act: Act, name: str) -> Agent | None:
    return act.roster.agents.get(name)


async def _applicant(act: Act, key: str) -> Applicant | None:
    return next((each for each in await waiting_room.waiting(act) if _hash(each.hash) == key), None)


async def _approval(act: Act, key: str) -> Approval | None:
    agent, _, own_key = key.partition("/")
    return await approvals.lock_if_waiting(act, agent, own_key)


async def _access(act: Act, id: str) -> Access | None:
    return next((each for each in await file_access.asked_or_granted(act) if str(each.id) == id), None)


async def _device(act: Act, id: str) -> Device | None:
    mine = await devices.list_devices(act, Nothing())
    return next((each for each in mine.devices if each.id == id), None)


_status = _fields("status")

NOUNS: dict[str, Noun[Any]] = {
    "task": _numbered(Task, "Task #{}", tasks.by_id, _task_facts),
    "change": _numbered(Change, "Change {}", changes.by_id, _change_facts),
    "lease": _numbered(Lease, "That lease", leases.by_id, _fields("holder", "pattern", "given_away")),
    "message": _numbered(Message, "Message {}", messages.by_id, _status),
    "proposal": _numbered(Proposal, "Proposal {}", proposals.by_id, _status),
    "decision": _numbered(Decision, "Decision {}", decisions.by_id, _status),
    "consult": _numbered(Consult, "The panel", consults.by_id, _status),
    "crew": _numbered(Crew, "Crew {}", crews.by_id, _crew_facts),
    "plan": replace(
        _numbered(Plan, "The plan", crew_detail.plan_of, _plan_facts),
        key=attrgetter("crew"),
        quotes_facts=False,
    ),
    "playbook": _numbered(Playbook, "The playbook", cards.by_id, _playbook_facts),
    "run": _numbered(PlaybookRun, "Run {}", runs.by_id, _run_facts),
    "document": Noun(
        Document, "The document {}", attrgetter("doc"), documents.version_of, _fields("version")
    ),
    "room": Noun(
        Room,
        "The room",
        attrgetter("id"),
        _room,
        _fields("name", "away_minutes", "unleased", "waiting_room", "guidance"),
    ),
    # A name can pass to a newcomer, and the count of arrivals cannot.
    "person": Noun(
        Person, "That person", attrgetter("colour"), _person, _fields("tier"), "{} has left the room"
    ),
    "agent": Noun(
        Agent,
        "The agent {}",
        attrgetter("name"),
        _agent,
        _fields("person", "project"),
        "{} has left the room",
    ),
    "applicant": Noun(
        Applicant,
        "That person",
        lambda each: _hash(each.hash),
        _applicant,
        _fields("name", "agent"),
        "{} is no longer waiting",
    ),
    "approval": Noun(
        Approval,
        "That prompt",
        lambda each: f"{each.agent}/{each.key}",
        _approval,
        lambda each: {"tool": each.tool, "command": each.detail},
        "{} was already answered, or has lapsed",
    ),
    "access": Noun(Access, "That request", attrgetter("id"), _access, _status, "{} is closed"),
    "device": Noun(
        Device, "That device", attrgetter("id"), _device, _fields("agents"), "{} has already been ended"
    ),
}


def of(record: object) -> dict[str, str]:
    """The fields that a control sends about the record that it shows, if it shows one."""
    if record is None:
        return {}
    ((name, noun),) = (each for each in NOUNS.items() if isinstance(record, each[1].record))
    hashes = {_FACT + fact: _hash(value) for fact, value in noun.facts(record).items()}
    return {_OBJECT: f"{name}/{noun.key(record)}", **hashes}


@dataclass(frozen=True)
class Shown:
    """What the page showed when a control was used."""

    person: str | None
    object: str | None
    hashes: dict[str, str]

    @classmethod
    def take_from(cls, form: dict[str, str]) -> "Shown":
        """Leaves the form its arguments. If they set some facts, the others are free to have changed."""
        hashes = {name.removeprefix(_FACT): form.pop(name) for name in list(form) if name.startswith(_FACT)}
        being_set = {fact: value for fact, value in hashes.items() if fact in form}
        return cls(form.pop("me", None), form.pop(_OBJECT, None), being_set or hashes)

    async def check(self, act: Act) -> None:
        if self.person not in (None, act.me):
            raise Refusal(
                Code.STALE,
                f"This browser is now signed in as {act.me}, so nothing was done. Reload the page.",
            )
        if self.object is None:
            return
        name, _, key = self.object.partition("/")
        if name not in NOUNS or "\0" in key:
            raise _unknown()
        noun = NOUNS[name]
        subject = noun.title.format(key)
        if (record := await noun.load(act, key)) is None:
            raise Refusal(Code.STALE, f"{noun.gone.format(subject)}, so nothing was done.")
        for fact, value in noun.facts(record).items():
            if self.hashes.get(fact) not in (None, _hash(value)):
                if noun.quotes_facts:
                    raise Stale(subject, fact, value)
                raise Refusal(Code.STALE, _CHANGED.format(subject))


def _unknown() -> Refusal:
    return Refusal(Code.INVALID, "The hub does not know what this control is for. Reload the page.")


def _hash(value: object) -> str:
    return hashlib.blake2s(msgspec.json.encode(value), digest_size=12).hexdigest()


def _as_text(value: object) -> str:
    match value:
        case bool():
            return "on" if value else "off"
        case list():
            return ", ".join(map(str, value))
    return "" if value is None else str(value)
