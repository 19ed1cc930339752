"""The room's feed as lines for a terminal."""

from datetime import datetime

from agentroom_hub.protocol import events
from agentroom_hub.protocol.change_texts import tell_run, tell_testing
from agentroom_hub.protocol.changes import SHORT_COMMIT, Change
from agentroom_hub.protocol.cost_texts import tell_dollars
from agentroom_hub.protocol.events import Event, Frame
from agentroom_hub.protocol.frames import ActivityChanged, ActivitySeen
from agentroom_hub.protocol.quoting import listed, shorten
from agentroom_hub.protocol.records import Message

_VERBS = {"normal": "says", "question": "asks", "urgent": "says urgently", "request": "requests"}


def lines(frame: Frame) -> list[str]:
    """None for a frame that is bookkeeping, or of a kind that is newer than this client."""
    if isinstance(frame, ActivitySeen):
        return [_line(call.at, call.agent, f"· {call.tool} {call.detail}") for call in frame.activity]
    if isinstance(frame, ActivityChanged) and (call := frame.call).hindrance == "denied":
        return [_line(call.at, call.agent, f"· not allowed: {call.tool} {call.detail}")]
    if not isinstance(frame, Event) or _is_routine(frame):
        return []
    deed = (
        _talk(frame)
        or _work(frame)
        or _landing(frame)
        or _crews(frame)
        or _playbooks(frame)
        or _seating(frame)
    )
    return [_line(frame.at, frame.by, deed)] if deed else []


def _is_routine(event: Event) -> bool:
    """The bookkeeping of crews and runs, of which another line tells. The page leaves out the same."""
    match event:
        case events.TaskEvent(task=task) if task.crew:
            is_bare_edit = isinstance(event, events.TaskEdited) and not event.note
            return task.draft or event.by_kind == "hub" or is_bare_edit
        case events.HandedOver(task=task):
            return bool(task and task.crew)
        case events.AgentJoined(agent=agent):
            return bool(agent.role)
        case events.AgentRemoved(agent=agent):
            return bool(agent.crew)
        # The hub's message to their person tells of these two.
        case events.CrewEnded(crew=crew):
            return event.by != crew.person
        case events.RunEnded(stage=stage):
            return stage == "finished"
    return False


def _line(at: datetime, who: str, deed: str) -> str:
    # Indented, so that nobody's second line can pass for an entry.
    return f"{at.astimezone():%H:%M:%S} {who} " + "\n         | ".join(deed.splitlines())


def _said(message: Message) -> str:
    to = f" to {listed(message.to)}" if message.to else ""
    return f"{_VERBS[message.kind]} (#{message.id}{to}): {message.text}"


def _noting(deed: str, note: str) -> str:
    return f"{deed}: {note}" if note else deed


def _talk(event: Event) -> str | None:
    match event:
        case events.MessageSent(message=message) if not message.notice:
            return _said(message)
        case events.MessagesAcknowledged(receipts=[first, *_] as receipts):
            return _noting(f"acknowledged {listed(f'#{each.message}' for each in receipts)}", first.note)
        case events.LeadPassed(message=request):
            return f"made {request.lead or 'nobody'} the lead of Request #{request.id}"
        case events.RequestSettled(message=request):
            return _noting(f"settled Request #{request.id}", request.outcome)
        case events.RequestWithdrawn(message=request):
            return f"withdrew Request #{request.id}"
        case events.QuestionClosed(message=question):
            return f"closed question #{question.id}"
        case events.DecisionEvent(decision=decision):
            return f"{decision.status} decision {decision.id}: {decision.what}"
        case events.ConsultEvent(consult=consult):
            return f"marked consult {consult.id} {consult.status}: {shorten(consult.task, 200)}"
        case events.AdvisorSpoke(turn=turn):
            return f"heard {turn.advisor} in consult {turn.consult} ({turn.stage}{', failed' * turn.failed})"
        case events.AccessChanged(access=access):
            deed = "asked for" if access.status == "asked" else f"{access.status} {access.asker}"
            return f"{deed} access to {access.path} in {access.project}"
        case events.FilesRead(keeper=keeper, paths=paths):
            return f"read {listed(paths)} in {keeper}'s clone"
    return None


def _work(event: Event) -> str | None:
    match event:
        case events.TaskMoved(task=task):
            deed = f"marked task {task.id} ({task.title}) {task.status}"
            if event.note is None and task.note:
                return f"{deed} (its note then read: {task.note})"
            return _noting(deed, event.note or "")
        case events.TaskEvent(task=task):
            deed = f"{event.kind.removeprefix('task.')} task {task.id} ({task.title})"
            return _noting(deed, event.note or "")
        case events.LeasesTaken(leases=[first, *_] as leases):
            whom = "" if first.holder == event.by else f" to {first.holder}"
            return f"leased {listed(lease.pattern for lease in leases)}{whom}"
        case events.LeasesEnded(leases=leases):
            return f"released {listed(lease.pattern for lease in leases)}"
        case events.HandedOver(handovers=[first, *_] as handovers):
            files = listed(f"{each.path} ({each.reach})" for each in handovers)
            return f"handed over {files} on {first.branch or 'no branch'}"
        case events.TestsReported(run=run):
            return _noting(
                f"reported that tests {'pass' if run.passed else 'fail'} in {run.project}", run.summary
            )
        case events.EditRefused(path=path, holder=holder):
            return f"was refused {path}, which {holder} holds"
        case events.ProposalMade(proposal=proposal):
            return f"proposed a change to {proposal.doc} (proposal {proposal.id}): {proposal.reason}"
        case events.ProposalClosed(proposal=proposal):
            return _noting(f"closed proposal {proposal.id} as {proposal.status}", proposal.note)
        case events.ContractChanged(document=document):
            return (
                f"brought {document.doc} to version {document.version}{', deprecated' * document.deprecated}"
            )
    return None


