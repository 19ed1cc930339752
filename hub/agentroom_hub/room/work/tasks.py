"""The task board."""

from functools import partial

import msgspec

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import events
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.quoting import listed
from agentroom_hub.protocol.records import Agent, Lease, Task, TaskStatus
from agentroom_hub.protocol.telling import HOW_TO_WAIT, task_name, tell_work
from agentroom_hub.room.core import presence
from agentroom_hub.room.core.act import Act, Waitlisted
from agentroom_hub.room.core.handlers import handles
from agentroom_hub.room.talk import messages
from agentroom_hub.room.work import claims, dependencies, leases, related, task_paths

# It must be written as it is in the index `board_order`.
BOARD_ORDER = "array_position('{claimed,blocked,open,done,cancelled}', status), id"


async def by_id(act: Act, id: int) -> Task:
    task = await act.row(Task, "SELECT * FROM tasks WHERE room = %(room)s AND id = %(id)s", id=id)
    if task is None:
        raise Refusal(Code.NOT_FOUND, f"There is no task #{id}. list_tasks shows the board.")
    return task


async def board(
    act: Act, status: TaskStatus | None = None, offset: int = 0, most: int | None = None
) -> list[Task]:
    query = f"""SELECT * FROM tasks WHERE room = %(room)s AND (%(status)s IS NULL OR status = %(status)s)
                ORDER BY {BOARD_ORDER} LIMIT %(limit)s OFFSET %(offset)s"""
    return await act.listing(Task, query, most, status=status, offset=offset)


async def held_by(act: Act, agent: str) -> list[Task]:
    query = """SELECT * FROM tasks WHERE room = %(room)s AND holder = %(agent)s
                 AND status IN ('claimed', 'blocked') ORDER BY id"""
    return await act.rows(Task, query, agent=agent)


def _store(act: Act, event: events.TaskEvent) -> None:
    act.put("tasks", event.task)
    act.emit(event)


@handles(ops.LIST_TASKS)
async def list_tasks(act: Act, given: takes.ListTasks) -> gives.Tasks:
    return gives.Tasks(
        [await by_id(act, given.id)]
        if given.id
        else await board(act, given.status, given.offset, given.limit)
    )


@handles(ops.CREATE_TASK)
async def create_task(act: Act, given: takes.CreateTask) -> gives.Created:
    task = Task(id=act.next_id("task"), created_by=act.me, **msgspec.structs.asdict(given))
    task.assignee = _assignee(act, given.assignee)
    task.project = act.project if act.caller.agent else None
    _place(act, task, given.project, follows_assignee=True)
    await dependencies.check(act, task)
    _store(act, events.TaskCreated(task))
    await _notify_assignee(act, task)
    overlaps = await task_paths.warn_of_overlaps(act, task)
    return gives.Created(task.id, summary=f"Created task #{task.id}.{overlaps}")


def _assignee(act: Act, name: str | None) -> str | None:
    return act.roster.writing_agent(name).name if name else None


def _place(act: Act, task: Task, named: str | None, *, follows_assignee: bool) -> None:
    """Sets the task's project. A task with paths needs one, since paths are relative to a repository."""
    if named:
        task.project = act.roster.project(named)
    if assignee := act.roster.agents.get(task.assignee or ""):
        if follows_assignee and not named:
            task.project = assignee.project
        _check_project(task, assignee)
    if task.paths and task.project is None and act.roster.spans_projects:
        raise Refusal(
            Code.INVALID, f"Say whose paths these are with `project`: {listed(act.roster.projects)}."
        )


def _check_project(task: Task, agent: Agent) -> None:
    if task.paths and task.project not in (None, agent.project):
        raise Refusal(
            Code.CONFLICT,
            f"The paths of task #{task.id} are in project {task.project}, and {agent.name} is in "
            f"{agent.project}. If that is a mistake, set the task's `project`.",
        )


