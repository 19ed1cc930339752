"""Which project a task is in, so that its paths are only ever leased in the repository that has them."""

from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.patterns import fold
from agentroom_hub.protocol.quoting import listed
from agentroom_hub.protocol.records import Agent, Task
from agentroom_hub.room.core.act import Act


def names_files(task: Task) -> bool:
    return bool(task.paths or (task.work and task.work.files))


def fits(task: Task, project: str) -> bool:
    return not names_files(task) or task.project in (None, project)


def place(act: Act, task: Task, named: str | None, *, follows_assignee: bool) -> None:
    # A project is listed only while it has an agent, and its tasks stay in it meanwhile.
    if named and fold(" ".join(named.split())) != task.project:
        task.project = act.roster.project(named)
    if assignee := act.roster.agents.get(task.assignee or ""):
        if follows_assignee and not named:
            task.project = assignee.project
        _check_fit(task, assignee, field="assignee")
    if task.paths and task.project is None:
        if act.roster.spans_projects:
            raise Refusal(
                Code.INVALID,
                f"`project` must say whose paths these are: {listed(act.roster.projects)}.",
            )
        # Another project may join later.
        task.project = act.default_project


def check_claim(act: Act, task: Task) -> None:
    _check_fit(task, act.roster.agents[act.me])
    if task.paths and task.project is None and act.roster.spans_projects and task.assignee != act.me:
        raise Refusal(
            Code.CONFLICT,
            f"Task #{task.id} does not say which project its paths are in: {listed(act.roster.projects)}.",
            f'If they are in yours, call update_task(id={task.id}, project="{act.project}") first.',
        )


def _check_fit(task: Task, agent: Agent, field: str | None = None) -> None:
    if not fits(task, agent.project):
        raise Refusal(
            Code.CONFLICT,
            f"The paths of task #{task.id} are in project {task.project}, and {agent.name} is in "
            f"{agent.project}. If that is a mistake, change the task's project.",
            field=field,
        )
