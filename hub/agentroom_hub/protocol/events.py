"""Numbered events: the lasting changes that the whole room may see.

Each carries the records that it changed, whole, so a snapshot and the events after it give the present state.
"""

from datetime import UTC, datetime

from msgspec import Struct

from agentroom_hub.protocol.changes import BaseBranch, Change, Review
from agentroom_hub.protocol.consults import Consult, PanelTurn
from agentroom_hub.protocol.crews import Crew
from agentroom_hub.protocol.records import (
    HUB,
    Access,
    Agent,
    Decision,
    Document,
    Handover,
    Lease,
    Message,
    Person,
    Proposal,
    Receipt,
    Room,
    Speaker,
    Task,
    TestRun,
)


class Frame(Struct, tag_field="kind", kw_only=True):
    """One JSON object on a websocket."""

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)


class Event(Frame, kw_only=True, tag="event"):
    """The hub fills in these four when it numbers the event."""

    seq: int = 0
    at: datetime = datetime.fromtimestamp(0, UTC)
    by: str = HUB
    by_kind: Speaker = "hub"


class RoomEvent(Event):
    room: Room


class RoomCreated(RoomEvent, tag="room.created"): ...


class RoomUpdated(RoomEvent, tag="room.updated"): ...


class CodeRotated(Event, tag="room.code_rotated"): ...


class PersonEvent(Event):
    person: Person


class PersonJoined(PersonEvent, tag="person.joined"): ...


class TierSet(PersonEvent, tag="person.tier_set"): ...


class PersonRemoved(PersonEvent, tag="person.removed"): ...


class SignedOut(Event, tag="person.signed_out"):
    """A person has ended these of their devices. A hub that names none has ended all their browsers."""

    devices: list[str] = []


class AgentEvent(Event):
    agent: Agent


class AgentJoined(AgentEvent, tag="agent.joined"): ...


class AgentRejoined(AgentEvent, tag="agent.rejoined"):
    """It has a new token, and the old one no longer works."""


class AgentMoved(AgentEvent, tag="agent.moved"):
    """It works in another worktree of its clone now."""


class GuardsChanged(AgentEvent, tag="agent.guards_changed"):
    """Its edits may no longer be checked, or are checked again."""


class AgentPaused(AgentEvent, tag="agent.paused"): ...


class AgentResumed(AgentEvent, tag="agent.resumed"): ...


class AgentStalled(Event, tag="agent.stalled"):
    """It has been kept going too often with nothing to show for it, and now waits for a person."""


class AgentRemoved(AgentEvent, tag="agent.removed"): ...


class AgentSteered(Event, tag="agent.steered"):
    """`by` gave a hired agent an order: "prompt", "retry", "stop", "park" or "retire"."""

    name: str
    action: str


class AgentRetired(Event, tag="agent.retired"):
    """Its runner has ended it, and `note` says where its work is. `agent.removed` follows."""

    name: str
    note: str


class MessageSent(Event, tag="message.sent"):
    id: int
    text: str
    message: Message
    recipients: list[str]


class MessageForwarded(Event, tag="message.forwarded"):
    """An open Request reaches an agent that joined after it was sent."""

    message: Message
    recipients: list[str]


class ReceiptEvent(Event):
    receipts: list[Receipt]


class MessagesSeen(ReceiptEvent, tag="message.seen"): ...


class MessagesAcknowledged(ReceiptEvent, tag="message.acknowledged"): ...


class MessagesWaived(ReceiptEvent, tag="message.waived"): ...


class RequestEvent(Event):
    message: Message


class LeadPassed(RequestEvent, tag="request.lead_passed"): ...


class RequestSettled(RequestEvent, tag="request.settled"): ...


class RequestWithdrawn(RequestEvent, tag="request.withdrawn"): ...


class QuestionClosed(Event, tag="question.closed"):
    message: Message


class TaskEvent(Event):
    task: Task
    # What `by` wrote with this change; the task's own note may be older. None from a hub that did not say.
    note: str | None = None


class TaskCreated(TaskEvent, tag="task.created"): ...


class TaskClaimed(TaskEvent, tag="task.claimed"): ...


class TaskEdited(TaskEvent, tag="task.edited"): ...


class TaskMoved(TaskEvent, tag="task.moved"):
    """Its status changed, other than by a claim."""


class LeaseEvent(Event):
    leases: list[Lease]


class LeasesTaken(LeaseEvent, tag="lease.taken"): ...