async def _notify_assignee(act: Act, task: Task) -> None:
    if task.assignee and task.assignee != act.me and task.status == "open":
        ready = not await dependencies.unmet(act, task)
        when = "Claim it when you can." if ready else "You will be told when it can be claimed."
        messages.notify(
            act, [task.assignee], f"{act.me} has assigned you task {task_name(task)}. {when}", wakes=ready
        )


@handles(ops.CLAIM_TASK)
async def claim_task(act: Act, given: takes.ClaimTask) -> gives.Granted:
    task = await by_id(act, given.id)
    held = await _claim(act, task, take_over=given.take_over)
    files = f"You hold {leases.describe(held)}." if held else "It leases no paths, so your edits lease files."
    more = f" list_tasks(id={task.id}) has its description." if task.description or task.note else ""
    background = await dependencies.describe_done(act, task) + await related.describe(act, task)
    return gives.Granted(held, summary=f"Task {task_name(task)} is yours. {files}{more}{background}")


async def _claim(act: Act, task: Task, *, take_over: bool = False) -> list[Lease]:
    await _check_claim(act, task, take_over=take_over)
    former = task.holder if task.holder != act.me else None
    if former:
        await leases.delete(act, await _leases_of(act, task))
        text = (
            f"While you were away, {act.me} took over task {task_name(task)} and its leases. Stop work on it."
        )
        messages.notify(act, [former], text, urgent=True)
    if (task.status, task.holder) != ("claimed", act.me):
        task.status, task.holder, task.project = "claimed", act.me, act.project
        _store(act, events.TaskClaimed(task))
    held = await claims.claim(
        act, act.me, task_paths.leasable(act, task.paths), task=task.id, take_over=take_over
    )
    await leases.notify_waiters(act, {former} if former else set())
    return held


async def _check_claim(act: Act, task: Task, *, take_over: bool) -> None:
    if task.closed:
        raise Refusal(
            Code.CONFLICT, f"Task #{task.id} is {task.status}. To do it again, set its status to open."
        )
    _check_project(task, act.roster.agents[act.me])
    remember = partial(dependencies.want, task=task.id)
    if (other := task.holder or task.assignee) not in (None, act.me):
        is_away = other in await presence.away(act)
        if not (take_over and is_away):
            how = "claimed by" if task.holder else "assigned to"
            cure = (
                "They are away, so you can claim it with take_over=true."
                if is_away
                else f"Pick another, or ask them. {HOW_TO_WAIT}"
            )
            raise Waitlisted(Code.CLAIMED, f"Task #{task.id} is {how} {other}. {cure}", remember)
    if not task.is_held and (unmet := await dependencies.unmet(act, task)):
        waits_for = listed(f"#{each.id} ({each.status})" for each in unmet)
        raise Waitlisted(
            Code.NOT_READY,
            f"Task #{task.id} waits for {waits_for}. You will be told when it is ready. {HOW_TO_WAIT}",
            remember,
        )


@handles(ops.UPDATE_TASK)
async def update_task(act: Act, given: takes.UpdateTask) -> gives.Done:
    before = await by_id(act, given.id)
    if act.caller.agent and before.is_held and before.holder != act.me:
        raise Refusal(Code.FORBIDDEN, f"{before.holder} has task #{before.id}. Ask them to change it.")
    task = await _edited(act, before, given)
    status = given.status or ("open" if _is_reassigned(task, before) else task.status)
    if status == "claimed" and not task.is_held:
        if act.caller.agent is None:
            raise Refusal(Code.INVALID, "Only an agent can claim a task. Set `assignee` instead.")
        await _claim(act, task)
    elif status != task.status:
        await _move(act, task, status)
    elif task != before:
        _store(act, events.TaskEdited(task))
    await _follow_paths(act, task, before)
    await _notify_of_update(act, task, before)
    return gives.Done(summary=await _summary(act, task, before))


