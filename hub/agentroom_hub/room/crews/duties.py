"""What an agent of a crew still owes when it has stopped. One that has reason to wait owes nothing."""

from datetime import timedelta
from typing import NamedTuple

from agentroom_hub.protocol.change_texts import change_name
from agentroom_hub.protocol.quoting import inline, listed
from agentroom_hub.protocol.records import LEAD, WORKER, Task
from agentroom_hub.protocol.telling import task_name, tell_how_to_hand_over
from agentroom_hub.room.contract import documents
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.crews import prompts
from agentroom_hub.room.crews.state import CrewState, Member
from agentroom_hub.room.talk import messages, requests
from agentroom_hub.room.work import waits

_TIME_FOR_A_REQUEST = timedelta(minutes=5)


class Duty(NamedTuple):
    # Its words for the agent.
    prompt: str
    # For people, to follow the agent's name. Empty for a duty that is simply the next step.
    fault: str
    # It changes whenever the agent's work has moved on.
    progress: str
    # For a circle of waits: the task of the agent that this one waits for.
    after: int | None = None


async def of(act: Act, state: CrewState, member: Member) -> Duty | None:
    if member.role == WORKER:
        duty = await _of_worker(act, state, member)
    else:
        duty = await _of_lead(act, state, member) if member.role == LEAD else _of_reviewer(state, member)
    return None if duty is None or await _waits_for_answer(act, member) else duty


async def _waits_for_answer(act: Act, member: Member) -> bool:
    """To a Request, to its proposal, or to its message in a person's "Needs you"."""
    if any(act.now - each.at < _TIME_FOR_A_REQUEST for each in await requests.open_ones(act)):
        return True
    if member.role == WORKER and any(
        each.author == member.name for each in await documents.open_proposals(act)
    ):
        return True
    query = (
        "SELECT greatest(hired_at, spoken_to_at) FROM crew_members WHERE room = %(room)s AND key = %(key)s"
    )
    (since,) = await act.column(query, key=member.key)
    return await messages.awaits_person(act, member.name, since=since)


async def _of_worker(act: Act, state: CrewState, member: Member) -> Duty | None:
    task = state.task(member.task)
    change = state.change_of(task) if task else None
    if task is None or task.holder != member.name or task.status != "claimed":
        return None
    if state.waits_to_land(task):
        return None
    progress = change.commit if change else ""
    if any(each.agent == member.name for each in await waits.involving(act, member.name)):
        return await _in_circle(act, state, member, progress)
    if change:
        what = f"Your {change_name(change)} needs mending, and list_changes(id={change.id}) says why. Mend it"
    else:
        what = f"You have stopped, and task #{task.id} is not submitted. Finish it"
    prompt = (
        f"{what}, and call submit_task(id={task.id}, note=...). If you cannot, call "
        f'update_task(id={task.id}, status="blocked", note=...) with what you need.'
    )
    return Duty(prompt, f"stopped without submitting #{task.id}", progress)


async def _in_circle(act: Act, state: CrewState, member: Member, progress: str) -> Duty | None:
    """Any other wait for files ends when their holder's work lands."""
    stopped = {
        each.name: task
        for each, hire in state.in_role(WORKER)
        if hire.status.state in ("idle", "parked", "failed") and (task := state.task(each.task))
        if not state.waits_to_land(task)
    }
    waiters = [each for each in await waits.every(act) if {each.agent, each.holder} <= stopped.keys()]
    # For each agent that is reached, the one that this member waits for on the way there.
    reached = {each.holder: each.holder for each in waiters if each.agent == member.name}
    for _ in stopped:
        reached = {each.holder: reached[each.agent] for each in waiters if each.agent in reached} | reached
    if member.name not in reached:
        return None
    last = next(each for each in waiters if each.holder == member.name and each.agent in reached)
    prompt = (
        f"You wait for {reached[member.name]}, and {last.agent} waits for {last.names}, which you hold, so "
        f"nobody can go on. Call {tell_how_to_hand_over(last.paths, last.agent)}, and end your turn. You "
        "are woken when the files that you wait for are free."
    )
    return Duty(prompt, "waits in a circle for files", progress, stopped[reached[member.name]].id)


def _of_reviewer(state: CrewState, member: Member) -> Duty | None:
    for change in state.changes:
        if change.stage == "review" and change.reviewer == member.name:
            prompt = (
                f"Your review of {change_name(change)} is still to come. Read read_diff(id={change.id}), "
                "and call "
                f'review_change(id={change.id}, commit="{change.commit[:12]}", accept=...).'
            )
            return Duty(prompt, f"gave no verdict on change {change.id}", change.commit)
    return None


async def _of_lead(act: Act, state: CrewState, member: Member) -> Duty | None:
    crew, progress = state.crew, lead_progress(state)
    for request in await requests.open_ones(act):
        if request.lead == member.name:
            prompt = (
                f"Request {request.id} is still open. Change the tasks to match, and call settle_request."
            )
            return Duty(prompt, f"has not settled Request {request.id}", progress)
    if crew.stage == "planning" or (state.drafts and crew.stage != "proposed"):
        prompt = (
            "You have stopped, and your plan is not handed in. Create its tasks, and call submit_plan. If "
            f"you need an answer first, ask {crew.person} with send_message."
        )
        return Duty(prompt, "stopped without a plan", progress)
    if stuck := [words for task in state.unfinished if (words := why_stuck(state, task))]:
        prompt = "\n".join(
            [
                "Work is stuck:",
                *(f"- {each}" for each in stuck[:10]),
                "Answer a blocked task's worker with send_message, which wakes it. Or change or cancel the "
                "task with update_task; new tasks need submit_plan. If only your user can decide, ask "
                f"{crew.person} with send_message.",
            ]
        )
        return Duty(prompt, "", progress)
    return Duty(prompts.report_is_due(state), "", progress) if crew.stage == "closing" else None


def lead_progress(state: CrewState) -> str:
    return str(len(state.done))


def why_stuck(state: CrewState, task: Task) -> str:
    """Empty unless it takes the lead to get it going again."""
    if gone := [f"#{id}" for id, status in state.unmet.get(task.id, {}).items() if status == "cancelled"]:
        return f"Task {task_name(task)} depends on {listed(gone)}, which was cancelled."
    worker = next((hire for _, hire in state.present if hire.name == task.holder), None)
    has_stopped = worker is not None and worker.status.state in ("idle", "parked", "failed")
    if task.status == "blocked" and has_stopped and not state.waits_to_land(task):
        return (
            f"{task.holder} has set task {task_name(task)} to blocked: "
            f"{inline(task.note or 'no reason', 1500)}"
        )
    return ""
