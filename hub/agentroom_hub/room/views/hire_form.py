"""What a person can choose from when they hire."""

from msgspec import Struct

from agentroom_hub.protocol.hiring import ALLOWS, Allow, Runner
from agentroom_hub.protocol.records import Task
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.hiring import runners

_TASKS = 50


class HireForm(Struct):
    runners: list[Runner]
    runner: Runner | None = None
    modes: tuple[Allow, ...] = ()
    tasks: list[Task] = []


async def usable_runners(act: Act) -> list[Runner]:
    """Those that are online and open to the caller, their own first."""
    usable = [
        each for each in await runners.all_of(act) if each.online and runners.is_open_to(act, each, act.me)
    ]
    return sorted(usable, key=lambda each: each.person != act.me)


def ready_hosts(machines: list[Runner]) -> list[str]:
    return list(dict.fromkeys(host.name for each in machines for host in each.hosts if not host.problem))


async def read(act: Act, runner_id: str, task: int | None) -> HireForm:
    if not (usable := await usable_runners(act)):
        return HireForm([])
    runner = next((each for each in usable if each.id == runner_id), usable[0])
    tasks = await act.rows(
        Task,
        """SELECT * FROM tasks WHERE room = %(room)s AND status = 'open' AND assignee IS NULL
           AND crew IS NULL AND coalesce(project, %(project)s) = %(project)s
           ORDER BY id IS DISTINCT FROM %(wanted)s, id LIMIT %(limit)s""",
        project=runner.project,
        wanted=task,
        limit=_TASKS,
    )
    return HireForm(usable, runner, ALLOWS[: ALLOWS.index(runner.allow) + 1], tasks)