async def _edited(act: Act, before: Task, given: takes.UpdateTask) -> Task:
    """A copy with every given field but the status."""
    plain = ("title", "description", "paths", "depends_on", "note")
    changes = {name: value for name in plain if (value := getattr(given, name)) is not None}
    task = msgspec.structs.replace(before, **changes)
    if given.assignee is not msgspec.UNSET:
        task.assignee = _assignee(act, given.assignee)
    if given.project or (task.assignee, task.paths) != (before.assignee, before.paths):
        _place(
            act, task, given.project, follows_assignee=not (task.is_held or (before.paths and task.project))
        )
    if task.is_held and task.project != before.project:
        raise Refusal(Code.CONFLICT, f"{task.holder} has task #{task.id}. Reopen it to change its project.")
    if task.depends_on != before.depends_on:
        await dependencies.check(act, task)
    return task


def _is_reassigned(task: Task, before: Task) -> bool:
    return task.is_held and task.assignee not in (before.assignee, task.holder, None)


async def _move(act: Act, task: Task, status: TaskStatus) -> None:
    if status == "blocked" and not task.is_held:
        raise Refusal(Code.CONFLICT, f"Task #{task.id} is {task.status}. Only a claimed task can be blocked.")
    if status == "done" and task.status == "open" and act.caller.agent:
        await _check_claim(act, task, take_over=False)
        task.holder = act.me
    if status == "open":
        # Unassign whoever gives the task up, or nobody else could claim it.
        task.assignee = None if task.assignee == task.holder else task.assignee
        task.holder = None
    task.status = status
    _store(act, events.TaskMoved(task))
    if not task.is_held:
        await leases.end(act, await _leases_of(act, task))
        await dependencies.notify_waiters(act, task)


async def _follow_paths(act: Act, task: Task, before: Task) -> None:
    """When a held task's paths change, changes its leases to match."""
    if not (before.is_held and task.is_held and task.holder) or task.paths == before.paths:
        return
    dropped = set(before.paths) - set(task.paths)
    await leases.delete(act, [lease for lease in await _leases_of(act, task) if lease.pattern in dropped])
    added = [path for path in task.paths if path not in before.paths]
    await claims.claim(act, task.holder, task_paths.leasable(act, added), task=task.id)
    await leases.notify_waiters(act, {task.holder})


async def _notify_of_update(act: Act, task: Task, before: Task) -> None:
    if before.is_held and before.holder and before.holder != act.me and task != before:
        _notify_holder(act, task, before.holder)
    if task.assignee and task.assignee != before.assignee:
        await _notify_assignee(act, task)
    elif task.status == before.status == "open" and (
        task.assignee != before.assignee or set(before.depends_on) - set(task.depends_on)
    ):
        await dependencies.notify_waiters(act, task)


def _notify_holder(act: Act, task: Task, holder: str) -> None:
    if task.is_held:
        text = f"{act.me} has changed your task {task_name(task)}. list_tasks(id={task.id}) shows it."
    else:
        text = f"{act.me} has set your task {task_name(task)} to {task.status}. Stop work on it."
    messages.notify(act, [holder], text, urgent=not task.is_held)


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
    if task.paths != before.paths and not task.closed:
        summary += await task_paths.warn_of_overlaps(act, task)
    return summary


async def _leases_of(act: Act, task: Task) -> list[Lease]:
    return await act.rows(
        Lease, "SELECT * FROM leases WHERE room = %(room)s AND task = %(task)s ORDER BY id", task=task.id
    )


async def give_up_all(act: Act, agent: str) -> None:
    for task in await held_by(act, agent):
        await _move(act, task, "open")
    query = (
        "SELECT * FROM tasks WHERE room = %(room)s AND assignee = %(agent)s AND status = 'open' ORDER BY id"
    )
    for task in await act.rows(Task, query, agent=agent):
        task.assignee = None
        _store(act, events.TaskEdited(task))
