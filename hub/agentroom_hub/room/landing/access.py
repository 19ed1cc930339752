"""Who may see a project's diffs and test logs, and so review its changes."""

from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.hiring import Runner
from agentroom_hub.protocol.records import at_least
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.hiring import runners


def readers(act: Act, project: str, machines: list[Runner]) -> set[str]:
    """Members with an agent or a runner in the project, or all members in a room of one project."""
    places = {(each.person, each.project) for each in act.roster.agents.values()}
    places |= {(each.person, each.project) for each in machines}
    is_the_only_one = all(place == project for _, place in places)
    return {
        person.name
        for person in act.roster.people.values()
        if at_least(person.tier, "member") and (is_the_only_one or (person.name, project) in places)
    }


async def may_read(act: Act, project: str) -> bool:
    if act.caller.agent:
        return act.project == project and at_least(act.tier, "member")
    return act.me in readers(act, project, await runners.all_of(act))


async def check(act: Act, project: str) -> None:
    if not await may_read(act, project):
        raise Refusal(
            Code.FORBIDDEN, f"Only members with an agent or a runner in project {project} can see its code."
        )
