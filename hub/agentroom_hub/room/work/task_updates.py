"""Editing a task, and moving it to another status."""

import msgspec

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import events
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.change_texts import AFTER_SUBMITTING, how_to_submit
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.records import Task, TaskStatus
from agentroom_hub.protocol.telling import tell_work
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.handlers import handles
from agentroom_hub.room.work import (
    changes,
    claims,
    crews,
    dependencies,
    leases,
    task_notices,
    task_paths,
    task_projects,
    tasks,
)


@handles(ops.UPDATE_TASK)
async def update_task(act: Act, given: takes.UpdateTask) -> gives.Done:
    before = await tasks.by_id(act, given.id)
    is_of_own_crew = before.crew is not None and before.crew == act.crew
    if act.caller.agent and before.is_held and before.holder != act.me and not is_of_own_crew:
        raise Refusal(Code.FORBIDDEN, f"{before.holder} has task #{before.id}. Ask them to change it.")
    task = await _edited(act, before, given)
    status = given.status or ("open" if _is_reassigned(task, before) else task.status)
    note = given.note or ""
    await crews.check_edit(act, task, before, status)
    if status == "claimed" and not task.is_held:
        if act.caller.agent is None:
            raise Refusal(
                Code.INVALID, "Only an agent can claim a task.", "Set `assignee` instead.", field="status"
            )
        await tasks.claim(act, task, note=note)
    elif status != task.status:
        await _check_change(act, task, status)
        await _move(act, task, status, note=note, keeps_assignee=given.assignee is not msgspec.UNSET)
    elif task != before:
        tasks.store(act, events.TaskEdited(task, note))
    await _follow_paths(act, task, before)
    await task_notices.of_update(act, task, before)
    return gives.Done(summary=await _summary(act, task, before))


async def _edited(act: Act, before: Task, given: takes.UpdateTask) -> Task:
    """A copy with every given field but the status."""
    plain = ("title", "description", "paths", "depends_on", "note")
    edits = {name: value for name in plain if (value := getattr(given, name)) is not None}
    task = msgspec.structs.replace(before, **edits)
    if task.note != before.note:
        task.note_by = act.me if task.note else ""
    if given.assignee is not msgspec.UNSET:
        task.assignee = tasks.assignee_named(act, given.assignee)
    if given.project or (task.assignee, task.paths) != (before.assignee, before.paths):
        stays = task.is_held or (task_projects.names_files(before) and task.project)
        task_projects.place(act, task, given.project, follows_assignee=not stays)
    if task.is_held and task.project != before.project and given.status != "open":
        raise Refusal(
            Code.CONFLICT,
            f"{task.holder} is at work on task #{task.id}, so its project cannot change.",
            "Set its status to open first.",
            field="project",
        )
    if task.depends_on != before.depends_on:
        await dependencies.check(act, task)
    return task


def _is_reassigned(task: Task, before: Task) -> bool:
    return task.is_held and task.assignee not in (before.assignee, task.holder, None)


async def _check_change(act: Act, task: Task, status: TaskStatus) -> None:
    """Work that is cancelled or given up must not land."""
    if (change := await changes.open_for(act, task.id)) is None:
        return
    if status in ("cancelled", "open"):
        changes.withdraw(act, change, f"{act.me} set its task to {status}.")
    elif status == "done" and act.me == change.author and act.caller.agent:
        cure = AFTER_SUBMITTING if change.is_waiting else f"Mend it, then call {how_to_submit(task.id)}."
        raise Refusal(Code.CONFLICT, f"Task #{task.id} is done when change {change.id} lands.", cure)


async def _move(
    act: Act, task: Task, status: TaskStatus, *, note: str = "", keeps_assignee: bool = False
) -> None:
    if status == "blocked" and not task.is_held:
        raise Refusal(Code.CONFLICT, f"Task #{task.id} is {task.status}. Only a claimed task can be blocked.")
    if status == "done" and task.status == "open" and act.caller.agent:
        await tasks.check_claim(act, task, take_over=False)
        task.holder, task.project = act.me, task.project or act.project
    if status == "open":
        # Unassign whoever gives the task up, or nobody else could claim it.
        if task.is_held and task.assignee == task.holder and not keeps_assignee:
            task.assignee = None
        # The result says nothing of the work that is still to be done.
        task.holder = task.tests = None
        tasks.drop_unfit_assignee(act, task)
    task.status = status
    tasks.store(act, events.TaskMoved(task, note))
    if not task.is_held:
        await leases.end(act, await tasks.leases_of(act, task))


async def _follow_paths(act: Act, task: Task, before: Task) -> None:
    """When a held task's paths change, changes its leases to match."""
    if not (before.is_held and task.is_held and task.holder) or task.paths == before.paths:
        return
    dropped = set(before.paths) - set(task.paths)
    await leases.delete(
        act, [lease for lease in await tasks.leases_of(act, task) if lease.pattern in dropped]
    )
    added = [path for path in task.paths if path not in before.paths]
    await claims.claim(act, task.holder, task_paths.leasable(act, added), task=task.id)
    await leases.notify_waiters(act, {task.holder})


async def _summary(act: Act, task: Task, before: Task) -> str:
    summary = f"Task #{task.id} is {task.status}."
    if before.is_held and not task.is_held:
        summary += " Its leases have ended."
        if task.work:
            summary += f" Recorded: {tell_work(task.work)}."
        if task.work and (task.work.uncommitted or task.work.unpushed):
            summary += " Commit and push now, or the next agent edits an old copy."
        if act.caller.agent and (still := await leases.held_by(act, act.me)):
            summary += f" You still hold {leases.describe(still)}."
        if task.status == "done" and task.tests and not task.tests.passed:
            summary += " Its last test run failed, which whoever builds on it is told."
    if task.crew and task.status == "blocked" and act.me == task.holder:
        summary += " End your turn: your lead is told, and you will be woken."
    if task.paths != before.paths and not task.closed:
        summary += await task_paths.warn_of_overlaps(act, task)
    return summary


async def give_up_all(act: Act, agent: str) -> None:
    for task in await tasks.held_by(act, agent):
        await _move(act, task, "open")
        await dependencies.offer(act, task, but={agent})
    await unassign_all(act, agent)


async def unassign_all(act: Act, agent: str, *, but_in: str | None = None) -> None:
    """Takes the agent off its unfinished tasks, except those that it can do in the project `but_in`."""
    query = """SELECT * FROM tasks WHERE room = %(room)s AND assignee = %(agent)s
                 AND status NOT IN ('done', 'cancelled') ORDER BY id"""
    for task in await act.rows(Task, query, agent=agent):
        if not (but_in and task_projects.fits(task, but_in)):
            task.assignee = None
            tasks.store(act, events.TaskEdited(task, ""))
            if task.status == "open":
                await dependencies.offer(act, task, but={agent})
