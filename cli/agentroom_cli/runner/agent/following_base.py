"""Keeps a hired agent's worktree up with the base branch, between its turns."""

import asyncio
from functools import partial

from agentroom_cli.changes import catching_up
from agentroom_cli.errors import CommandError
from agentroom_cli.git.base import Base
from agentroom_cli.git.running import Git
from agentroom_cli.git.trial_merge import trial_merge
from agentroom_cli.link.hub.connection import Disconnected
from agentroom_cli.link.hub.landed import has_landed
from agentroom_cli.runner.agent.context import AgentContext
from agentroom_hub.protocol.errors import Refusal


async def catch_up(agent: AgentContext, *, was_woken: bool) -> str:
    """Gives what the agent should know. A wake may be for something that has only just landed or failed."""
    machine, git = agent.machine, agent.machine.git.at(agent.tree)
    try:
        if await git.branch() != agent.status.branch:
            return ""
        base = await (machine.fetch_base() if was_woken else asyncio.to_thread(machine.base))
        tip = await base.tip()
        said = await catching_up.start_afresh(git, base.label, tip, partial(has_landed, machine.hub))
        if not said and was_woken and await _needs_merge(agent, git, base):
            said = await catching_up.merge_base(git, base.label, tip)
    except (CommandError, Disconnected, Refusal) as error:
        agent.log.note(f"Its worktree was not brought up to date. {error}")
        return ""
    if said:
        agent.log.note(f"Its worktree now has {base.branch} at {tip[:8]}.")
    return said


async def _needs_merge(agent: AgentContext, git: Git, base: Base) -> bool:
    """Its change has come back from the queue, or is sure to."""
    head, changes = await git.commit_of("HEAD"), agent.machine.hub.replica.changes.values()
    change = next((each for each in changes if (each.author, each.commit) == (agent.hire.name, head)), None)
    if change is None or change.stage not in ("review", "returned"):
        return False
    if change.stage == "returned" and change.reason:
        return True
    return bool((await trial_merge(git, await base.tip(), head)).conflicts)
