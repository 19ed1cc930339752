"""Serves a clone's agents of one host until none needs it. Whoever needs a link next starts another."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from agentroom_cli import clock
from agentroom_cli.identity import agents
from agentroom_cli.identity.membership import Membership
from agentroom_cli.link.agent_link import keep_running
from agentroom_cli.link.install_watch import InstallWatch
from agentroom_cli.link.router import Router
from agentroom_cli.link.running_agents import RunningAgents
from agentroom_cli.link.worktree_agents import WorktreeAgents

# How long an agent is served with no session open and nothing asked of it.
_LINGER_SECONDS = 600


@asynccontextmanager
async def running_link(primary: Membership, stopping: asyncio.Event) -> AsyncIterator[Router]:
    """Sets `stopping` when the link is no longer needed. Every agent's state is saved at the end."""
    if not primary.file.exists():
        # The first release joined this clone, and `git clean` would take its only copy.
        primary.save()
    async with asyncio.TaskGroup() as group:
        running = RunningAgents(group)
        for agent in (primary, *agents.of_worktrees(primary.clone, primary.config.host)):
            running.resume(agent)
        worktrees = WorktreeAgents(primary, running)
        work = (
            keep_running(worktrees),
            keep_running(InstallWatch(primary, running)),
            _stop_when_unused(primary, running, stopping),
        )
        tasks = [group.create_task(each) for each in work]
        yield Router(primary, running, worktrees)
        for task in tasks:
            task.cancel()
        await running.stop_all()


async def _stop_when_unused(primary: Membership, running: RunningAgents, stopping: asyncio.Event) -> None:
    # These change with a join or a leave, an upgrade of the package, and the loss of the link's folder.
    watched = [primary.file, Path(__file__), primary.link_folder / "pid"]
    started_on, started_at = _inodes(watched), clock.now()
    while _inodes(watched) == started_on and (any(running) or clock.now() - started_at < _LINGER_SECONDS):
        await asyncio.sleep(1)
        for link in running:
            if not link.sessions and clock.now() - link.status.used_at > _LINGER_SECONDS:
                await running.stop(link.membership.config.key)
    stopping.set()


def _inodes(files: list[Path]) -> list[int] | None:
    with suppress(OSError):
        return [file.stat().st_ino for file in files]
    return None
