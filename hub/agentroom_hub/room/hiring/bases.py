"""Each project's base branch."""

from agentroom_hub.protocol import events
from agentroom_hub.protocol.changes import BaseBranch
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.patterns import fold
from agentroom_hub.protocol.quoting import listed
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.work import changes

_OF_THE_ROOM = "SELECT project, branch, rules, run FROM base_branches WHERE room = %(room)s"


async def all_of(act: Act) -> list[BaseBranch]:
    return await act.rows(BaseBranch, f"{_OF_THE_ROOM} ORDER BY project")


async def find(act: Act, project: str) -> BaseBranch | None:
    return await act.row(BaseBranch, f"{_OF_THE_ROOM} AND project = %(project)s", project=project)


async def of(act: Act, project: str | None) -> BaseBranch:
    """With no project, the room's only one."""
    found = [each for each in await all_of(act) if project is None or each.project == fold(project.strip())]
    if not found:
        raise Refusal(
            Code.NOT_FOUND, "Nothing lands in this project yet. Run `agentroom up` in a clone of it first."
        )
    if found[1:]:
        raise Refusal(Code.INVALID, f"`project` must be one of {listed(each.project for each in found)}.")
    return found[0]


def store(act: Act, event: events.BaseEvent) -> None:
    act.put("base_branches", event.base)
    act.emit(event)


async def fix(act: Act, project: str, branch: str, *, replaces: bool) -> str:
    """A project keeps its first, unless `replaces`. Gives the one that it has."""
    base = await find(act, project)
    if base is None or (replaces and base.branch != branch):
        query = (
            "SELECT id FROM changes WHERE room = %(room)s AND project = %(project)s AND " + changes.IS_OPEN
        )
        if base and (ids := await act.column(query, project=project)):
            raise Refusal(
                Code.CONFLICT,
                f"Changes are still open for {base.branch} ({listed(map(str, ids))}), and were reviewed "
                "against it. Land or withdraw them before you name another base branch.",
            )
        store(act, events.BaseUpdated(base := BaseBranch(project=project, branch=branch)))
    return base.branch
