"""The worktree that an agent works in. Agents in one worktree see each other's edits, and others do not."""

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import events
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.handlers import handles


@handles(ops.REPORT_WORKTREE)
async def report_worktree(act: Act, given: takes.ReportWorktree) -> gives.Done:
    agent = act.roster.agents[act.me]
    if agent.tree != given.tree:
        agent.tree = given.tree
        act.put("agents", agent)
        act.emit(events.AgentMoved(agent))
    return gives.Done()
