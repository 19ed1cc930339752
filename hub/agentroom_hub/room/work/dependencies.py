"""Which tasks wait for which, and who is told when one can be claimed."""

from collections.abc import Set
from graphlib import CycleError, TopologicalSorter
from typing import LiteralString

from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.quoting import listed
from agentroom_hub.protocol.records import Task
from agentroom_hub.protocol.telling import task_name, tell_outcome
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.talk import messages

WHEN_READY = "You will be told when it can be claimed."


def is_unmet(crew: LiteralString) -> LiteralString:
    """In SQL: whether this row of `tasks` holds up a task of that crew which depends on it."""
    elsewhere = f"""work @> '{{"on_crew_branch": true}}' AND crew IS DISTINCT FROM {crew}"""
    return f"(status <> 'done' OR {elsewhere})"


class _Wanted(Task, kw_only=True):
    wanted_by: list[str]
    offered_to: list[str]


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
            Code.CYCLE,
            f"That would make a cycle of tasks that wait for each other: {circle}.",
            field="depends_on",
        ) from None


async def unmet(act: Act, task: Task) -> list[Task]:
    if not task.depends_on:
        return []
    query = f"""SELECT * FROM tasks WHERE room = %(room)s AND id = ANY(%(ids)s)
                AND {is_unmet("%(crew)s::integer")} ORDER BY id"""
    return await act.rows(Task, query, ids=task.depends_on, crew=task.crew)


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


async def take_waiters(act: Act, task: Task) -> list[str]:
    """The agents that wait for a task or were offered it, which it then forgets."""
    query = "SELECT unnest(wanted_by || offered_to) FROM tasks WHERE room = %(room)s AND id = %(id)s"
    if waiters := await act.column(query, id=task.id):
        act.write(
            """UPDATE tasks SET wanted_by = DEFAULT, offered_to = DEFAULT
               WHERE room = %(room)s AND id = %(id)s""",
            id=task.id,
        )
    return waiters


async def offer(act: Act, task: Task, *, but: Set[str] = frozenset()) -> None:
    """If nothing keeps an open task from being claimed, tells its assignee or else those who wait for it."""
    query = "SELECT unnest(wanted_by || offered_to) FROM tasks WHERE room = %(room)s AND id = %(id)s"
    waiters = {task.assignee} if task.assignee else set(await act.column(query, id=task.id))
    if not (waiters := waiters - but - {act.me}) or await unmet(act, task):
        return
    act.write(
        """UPDATE tasks SET offered_to = %(waiters)s,
               wanted_by = ARRAY(SELECT unnest(wanted_by) EXCEPT SELECT unnest(%(waiters)s::text[]))
           WHERE room = %(room)s AND id = %(id)s""",
        waiters=sorted(waiters),
        id=task.id,
    )
    text = f"Task {task_name(task)} can be claimed now.{await describe_done(act, task)}"
    messages.notify(act, sorted(waiters), text, wakes=True)


async def withdraw_offer(act: Act, task: Task, why: str, *, but: Set[str] = frozenset()) -> None:
    """Tells the agents that expect to claim an open task that it has to wait, and has them wait for it."""
    (waiting,) = await act.column(
        """UPDATE tasks SET wanted_by = ARRAY(SELECT DISTINCT unnest(wanted_by || offered_to)),
                            offered_to = DEFAULT
           WHERE room = %(room)s AND id = %(id)s RETURNING wanted_by""",
        id=task.id,
    )
    waiters = {task.assignee} if task.assignee else set(waiting)
    text = f"Task {task_name(task)} has to wait: {why}. {WHEN_READY}"
    messages.notify(act, sorted(waiters - but - {act.me}), text)


async def notify_dependents(act: Act, moved: Task, before: Task) -> None:
    """After a task was finished, cancelled or reopened, tells who has or wants a task that needs it."""
    if not (moved.closed or before.closed):
        return
    deed = f"{act.me} has {'cancelled' if moved.status == 'cancelled' else 'reopened'} {task_name(moved)}"
    query = """SELECT * FROM tasks WHERE room = %(room)s AND %(moved)s = ANY(depends_on)
                 AND (status IN ('claimed', 'blocked')
                      OR status = 'open' AND (assignee IS NOT NULL OR wanted_by || offered_to <> '{}'))
               ORDER BY id"""
    for task in await act.rows(_Wanted, query, moved=moved.id):
        if task.holder and moved.status == "done":
            text = f"Your task {task_name(task)} builds on {tell_outcome(moved)}. That is done now."
            messages.notify(act, {task.holder} - {act.me}, text, wakes=task.status == "blocked")
        elif task.holder:
            text = f"{deed}, which your task {task_name(task)} builds on. Check whether you can go on."
            messages.notify(act, {task.holder} - {act.me}, text)
        elif moved.status == "done":
            await offer(act, task)
        elif moved.status == "cancelled":
            waiters = {task.assignee} if task.assignee else {*task.wanted_by, *task.offered_to}
            text = (
                f"Task {task_name(task)} depends on #{moved.id}, which was cancelled. Change its depends_on."
            )
            messages.notify(act, sorted(waiters - {act.me}), text, wakes=True)
        else:
            await withdraw_offer(act, task, f"{deed}, which it depends on")
