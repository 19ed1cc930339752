"""Keeps a hired agent's worktree up with the base branch, between its turns."""

import asyncio
from functools import partial

from agentroom_cli.changes import catching_up
from agentroom_cli.errors import CommandError
from agentroom_cli.git.async_process import Git
from agentroom_cli.git.trial_merge import trial_merge
from agentroom_cli.link.hub.connection import Disconnected
from agentroom_cli.link.hub.landed import has_landed
from agentroom_cli.runner.agent.context import AgentContext
from agentroom_hub.protocol.changes import Change
from agentroom_hub.protocol.errors import Refusal
from agentroom_hub.protocol.records import LEAD


async def catch_up(agent: AgentContext, crew_branch: str, *, may_be_news: bool) -> str:
    """Gives what the agent should know. `may_be_news` says that something may have just landed."""
    machine, git = agent.machine, agent.machine.git.at(agent.tree)
    try:
        if await git.branch() != agent.status.branch:
            return ""
        base = await (
            machine.fetch_base(crew_branch) if may_be_news else asyncio.to_thread(machine.base, crew_branch)
        )
        tip = await base.tip()
        said = await catching_up.start_afresh(git, base.label, tip, partial(has_landed, machine.hub))
        if not said and may_be_news and crew_branch and agent.hire.role == LEAD:
            # It has mended the crew's change, and more has landed on the crew's branch since.
            said = await catching_up.merge_base(git, base.label, tip)
        if not said and may_be_news and (change := await _own_change(agent, git)):
            # A lead's change goes to the project's base branch, and not to its crew's.
            base = await asyncio.to_thread(machine.base, change.crew_branch)
            if await _needs_merge(git, change, tip := await base.tip()):
                said = await catching_up.merge_base(git, base.label, tip)
    except (CommandError, Disconnected, Refusal) as error:
        agent.log.note(f"Its worktree was not brought up to date. {error}")
        return ""
    if said:
        agent.log.note(f"Its worktree now has {base.branch} at {tip[:8]}.")
    return said


async def _own_change(agent: AgentContext, git: Git) -> Change | None:
    head, changes = await git.commit_of("HEAD"), agent.machine.hub.replica.changes.values()
    return next((each for each in changes if (each.author, each.commit) == (agent.hire.name, head)), None)


async def _needs_merge(git: Git, change: Change, tip: str) -> bool:
    """It has come back from the queue, or is sure to."""
    if change.stage not in ("review", "returned"):
        return False
    if change.stage == "returned" and change.reason:
        return True
    return bool((await trial_merge(git, tip, change.commit)).conflicts)
