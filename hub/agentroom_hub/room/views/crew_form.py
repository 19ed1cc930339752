"""What a person can choose from when they hire a crew."""

from msgspec import Struct

from agentroom_hub.protocol.changes import BaseBranch
from agentroom_hub.protocol.crews import TOKENS_FOR_A_DOLLAR, USUAL_DOLLARS, USUAL_SIZE, USUAL_TRIES
from agentroom_hub.protocol.hiring import Runner
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.crews.steering import needs_branch
from agentroom_hub.room.hiring import bases
from agentroom_hub.room.views import hire_form


class CrewForm(Struct):
    # Those with a machine that the caller can use. The rest is about the chosen one.
    projects: list[str]
    base: BaseBranch
    machines: list[Runner]
    hosts: list[str]
    # A crew that checks in only at its plan must gather its work on a branch here.
    plan_needs_branch: bool
    size: int = USUAL_SIZE
    dollars: float = USUAL_DOLLARS
    tokens_for_a_dollar: int = TOKENS_FOR_A_DOLLAR
    tries: int = USUAL_TRIES


async def read(act: Act, project: str) -> CrewForm | None:
    """None without a machine to hire on."""
    if not (usable := await hire_form.usable_runners(act)):
        return None
    projects = list(dict.fromkeys(each.project for each in usable))
    base = await bases.of(act, project if project in projects else projects[0])
    machines = [each for each in usable if each.project == base.project]
    return CrewForm(
        projects, base, machines, hire_form.ready_hosts(machines), needs_branch("plan", base.rules)
    )
