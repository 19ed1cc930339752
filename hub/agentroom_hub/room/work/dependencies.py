"""Which tasks wait for which, and who is told when one can be claimed."""

from graphlib import CycleError, TopologicalSorter

from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.quoting import listed
from agentroom_hub.protocol.records import Task
from agentroom_hub.protocol.telling import task_name, tell_outcome
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.talk import messages


class _Wanted(Task, kw_only=True):
    wanted_by: list[str]


async def check(act: Act, task: Task) -> None:
    task.depends_on = list(dict.fromkeys(task.depends_on))
    if not task.depends_on:
        return
    # A cycle can only pass through the tasks that this one reaches, and nothing leads back to a new one.
    rows = await act.fetch(
        """WITH RECURSIVE reached (id) AS (
               SELECT unnest(%(ids)s::integer[]) UNION
               SELECT unnest((SELECT depends_on FROM tasks WHERE room = %(room)s AND id = reached.id))
               FROM reached WHERE EXISTS (SELECT FROM tasks WHERE room = %(room)s AND id = %(task)s))
           SELECT id, depends_on FROM tasks
           WHERE room = %(room)s AND id = ANY(ARRAY(SELECT id FROM reached))""",
        ids=task.depends_on,
        task=task.id,
    )
    graph = {row["id"]: row["depends_on"] for row in rows}
    if unknown := [f"#{id}" for id in task.depends_on if id not in graph]:
        raise Refusal(Code.NOT_FOUND, f"`depends_on` names {listed(unknown)}, which is not on the board.")
    try:
        TopologicalSorter(graph | {task.id: task.depends_on}).prepare()
    except CycleError as error:
        circle = " → ".join(f"#{id}" for id in error.args[1][:-21:-1])
        raise Refusal(
            Code.CYCLE, f"That would make a cycle of tasks that wait for each other: {circle}."
        ) from None


async def unmet(act: Act, task: Task) -> list[Task]:
    if not task.depends_on:
        return []
    query = "SELECT * FROM tasks WHERE room = %(room)s AND id = ANY(%(ids)s) AND status <> 'done' ORDER BY id"
    return await act.rows(Task, query, ids=task.depends_on)


async def describe_done(act: Act, task: Task) -> str:
    """Where the work of the task's finished dependencies is, and how their tests went."""
    if not task.depends_on:
        return ""
    query = "SELECT * FROM tasks WHERE room = %(room)s AND id = ANY(%(ids)s) AND status = 'done' ORDER BY id"
    done = await act.rows(Task, f"{query} LIMIT 4", ids=task.depends_on)
    return "".join(f"\nIt builds on {tell_outcome(each)}." for each in done)


async def want(act: Act, task: int) -> None:
    act.write(
        """UPDATE tasks SET wanted_by = array_remove(wanted_by, %(me)s) || %(me)s::text
           WHERE room = %(room)s AND id = %(task)s""",
        me=act.me,
        task=task,
    )


async def notify_waiters(act: Act, moved: Task) -> None:
    """After a task was given up, finished or cancelled, or lost its assignee or a dependency."""
    query = """SELECT * FROM tasks
               WHERE room = %(room)s AND status = 'open' AND %(moved)s = ANY(depends_on || id) ORDER BY id"""
    for task in await act.rows(_Wanted, query, moved=moved.id):
        waiters = {task.assignee} if task.assignee else set(task.wanted_by)
        if not (waiters := waiters - {act.me}):
            continue
        if moved.status == "cancelled":
            text = (
                f"Task {task_name(task)} depends on #{moved.id}, which was cancelled. Change its depends_on."
            )
        elif await unmet(act, task):
            continue
        else:
            text = f"Task {task_name(task)} can be claimed now.{await describe_done(act, task)}"
            act.write(
                "UPDATE tasks SET wanted_by = DEFAULT WHERE room = %(room)s AND id = %(id)s", id=task.id
            )
        messages.notify(act, sorted(waiters), text, wakes=True)