class LeasesChanged(LeaseEvent, tag="lease.changed"):
    """A file was given away or came back, or the lease now ends with a task."""


class LeasesEnded(LeaseEvent, tag="lease.ended"): ...


class HandedOver(Event, tag="files.handed_over"):
    handovers: list[Handover]
    # The task that they were changed for, with its `work` brought up to date.
    task: Task | None


class EditRefused(Event, tag="edit.refused"):
    path: str
    holder: str


class ProposalEvent(Event):
    proposal: Proposal


class ProposalMade(ProposalEvent, tag="proposal.made"): ...


class ReviewerChanged(ProposalEvent, tag="proposal.reviewer_changed"):
    """The agent that was asked can no longer review it."""


class ProposalClosed(ProposalEvent, tag="proposal.closed"): ...


class ContractChanged(Event, tag="contract.changed"):
    document: Document


class DecisionEvent(Event):
    decision: Decision


class DecisionRecorded(DecisionEvent, tag="decision.recorded"): ...


class DecisionChanged(DecisionEvent, tag="decision.changed"):
    """It was approved, rejected or replaced."""


class TestsReported(Event, tag="tests.reported"):
    run: TestRun
    task: Task | None = None


class AccessChanged(Event, tag="access.changed"):
    access: Access


class FilesRead(Event, tag="files.read"):
    """`by` was given these files, or excerpts of them, from the clone of the agent `keeper`."""

    keeper: str
    paths: list[str]


class ConsultEvent(Event):
    consult: Consult


class ConsultOpened(ConsultEvent, tag="consult.opened"): ...


class ConsultChanged(ConsultEvent, tag="consult.changed"):
    """It has ended, or its plan was accepted or rejected."""


class AdvisorSpoke(Event, tag="consult.turn"):
    turn: PanelTurn


class ChangeEvent(Event):
    change: Change


class ChangeSubmitted(ChangeEvent, tag="change.submitted"): ...


class ChangeReviewed(ChangeEvent, tag="change.reviewed"):
    review: Review


class ChangeUpdated(ChangeEvent, tag="change.updated"):
    """It has moved within the queue, or has a new test result, reviewer or reason to wait."""


class ChangeReturned(ChangeEvent, tag="change.returned"):
    """The queue sent it back. A reviewer's verdict is `change.reviewed`."""


class ChangeLanded(ChangeEvent, tag="change.landed"): ...


class ChangeWithdrawn(ChangeEvent, tag="change.withdrawn"): ...


class BaseEvent(Event):
    base: BaseBranch


class BaseUpdated(BaseEvent, tag="base.updated"):
    """Its name, its rules or its latest run has changed."""


class BaseFailed(BaseEvent, tag="base.failed"):
    """Its tests fail, and did not before."""


class BaseMended(BaseEvent, tag="base.mended"):
    """Its tests pass again."""


class CrewEvent(Event):
    crew: Crew


class CrewStarted(CrewEvent, tag="crew.started"): ...


class PlanSubmitted(CrewEvent, tag="crew.plan_submitted"):
    # The ids of its new tasks. They are accepted at once unless the crew's stage is "proposed".
    tasks: list[int]


class PlanReviewed(CrewEvent, tag="crew.plan_reviewed"):
    accept: bool
    note: str


class CrewExtended(CrewEvent, tag="crew.extended"):
    # What was added to its goal.
    text: str


class CrewChanged(CrewEvent, tag="crew.changed"):
    """Its size or its budget."""


class CrewStopped(CrewEvent, tag="crew.stopped"): ...


class CrewResumed(CrewEvent, tag="crew.resumed"): ...


class CrewMoved(CrewEvent, tag="crew.moved"):
    """Its stage has followed its work."""


class CrewIntervened(CrewEvent, tag="crew.intervened"):
    """One of its agents has stopped short. `text` says how, and what was done about it."""

    text: str


class CrewEnded(CrewEvent, tag="crew.ended"): ...


class PlaybookEvent(Event):
    """It has no record, since the card is long. `list_playbooks` gives that."""

    playbook: int
    name: str


class PlaybookSaved(PlaybookEvent, tag="playbook.saved"): ...


class PlaybookDeleted(PlaybookEvent, tag="playbook.deleted"): ...


class RunEvent(PlaybookEvent):
    run: int
    agent: str
    stage: str


class RunBegun(RunEvent, tag="playbook.run_begun"): ...


class RunMoved(RunEvent, tag="playbook.run_moved"): ...


class RunEnded(RunEvent, tag="playbook.run_ended"): ...
