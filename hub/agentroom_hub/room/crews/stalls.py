"""Nudges an agent that has stopped short of its duty, a few times, and then does without it."""

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import events, limits
from agentroom_hub.protocol.changes import OPEN
from agentroom_hub.protocol.hiring import Hire
from agentroom_hub.protocol.records import LEAD, WORKER
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.crews import duties, staffing
from agentroom_hub.room.crews.duties import Duty
from agentroom_hub.room.crews.state import CrewState, Member
from agentroom_hub.room.hiring.resting import Resting
from agentroom_hub.room.landing import stages
from agentroom_hub.room.work import changes, leases, task_updates


def has_given_up_on_lead(state: CrewState, lead: Member) -> bool:
    return lead.nudges > limits.LEAD_NUDGES and lead.progress == duties.lead_progress(state)


async def mend(act: Act, state: CrewState, resting: Resting) -> bool:
    """Whether a task or a change has moved, so that the state must be read again."""
    for task in state.unfinished:
        change = state.change_of(task)
        if change and change.is_waiting and not (task.is_held or state.waits_to_land(task)):
            # Its worker is gone, and only a task whose change has come back gets another.
            await stages.send_back(act, change, "Its tests fail.")
            return True
    for member, hire in state.present:
        if not await resting.includes(act, hire):
            continue
        if member.role != WORKER and not (state.delivery and state.delivery.stage in OPEN):
            # Its edits never land, so their leases would keep tasks waiting for ever.
            await leases.end(act, await leases.held_by(act, member.name))
        duty = await duties.of(act, state, member)
        if duty and await _nudge_or_give_up(act, state, member, hire, duty):
            return True
    return False


async def _nudge_or_give_up(act: Act, state: CrewState, member: Member, hire: Hire, duty: Duty) -> bool:
    most = limits.LEAD_NUDGES if member.role == LEAD else limits.NUDGES
    had = member.nudges if member.progress == duty.progress else 0
    if had > most and member.role == LEAD:
        return False
    member.nudges, member.progress = had + 1, duty.progress
    fault = "has failed" if hire.status.state == "failed" else duty.fault
    if had < most:
        await staffing.instruct(act, state, hire, duty.prompt)
        deed = "It is told to go on." if fault else ""
    elif member.role == LEAD:
        fault, deed = fault or "gets no further", f"It waits for {state.crew.person}."
    elif member.role == WORKER:
        member.failure, deed = f"It {fault}.", "It is replaced."
        await _replace(act, state, member, hire, duty)
    else:
        deed = "A person is to review it."
        _leave_review_to_person(act, state, member)
    act.put("crew_members", member)
    if deed:
        act.emit(events.CrewIntervened(state.crew, f"{member.name} {fault}. {deed}"))
    return had >= most and member.role != LEAD


async def _replace(act: Act, state: CrewState, member: Member, hire: Hire, duty: Duty) -> None:
    await staffing.let_go(act, state, hire)
    if duty.after and (task := state.task(member.task)):
        # Started at once, the next worker would run into the same files.
        await task_updates.update_task(
            act, takes.UpdateTask(task.id, depends_on=[*task.depends_on, duty.after])
        )


def _leave_review_to_person(act: Act, state: CrewState, member: Member) -> None:
    change = next(each for each in state.changes if each.stage == "review" and each.reviewer == member.name)
    change.reviewer, change.for_person = None, True
    changes.store(act, events.ChangeUpdated(change))
