"""`agentroom task`: the board, from a terminal."""

from typing import Annotated

import msgspec
from cyclopts import App, Parameter

from agentroom_cli.commands.choices import ANY_CASE, Number
from agentroom_cli.commands.person import USUAL, Options, joined_words
from agentroom_cli.errors import CommandError
from agentroom_cli.terminal.output import show, table
from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.records import Task, TaskStatus

task = App(name="task", version_flags=[])

_Paths = Annotated[
    list[str] | None, Parameter(help="A path or pattern that it leases. Repeat it for several.")
]
_After = Annotated[list[int] | None, Parameter(help="A task that must be done first. Repeat it for several.")]


@task.command
def add(
    *title: str,
    description: str = "",
    paths: _Paths = None,
    after: _After = None,
    to: str | None = None,
    project: str | None = None,
    crew: Number | None = None,
    options: Options = USUAL,
) -> None:
    """Put a task on the board.

    Args:
        to: The agent to assign it to.
        crew: A crew of yours, to whose plan it is added.
    """
    wanted = takes.CreateTask(joined_words(title), description, paths or [], after or [], to, project, crew)
    created = options.call(ops.CREATE_TASK, wanted)
    show(created, created.summary, as_json=options.json)


@task.command(name="list")
def list_tasks(*, status: Annotated[TaskStatus | None, ANY_CASE] = None, options: Options = USUAL) -> None:
    """List the board, unfinished tasks first."""
    found = options.call(ops.LIST_TASKS, takes.ListTasks(status))
    rows = [[f"#{each.id}", each.status, _whose(each), each.title] for each in found.tasks]
    show(found, table(rows) or "There is no such task. `agentroom task add` makes one.", as_json=options.json)


@task.command(name="show")
def show_task(id: Number, /, *, options: Options = USUAL) -> None:
    """Print one task in full."""
    (found,) = options.call(ops.LIST_TASKS, takes.ListTasks(id=id)).tasks
    facts = {
        "Status": f"{found.status} {_whose(found)}",
        "Paths": ", ".join(found.paths),
        "After": ", ".join(f"#{each}" for each in found.depends_on),
        "Work": f"{found.work.branch} at {found.work.commit[:8]}" if found.work else "",
        "Note": found.note,
    }
    lines = [
        f"#{found.id} {found.title}",
        table([[name, fact] for name, fact in facts.items() if fact]),
        found.description,
    ]
    show(found, "\n\n".join(filter(None, lines)), as_json=options.json)


@task.command
def edit(
    id: Number,
    /,
    *,
    title: str | None = None,
    description: str | None = None,
    paths: _Paths = None,
    after: _After = None,
    to: str | None = None,
    status: Annotated[TaskStatus | None, ANY_CASE] = None,
    note: str | None = None,
    options: Options = USUAL,
) -> None:
    """Change a task. --paths and --after replace what it had.

    Args:
        to: The agent to assign it to, or '' for whoever claims it.
    """
    assignee = msgspec.UNSET if to is None else to
    wanted = takes.UpdateTask(id, status, note, title, description, paths, after, assignee)
    if wanted == takes.UpdateTask(id):
        raise CommandError("Say what to change.", "See `agentroom task edit --help`.")
    done = options.call(ops.UPDATE_TASK, wanted)
    show(done, done.summary, as_json=options.json)


@task.command
def cancel(id: Number, /, *, note: str | None = None, options: Options = USUAL) -> None:
    """Cancel a task. Its holder is told to stop."""
    done = options.call(ops.UPDATE_TASK, takes.UpdateTask(id, "cancelled", note))
    show(done, done.summary, as_json=options.json)


def _whose(task: Task) -> str:
    return task.holder or (f"for {task.assignee}" if task.assignee else "")
