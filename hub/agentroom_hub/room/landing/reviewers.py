"""Which agent reviews a change, in a project that lets agents review."""

from agentroom_hub.protocol.change_texts import change_name
from agentroom_hub.protocol.changes import SHORT_COMMIT, BaseBranch, Change
from agentroom_hub.protocol.hiring import STUCK
from agentroom_hub.protocol.records import Agent
from agentroom_hub.room.core import presence
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.hiring import hires, runners
from agentroom_hub.room.talk import messages


async def eligible(act: Act, change: Change) -> list[Agent]:
    """The other agents that are there to do it. Those of the author's host count only if no other is."""
    here, hired = await presence.everyone(act), await hires.all_of(act)
    online = {each.id for each in await runners.all_of(act) if each.online} if hired else set()

    def is_there(agent: Agent) -> bool:
        if hire := hired.get(agent.name):
            return hire.runner in online and not (hire.retired_by or hire.status.state in STUCK)
        return here[agent.name].online and not here[agent.name].away

    others = [
        agent
        for agent in act.roster.writing_agents()
        if agent.project == change.project and agent.name != change.author
        if not agent.paused and is_there(agent)
    ]
    author = act.roster.agents.get(change.author)
    return [each for each in others if not (author and each.host_name == author.host_name)] or others


async def assign(act: Act, change: Change, base: BaseBranch) -> None:
    """Keeps the reviewer that it has, if that one still can. With none, the change waits for a person."""
    if change.stage != "review" or change.needs_person(base.rules):
        change.reviewer = None
        return
    names = [agent.name for agent in await eligible(act, change)]
    if change.reviewer not in names:
        # Taking turns by the change's number spreads the work, and sends its later commits to the same agent.
        change.reviewer = names[change.id % len(names)] if names else None
        _ask(act, change, base)


def _ask(act: Act, change: Change, base: BaseBranch) -> None:
    tester = "GitHub" if base.rules.land == "pull-request" else "The queue"
    text = (
        f"Review {change_name(change)} by {change.author}. Read list_changes(id={change.id}) and "
        f'read_diff(id={change.id}), then call review_change(id={change.id}, commit="'
        f'{change.commit[:SHORT_COMMIT]}", accept=...). {tester} runs the tests.'
    )
    messages.notify(act, filter(None, [change.reviewer]), text, wakes=True)
