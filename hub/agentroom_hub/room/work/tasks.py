"""The task board: reading it, adding to it and claiming from it."""

from functools import partial

import msgspec

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import events
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.quoting import listed
from agentroom_hub.protocol.records import Lease, Task, TaskStatus
from agentroom_hub.protocol.telling import HOW_TO_WAIT, task_name
from agentroom_hub.room.core import presence
from agentroom_hub.room.core.act import Act, Waitlisted
from agentroom_hub.room.core.handlers import handles
from agentroom_hub.room.talk import messages
from agentroom_hub.room.work import (
    changes,
    claims,
    crews,
    dependencies,
    leases,
    related,
    task_notices,
    task_paths,
    task_projects,
)

# It must be written as it is in the index `board_order`.
BOARD_ORDER = "array_position('{claimed,blocked,open,done,cancelled}', status), id"


async def by_id(act: Act, id: int) -> Task:
    task = await act.row(Task, "SELECT * FROM tasks WHERE room = %(room)s AND id = %(id)s", id=id)
    if task is None:
        raise Refusal(Code.NOT_FOUND, f"There is no task #{id}.", "list_tasks shows the board.")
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


def store(act: Act, event: events.TaskEvent, **more: object) -> None:
    act.put("tasks", event.task, **more)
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
    task.assignee = assignee_named(act, given.assignee)
    task.project = act.project if act.caller.agent else None
    await crews.adopt(act, task, given.project)
    task_projects.place(act, task, given.project, follows_assignee=True)
    await dependencies.check(act, task)
    store(act, events.TaskCreated(task))
    await task_notices.of_assignment(act, task)
    overlaps = await task_paths.warn_of_overlaps(act, task)
    return gives.Created(task.id, summary=f"Created task #{task.id}.{overlaps}")


def assignee_named(act: Act, name: str | None) -> str | None:
    try:
        return act.roster.writing_agent(name).name if name and name.strip() else None
    except Refusal as refusal:
        refusal.field = "assignee"
        raise


def drop_unfit_assignee(act: Act, task: Task) -> None:
    """One that has left, may only read or is in another project would keep everyone from claiming it."""
    fit = (agent.name for agent in act.roster.writing_agents() if task_projects.fits(task, agent.project))
    if task.assignee and task.assignee not in fit:
        task.assignee = None


@handles(ops.CLAIM_TASK)
async def claim_task(act: Act, given: takes.ClaimTask) -> gives.Granted:
    task = await by_id(act, given.id)
    held = await claim(act, task, take_over=given.take_over)
    files = f"You hold {leases.describe(held)}." if held else "It leases no paths, so your edits lease files."
    more = f" list_tasks(id={task.id}) has its description." if task.description or task.note else ""
    background = await dependencies.describe_done(act, task) + await related.describe(act, task)
    return gives.Granted(held, summary=f"Task {task_name(task)} is yours. {files}{more}{background}")


async def claim(act: Act, task: Task, *, take_over: bool = False, note: str = "") -> list[Lease]:
    await check_claim(act, task, take_over=take_over)
    former = task.holder if task.holder != act.me else None
    if former:
        task.tests = None
        await leases.delete(act, await leases_of(act, task))
        text = (
            f"While you were away, {act.me} took over task {task_name(task)} and its leases. Stop work on it."
        )
        messages.notify(act, [former], text, urgent=True)
    if (task.status, task.holder) != ("claimed", act.me):
        task.status, task.holder, task.project = "claimed", act.me, act.project
        store(act, events.TaskClaimed(task, note), offered_to=[])
    held = await claims.claim(
        act, act.me, task_paths.leasable(act, task.paths), task=task.id, take_over=take_over
    )
    await leases.notify_waiters(act, {former} if former else set())
    return held


async def check_claim(act: Act, task: Task, *, take_over: bool) -> None:
    if task.closed:
        raise Refusal(
            Code.CONFLICT, f"Task #{task.id} is {task.status}. To do it again, set its status to open."
        )
    drop_unfit_assignee(act, task)
    crews.check_claim(act, task)
    task_projects.check_claim(act, task)
    remember = partial(dependencies.want, task=task.id)
    if task.holder != act.me and (change := await changes.open_for(act, task.id)) and change.is_waiting:
        raise Waitlisted(
            Code.CLAIMED,
            f"The work for task #{task.id} waits to land, as change {change.id}. Pick another. {HOW_TO_WAIT}",
            remember,
        )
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
        waits_for = listed(
            f"#{each.id} ({'not landed yet' if each.status == 'done' else each.status})" for each in unmet
        )
        raise Waitlisted(
            Code.NOT_READY,
            f"Task #{task.id} waits for {waits_for}. You will be told when it is ready. {HOW_TO_WAIT}",
            remember,
        )


async def leases_of(act: Act, task: Task) -> list[Lease]:
    return await act.rows(
        Lease, "SELECT * FROM leases WHERE room = %(room)s AND task = %(task)s ORDER BY id", task=task.id
    )
