"""Which texts search finds, and the event that brings each. New text on the page needs a line here."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Literal

from msgspec import Struct

from agentroom_hub.protocol import events
from agentroom_hub.protocol.consults import Consult
from agentroom_hub.protocol.events import Event
from agentroom_hub.protocol.records import Activity, HitKind, Message, Task
from agentroom_hub.room.core.act import Act

# An "event" is a line of the feed that belongs to none of the others, and its id is its sequence number.
Kind = Literal[HitKind, "change", "crew", "consult", "settings", "event", "tool"]


class Text(Struct):
    """A later text with the same kind, id and part replaces this one."""

    kind: Kind
    id: int
    text: str
    # Empty for the record's main text.
    part: str = ""
    # What the part is, in a reader's words.
    label: str = ""
    # Its author, if that is not who caused the event.
    by: str | None = None
    # Names that find it, but are no part of an excerpt.
    names: Iterable[str | None] = ()


class Entry(Struct):
    source: Text
    seq: int
    at: datetime
    by: str


async def of_event(act: Act, event: Event) -> list[Entry]:
    texts = [*_texts(event), *_crew_texts(event), *await _contract_texts(act, event)]
    return [Entry(each, event.seq, event.at, each.by or event.by) for each in texts]


def of_tool_call(call: Activity) -> Entry:
    return Entry(Text("tool", call.id, f"{call.tool} {call.detail}"), call.after, call.at, call.agent)


def _texts(event: Event) -> Iterator[Text]:
    def line(label: str, *texts: str | None, about: Task | None = None) -> Text:
        if about:
            return Text("task", about.id, _joined(*texts), f"event/{event.seq}", label)
        return Text("event", event.seq, _joined(*texts), label=label)

    match event:
        case events.MessageSent(message=message) | events.RequestSettled(message=message):
            if not message.notice:
                yield _message(message)
        case events.MessagesAcknowledged(receipts=receipts):
            for each in receipts:
                if each.note:
                    part = f"note/{each.agent}"
                    yield Text("message", each.message, each.note, part, "acknowledgement", each.agent)
        case events.TaskEvent(task=task):
            yield _task(task)
            # The feed keeps the title and the note of that moment, which the task may lose.
            yield line("", task.title, task.note if isinstance(event, events.TaskMoved) else "", about=task)
        case events.TestsReported(run=run, task=tested):
            yield line("tests pass" if run.passed else "tests fail", run.summary, about=tested)
        case events.HandedOver(handovers=handovers, task=worked_on):
            branches = dict.fromkeys(each.branch for each in handovers)
            text = line("handover", _listed(each.path for each in handovers), *branches, about=worked_on)
            text.names = {each.commit for each in handovers}
            yield text
        case events.ProposalEvent(proposal=proposal):
            said = _joined(proposal.doc, proposal.reason, proposal.note)
            yield Text("proposal", proposal.id, said, by=proposal.author, names=[proposal.reviewer])
        case events.DecisionEvent(decision=decision):
            said = _joined(decision.status, decision.what, decision.why, decision.note)
            yield Text("decision", decision.id, said, by=decision.by, names=[decision.reviewer])
        case events.ConsultEvent(consult=consult):
            yield _consult(consult)
        case events.AdvisorSpoke(turn=turn):
            part, names = f"turn/{turn.number}", [turn.advisor, turn.runtime, turn.stage]
            yield Text("consult", turn.consult, turn.text, part, f"{turn.advisor}'s turn", names=names)
        case events.ChangeSubmitted(change=change):
            said = _joined(change.title, change.description, change.branch)
            yield Text("change", change.id, said, by=change.author, names=[change.commit])
        case events.ChangeReviewed(review=review):
            said = _joined(review.note, *(f"{each.path}: {each.text}" for each in review.comments))
            yield Text("change", review.change, said, f"review/{review.id}", "review")
        case events.ChangeReturned(change=change):
            yield Text("change", change.id, change.reason, f"event/{event.seq}", "sent back")
        case events.ChangeLanded(change=change):
            yield Text("change", change.id, change.title, "landed", "landed", names=[change.landed_as])
        case events.PlaybookSaved(name=name):
            yield line("playbook saved", name)
        case events.RunBegun(name=name, agent=runs_it):
            yield line("playbook run", name, runs_it)
        case events.RoomEvent(room=room):
            yield line("room name", room.name)
            yield Text("settings", 1, room.guidance, label="standing instructions")
            yield Text("settings", 2, _listed(room.unleased), label="never leased")
        case events.PersonJoined(person=person):
            yield line("joined", person.name)
        case events.AgentJoined(agent=agent) | events.AgentRejoined(agent=agent):
            yield line("joined", agent.name, agent.person, agent.host_name, agent.project)
        case events.LeasesTaken(leases=leases):
            yield line("leased", _listed(each.pattern for each in leases))
        case events.EditRefused(path=path, holder=holder):
            yield line("refused edit", path, holder)
        case events.FilesRead(paths=paths, keeper=keeper):
            yield line("read", _listed(paths), keeper)
        case events.AccessChanged(access=access):
            yield line(f"access {access.status}", access.path, access.project, access.reason)


def _crew_texts(event: Event) -> Iterator[Text]:
    if not isinstance(event, events.CrewEvent):
        return
    crew, this_time = event.crew, f"event/{event.seq}"
    match event:
        case events.CrewStarted() | events.CrewExtended() | events.PlanReviewed(accept=True):
            yield Text("crew", crew.id, crew.goal, by=crew.person)
        case events.PlanSubmitted():
            yield Text("crew", crew.id, crew.plan, "plan", "plan")
        case events.PlanReviewed(note=note):
            yield Text("crew", crew.id, note, this_time, "plan sent back")
        case events.CrewStopped():
            yield Text("crew", crew.id, crew.stopped, this_time, "stopped")
        case events.CrewIntervened(text=text):
            yield Text("crew", crew.id, text, this_time, "stall")
        case events.CrewMoved() | events.CrewEnded() if crew.report:
            yield Text("crew", crew.id, crew.report, "report", "report", crew.lead)


async def _contract_texts(act: Act, event: Event) -> list[Text]:
    """Events leave these out, for their size. Neither changes once it is stored."""
    where = "FROM proposals WHERE room = %(room)s AND id = %(id)s"
    match event:
        case events.ProposalMade(proposal=proposal):
            diffs = await act.column(f"SELECT diff {where}", id=proposal.id)
            return [
                Text("proposal", proposal.id, diff, "diff", f"change to {proposal.doc}") for diff in diffs
            ]
        case events.ContractChanged(document=made):
            part, label = f"contract/{made.doc}/{made.version}", f"{made.doc} v{made.version}"
            contents = await act.column(f"SELECT content {where}", id=made.proposal)
            return [
                Text("proposal", made.proposal, each, part, label, made.by, [made.doc]) for each in contents
            ]
    return []


def _message(message: Message) -> Text:
    names = [*message.to, message.project]
    return Text("message", message.id, _joined(message.text, message.outcome), by=message.by, names=names)


def _task(task: Task) -> Text:
    said = _joined(task.title, task.description, task.note, _listed(task.paths))
    return Text("task", task.id, said, by=task.created_by, names=[task.assignee, task.holder, task.project])


def _consult(consult: Consult) -> Text:
    plan = (_joined(each.title, each.description, _listed(each.paths)) for each in consult.suggestions)
    said = _joined(consult.task, consult.conclusion, *plan, consult.note)
    return Text("consult", consult.id, said, by=consult.agent, names=[*consult.advisors, consult.pattern])


def _joined(*texts: str | None) -> str:
    return " · ".join(filter(None, texts))


def _listed(paths: Iterable[str]) -> str:
    return ", ".join(paths)