def _landing(event: Event) -> str | None:
    match event:
        case events.ChangeSubmitted(change=change):
            deed = f"submitted {_named(change)} at {change.commit[:SHORT_COMMIT]}"
            return _noting(deed, change.description)
        case events.ChangeReviewed(change=change, review=review):
            deed = _noting(f"{'approved' if review.accept else 'sent back'} {_named(change)}", review.note)
            return "\n".join([deed, *(f"{each.path}:{each.line}: {each.text}" for each in review.comments)])
        case events.ChangeReturned(change=change):
            return _noting(f"sent back {_named(change)}", change.reason)
        case events.ChangeLanded(change=change):
            where = " on its crew's branch" * bool(change.crew_branch)
            return (
                f"landed {_named(change)}{where} as {change.landed_as[:SHORT_COMMIT]}: {tell_testing(change)}"
            )
        case events.ChangeWithdrawn(change=change):
            return f"withdrew {_named(change)}"
        case events.BaseFailed(base=base) | events.BaseMended(base=base) if base.run:
            return f"tested {base.branch} at {base.run.commit[:SHORT_COMMIT]}: {tell_run(base.run)}"
    return None


def _named(change: Change) -> str:
    return f"change {change.id} ({change.title})"


def _crews(event: Event) -> str | None:
    if not isinstance(event, events.CrewEvent):
        return None
    crew = event.crew
    named = f"crew {crew.id} ({crew.title})"
    match event:
        case events.CrewStarted():
            return f"hired {named}, led by {crew.lead}"
        case events.PlanSubmitted(tasks=tasks):
            new = f" with {listed(f'#{id}' for id in tasks)}" if tasks else ""
            return _noting(f"handed in a plan for {named}{new}", crew.plan)
        case events.PlanReviewed(accept=accept, note=note):
            return _noting(f"{'approved' if accept else 'sent back'} the plan of {named}", note)
        case events.CrewExtended(text=text):
            return f"added to the goal of {named}: {text}"
        case events.CrewChanged():
            return f"gave {named} a size of {crew.size} and a budget of {tell_dollars(crew.budget.dollars)}"
        case events.CrewStopped():
            return _noting(f"stopped {named}", crew.stopped if event.by_kind == "hub" else "")
        case events.CrewResumed():
            return f"resumed {named}"
        case events.CrewIntervened(text=text):
            return f"stepped in for {named}: {text}"
        case events.CrewEnded():
            return f"{crew.stage} {named}"
    return None


def _playbooks(event: Event) -> str | None:
    match event:
        case events.PlaybookSaved(name=name) | events.PlaybookDeleted(name=name):
            return f"{event.kind.removeprefix('playbook.')} the playbook {name}"
        case events.RunBegun(run=run, name=name, agent=agent):
            return f"began run {run} of {name}, with {agent}"
        case events.RunMoved(run=run, name=name, stage="review"):
            return f"reached a review point in run {run} of {name}"
        case events.RunMoved(run=run, name=name, stage="stuck"):
            return f"found run {run} of {name} stuck"
        case events.RunEnded(run=run, name=name, stage=stage):
            return f"{stage} run {run} of {name}"
    return None


def _seating(event: Event) -> str | None:
    match event:
        case events.RoomCreated(room=room):
            return f"opened the room {room.name}"
        case events.PersonJoined():
            return "joined"
        case events.TierSet(person=person):
            return f"gave {person.name} the tier {person.tier}"
        case events.PersonRemoved(person=person):
            return f"removed {person.name}"
        case events.AgentJoined(agent=agent):
            return "joined" if event.by == agent.name else f"brought {agent.name} ({agent.host_name})"
        case events.AgentRemoved(agent=agent):
            return "left" if event.by == agent.name else f"removed {agent.name}"
        case events.AgentSteered(name=name, action=action):
            return f"wrote to {name}" if action == "prompt" else f"told {name} to {action}"
        # With nothing to say of its work, the removal that follows tells all.
        case events.AgentRetired(name=name, note=note) if note:
            return f"retired {name}: {note}"
        case events.AgentStalled():
            return "has gone on for too long with nothing to show, and waits for a person"
        case events.AgentPaused(agent=agent) | events.AgentResumed(agent=agent):
            return f"{event.kind.removeprefix('agent.')} {agent.name}"
    return None
