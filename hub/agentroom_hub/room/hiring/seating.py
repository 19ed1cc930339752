"""What a runner calls when a hire's worktree is ready, and when it is gone."""

from agentroom_hub.protocol import events
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.hiring import (
    AgentToken,
    EndHire,
    Hire,
    SeatHire,
)
from agentroom_hub.protocol.records import HUB
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.handlers import handles
from agentroom_hub.room.hiring import hires
from agentroom_hub.room.members import moderation
from agentroom_hub.room.talk import messages


async def own_hire(act: Act, key: str) -> Hire:
    for hire in (await hires.all_of(act)).values():
        if (hire.runner, hire.key) == (act.caller.runner, key):
            return hire
    raise Refusal(Code.NOT_FOUND, "This runner has no such agent. It may have been removed.")


@handles(ops.SEAT_HIRE)
async def seat_hire(act: Act, given: SeatHire) -> AgentToken:
    hire = await own_hire(act, given.key)
    agent = act.roster.agents[hire.name]
    was_seated, agent.tree = bool(agent.tree), given.tree
    act.put("agents", agent)
    act.emit(events.AgentRejoined(agent) if was_seated else events.AgentMoved(agent))
    return AgentToken(await hires.issue_token(act, hire))


@handles(ops.END_HIRE)
async def end_hire(act: Act, given: EndHire) -> gives.Done:
    hire = await own_hire(act, given.key)
    act.emit(events.AgentRetired(hire.name, given.note), by=HUB, by_kind="hub")
    await moderation.remove_agent(act, act.roster.agents[hire.name])
    if given.note:
        messages.tell_people(act, [hire.retired_by, act.me], f"{hire.name} is retired. {given.note}")
    return gives.Done()
