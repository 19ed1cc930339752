"""Moves a crew from stage to stage, stops it, and ends it."""

import msgspec

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import events
from agentroom_hub.protocol.crews import CrewStage
from agentroom_hub.protocol.quoting import code, listed, shorten
from agentroom_hub.protocol.telling import task_name
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.crews.state import CrewState
from agentroom_hub.room.talk import messages
from agentroom_hub.room.work import changes, crews, dependencies, leases, task_updates, tasks


def move(act: Act, state: CrewState, stage: CrewStage) -> None:
    """The caller stores the crew."""
    state.crew.stage = stage
    if (change := state.delivery) is None or stage == "delivered":
        return
    # One that has come back can still be approved, so it must not outlast the start of further work.
    if change.is_waiting or (change.stage == "returned" and stage != "closing"):
        why = "The crew has more to do, and will submit its branch again."
        changes.withdraw(act, change, "Its crew has ended." if stage in ("finished", "cancelled") else why)


def stop(act: Act, state: CrewState, reason: str) -> None:
    state.crew.stopped, state.crew.stopped_by = shorten(reason, 1000), act.me
    crews.store(act, events.CrewStopped(state.crew))


async def follow_work(act: Act, state: CrewState) -> None:
    crew, change, before = state.crew, state.delivery, state.crew.stage
    if crew.stage in ("closing", "delivered") and state.unfinished:
        move(act, state, "working")
    elif crew.stage == "working" and not (state.unfinished or state.drafts):
        move(act, state, "closing")
    elif crew.stage in ("closing", "delivered") and change:
        if change.stage == "landed" and not _has_work_after(state):
            await mark_landed(act, state, change.landed_as)
            await end(act, state, "finished")
            return
        if change.stage == "withdrawn" and crew.stage == "delivered":
            move(act, state, "closing")
            stop(
                act, state, f"Its change {change.id} was withdrawn. Resume it to have another, or cancel it."
            )
        elif change.stage == "returned":
            move(act, state, "closing")
        elif change.is_waiting:
            move(act, state, "delivered")
    if crew.stage != before:
        crews.store(act, events.CrewMoved(crew))


def _has_work_after(state: CrewState) -> bool:
    """A change that was withdrawn in mid-push lands all the same, while its crew goes on."""
    landed = [each for each in state.changes if each.stage == "landed"]
    return max(landed, key=lambda each: each.moved_at).id != state.crew.change


async def mark_landed(act: Act, state: CrewState, commit: str = "") -> None:
    """Now its tasks are done for everyone."""
    for task in state.gathered:
        if work := task.work:
            task.work = msgspec.structs.replace(
                work,
                branch=state.base.branch,
                commit=commit or work.commit,
                landed=True,
                on_crew_branch=False,
            )
            tasks.store(act, events.TaskEdited(task, ""))
            await dependencies.notify_dependents(act, task, task)


async def end(act: Act, state: CrewState, stage: CrewStage) -> None:
    """Its agents are retired by the next round of scheduling."""
    crew = state.crew
    move(act, state, stage)
    with act.as_hub():
        for task in (*state.unfinished, *state.drafts):
            await task_updates.update_task(act, takes.UpdateTask(task.id, status="cancelled"))
            task.status = "cancelled"
        for task in state.gathered:
            await dependencies.notify_dependents(act, msgspec.structs.replace(task, status="cancelled"), task)
        await leases.end(act, await leases.kept_for(act, crew.id))
    crew.ended_at, crew.stopped, crew.stopped_by = act.now, "", ""
    crews.store(act, events.CrewEnded(crew))
    if act.me != crew.person:
        words = [f"Crew {crew.id} is {stage}: {crew.title}", outcome(state), crew.report]
        messages.tell_people(act, [crew.person], "\n\n".join(filter(None, words)))


def outcome(state: CrewState) -> str:
    """What landed and what did not, from the records and not from the lead's word."""
    groups: dict[str, list[str]] = {}
    for task in (each for each in state.tasks if not each.draft):
        if task.work and task.work.has_arrived and task.status == "done":
            label = f"{'Landed on' if task.work.landed else 'Only on'} {code(task.work.branch)}"
        else:
            label = "Done with no change" if task.status == "done" else "Not done"
        groups.setdefault(label, []).append(task_name(task))
    return "\n".join(f"{label}: {listed(names, 12)}." for label, names in groups.items()) or "Nothing landed."
