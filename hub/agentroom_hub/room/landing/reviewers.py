"""Which agent reviews a change, in a project that lets agents review."""

from collections.abc import Sequence

from agentroom_hub.protocol.change_texts import change_name
from agentroom_hub.protocol.changes import SHORT_COMMIT, BaseBranch, Change
from agentroom_hub.protocol.hiring import STUCK
from agentroom_hub.protocol.records import Agent
from agentroom_hub.room.core import presence
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.hiring import hires, runners
from agentroom_hub.room.talk import messages


async def available(act: Act, project: str) -> list[Agent]:
    """Never one that was hired for a crew or a playbook."""
    here, hired = await presence.everyone(act), await hires.all_of(act)
    online = {each.id for each in await runners.all_of(act) if each.online} if hired else set()

    def is_there(agent: Agent) -> bool:
        if hire := hired.get(agent.name):
            return hire.runner in online and not (hire.retired_by or hire.status.state in STUCK)
        return here[agent.name].online and not here[agent.name].away

    writers = (agent for agent in act.roster.writing_agents() if not agent.role)
    return [agent for agent in writers if agent.project == project and not agent.paused and is_there(agent)]


def _eligible(act: Act, change: Change, agents: list[Agent]) -> list[Agent]:
    """Never its author. Those of the author's host count only if there is no other."""
    others, author = (
        [each for each in agents if each.name != change.author],
        act.roster.agents.get(change.author),
    )
    return [each for each in others if not (author and each.host_name == author.host_name)] or others


async def assign(act: Act, changes: Sequence[Change], base: BaseBranch) -> None:
    """Each keeps the reviewer that it has, if that one still can. With none, it waits for a person."""
    wanting = {each.id for each in changes if each.stage == "review" and not each.needs_person(base.rules)}
    # A crew hires its own.
    changes = [each for each in changes if not (each.crew and each.id in wanting)]
    agents = await available(act, base.project) if any(each.id in wanting for each in changes) else []
    for change in changes:
        names = [agent.name for agent in _eligible(act, change, agents)] if change.id in wanting else []
        if not names:
            change.reviewer = None
        elif change.reviewer not in names:
            # Taking turns by number spreads the work, and sends a change's later commits to the same agent.
            change.reviewer = names[change.id % len(names)]
            await ask(act, change, base)


async def ask(act: Act, change: Change, base: BaseBranch) -> None:
    """In place of any request that is still unread, which would name an older commit."""
    await messages.withdraw_notices(act, act.roster.agents, f"Review change {change.id} ")
    tester = "GitHub" if base.rules.land == "pull-request" else "The queue"
    task = f"list_tasks(id={change.task}), " if change.task else ""
    text = (
        f"Review {change_name(change)} by {change.author}. Read {task}list_changes(id={change.id}) and "
        f'read_diff(id={change.id}), then call review_change(id={change.id}, commit="'
        f'{change.commit[:SHORT_COMMIT]}", accept=...). {tester} runs the tests.'
    )
    messages.notify(act, filter(None, [change.reviewer]), text, wakes=True)
