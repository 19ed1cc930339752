"""The part of the room that a link needs in order to decide without asking."""

from collections.abc import Iterable
from typing import TypeVar

from agentroom_hub.protocol import events
from agentroom_hub.protocol.changes import OPEN, BaseBranch
from agentroom_hub.protocol.events import Event
from agentroom_hub.protocol.leasebook import LeaseBook
from agentroom_hub.protocol.patterns import fold
from agentroom_hub.protocol.records import (
    Agent,
    Delivery,
    Handover,
    Lease,
    Message,
    Presence,
    Room,
    Snapshot,
    at_least,
    submits,
)

Placed = TypeVar("Placed", Lease, Handover, Message)


class Replica:
    def __init__(self, snapshot: Snapshot) -> None:
        self.me = snapshot.you
        self.seq, self.epoch, self.room = snapshot.seq, snapshot.epoch, snapshot.room
        self.people = {person.name: person for person in snapshot.people}
        self.agents = {agent.name: agent for agent in snapshot.agents}
        self.away = {each.name for each in snapshot.presence if each.away}
        # Only claimed and blocked tasks have leases, which a refusal explains by naming the task.
        self.tasks = {task.id: task for task in snapshot.tasks if task.in_hand}
        self.agent = self.agents.get(self.me) or Agent(name=self.me, person="", host="")
        # Another project's paths mean nothing in this clone.
        self.leases = LeaseBook(self._binding(snapshot.leases))
        self.handovers = {fold(handover.path): handover for handover in self._ours(snapshot.handovers)}
        self.questions = {each.id: each for each in self._ours(snapshot.questions) if each.by != self.me}
        self.requests = {request.id: request for request in snapshot.requests}
        self.bases = {base.project: base for base in snapshot.bases}
        self.changes = {change.id: change for change in snapshot.changes}
        self.inbox = {delivery.message.id: delivery for delivery in snapshot.inbox}
        # Unread messages that only `read_inbox` shows. They are not saved: the next snapshot brings them.
        self.backlog: dict[int, Message] = {}

    def _ours(self, records: list[Placed]) -> list[Placed]:
        return [each for each in records if each.project == self.agent.project]

    def _binding(self, leases: list[Lease]) -> list[Lease]:
        return [each for each in self._ours(leases) if each.binds(self.agent.crew)]

    @classmethod
    def blank(cls, room: str, me: str) -> "Replica":
        """For a link that has never reached its hub."""
        lists = (
            "people",
            "agents",
            "presence",
            "tasks",
            "leases",
            "handovers",
            "documents",
            "proposals",
            "requests",
            "inbox",
        )
        return cls(
            Snapshot(seq=0, epoch="", you=me, room=Room(id=room, name=""), **{name: [] for name in lists})
        )

    def snapshot(self) -> Snapshot:
        return Snapshot(
            seq=self.seq,
            epoch=self.epoch,
            you=self.me,
            room=self.room,
            people=list(self.people.values()),
            agents=list(self.agents.values()),
            presence=[],
            tasks=list(self.tasks.values()),
            leases=list(self.leases),
            handovers=list(self.handovers.values()),
            documents=[],
            proposals=[],
            requests=list(self.requests.values()),
            inbox=list(self.inbox.values()),
            questions=list(self.questions.values()),
            bases=list(self.bases.values()),
            changes=list(self.changes.values()),
        )

    @property
    def paused(self) -> bool:
        return self.me in self.agents and self.agents[self.me].paused

    @property
    def may_lease(self) -> bool:
        return self.me not in self.agents or at_least(self.people[self.agents[self.me].person].tier, "member")

    @property
    def base(self) -> BaseBranch | None:
        return self.bases.get(self.agent.project)

    @property
    def submits(self) -> bool:
        return submits(self.agent, self.base)

    def shares_tree(self, tree: str) -> bool:
        return self.me in self.agents and self.agents[self.me].shares_tree(tree)

    @property
    def interrupts(self) -> list[Delivery]:
        return [delivery for delivery in self.inbox.values() if delivery.message.blocks]

    def unseen(self) -> dict[int, Message]:
        return {id: each.message for id, each in self.inbox.items() if not each.seen}

    def see(self, ids: Iterable[int]) -> None:
        for id in ids:
            if id in self.inbox and self.inbox[id].message.blocks:
                self.inbox[id].seen = True
            else:
                self.close([id])

    def close(self, ids: Iterable[int]) -> None:
        for id in ids:
            self.inbox.pop(id, None)
            self.backlog.pop(id, None)

    def note_presence(self, changes: list[Presence]) -> None:
        for each in changes:
            (self.away.add if each.away else self.away.discard)(each.name)

    def apply(self, event: Event) -> None:
        self.seq = event.seq
        self.away.discard(event.by)
        match event:
            case events.RoomEvent(room=room):
                self.room = room
            case events.PersonRemoved(person=person):
                del self.people[person.name]
            case events.PersonEvent(person=person):
                self.people[person.name] = person
            case events.AgentRemoved(agent=agent):
                del self.agents[agent.name]
            case events.AgentEvent(agent=agent):
                self.agents[agent.name] = agent
            case events.TaskEvent(task=task) if task.in_hand:
                self.tasks[task.id] = task
            case events.TaskEvent(task=task):
                self.tasks.pop(task.id, None)
            case events.LeaseEvent(leases=leases):
                for lease in self._binding(leases):
                    (self.leases.drop if isinstance(event, events.LeasesEnded) else self.leases.put)(lease)
            case events.HandedOver(handovers=handovers):
                self.handovers |= {fold(handover.path): handover for handover in self._ours(handovers)}
            case events.MessageSent(message=message) | events.MessageForwarded(message=message):
                if self.me in event.recipients:
                    self.inbox[message.id] = Delivery(message, seen=False)
                    if message.unanswered:
                        self.questions[message.id] = message
                self._follow_request(message)
            case events.QuestionClosed(message=message):
                self.questions.pop(message.id, None)
            case events.RequestEvent(message=message):
                self._follow_request(message)
            case events.BaseEvent(base=base):
                self.bases[base.project] = base
            case events.ChangeEvent(change=change) if change.stage in OPEN:
                self.changes[change.id] = change
            case events.ChangeEvent(change=change):
                self.changes.pop(change.id, None)
            case events.ReceiptEvent(receipts=receipts):
                mine = [receipt.message for receipt in receipts if receipt.agent == self.me]
                (self.see if isinstance(event, events.MessagesSeen) else self.close)(mine)

    def _follow_request(self, message: Message) -> None:
        if message.id in self.inbox:
            self.inbox[message.id].message = message
        if message.status == "open":
            self.requests[message.id] = message
        else:
            self.requests.pop(message.id, None)
