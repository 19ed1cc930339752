"""Tells the agents that a change to a task concerns. Each hears of it once, and its author not at all."""

from agentroom_hub.protocol.quoting import listed
from agentroom_hub.protocol.records import Task
from agentroom_hub.protocol.telling import task_name, tell_note
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.talk import messages
from agentroom_hub.room.work import dependencies


async def of_assignment(act: Act, task: Task, deed: str = "assigned you", note: str = "") -> None:
    if task.assignee and task.assignee != act.me and task.status == "open":
        ready = not await dependencies.unmet(act, task)
        when = "Claim it when you can." if ready else dependencies.WHEN_READY
        text = f"{act.me} has {deed} task {task_name(task)}. {when}{note}"
        messages.notify(act, [task.assignee], text, wakes=ready)


async def of_update(act: Act, task: Task, before: Task) -> None:
    if task == before:
        return
    note = tell_note(task.note) if task.note != before.note else ""
    told = {act.me}

    def tell(agents: list[str | None], text: str, *, urgent: bool = False, wakes: bool = False) -> None:
        names = [name for name in dict.fromkeys(agents) if name and name not in told]
        told.update(names)
        messages.notify(act, names, f"{act.me} has {text}{note}", urgent=urgent, wakes=wakes)

    name, reopened = task_name(task), before.closed and not task.closed
    if before.is_held and task.is_held:
        tell([before.holder], f"changed your task {name}. list_tasks(id={task.id}) shows it.")
    elif before.is_held:
        still_theirs = task.status == "open" and task.assignee == before.holder
        cure = "Claim it again before you go on." if still_theirs else "Stop work on it."
        tell([before.holder], f"set your task {name} to {task.status}. {cure}", urgent=True)

    is_assigned = reopened or task.assignee != before.assignee
    if is_assigned and task.assignee and task.assignee not in told and task.status == "open":
        await of_assignment(act, task, "reopened your" if reopened else "assigned you", note)
        told.add(task.assignee)
    if reopened:
        whose = f"It is assigned to {task.assignee}." if task.assignee else "Any agent can claim it."
        tell([before.holder], f"reopened task {name}, which you had. {whose}", wakes=not task.assignee)
    elif task.closed and not before.closed:
        waiting = await dependencies.take_waiters(act, task)
        text = f"set task {name} to {task.status}, so it is no longer to be claimed."
        # Those who were told to wait for it may be idle, and would wait for ever.
        tell([before.assignee, *waiting], text, wakes=task.status == "cancelled")
    elif task.assignee != before.assignee and not before.closed:
        now = f"assigned it to {task.assignee}" if task.assignee else "left it to whoever claims it"
        tell([before.assignee], f"taken task {name} from you, and {now}.")

    if task.status != before.status:
        await dependencies.notify_dependents(act, task, before)
    if task.status == "open":
        await _of_readiness(act, task, before, told)


async def _of_readiness(act: Act, task: Task, before: Task, told: set[str]) -> None:
    was_open = before.status == "open"
    if not was_open or task.assignee != before.assignee or set(before.depends_on) - set(task.depends_on):
        await dependencies.offer(act, task, but=told)
    if was_open and set(task.depends_on) - set(before.depends_on):
        unmet = await dependencies.unmet(act, task)
        if added := listed(f"#{each.id}" for each in unmet if each.id not in before.depends_on):
            await dependencies.withdraw_offer(act, task, f"{act.me} has made it depend on {added}", but=told)
