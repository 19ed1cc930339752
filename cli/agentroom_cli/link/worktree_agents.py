"""Follows a clone's worktrees: seats an agent for one that needs it, until the worktree is removed."""

import asyncio
import logging
from pathlib import Path

from agentroom_cli import clock, hub_api
from agentroom_cli.errors import CommandError
from agentroom_cli.hosts.registry import HOSTS
from agentroom_cli.identity import agents, new_agent
from agentroom_cli.identity.membership import Membership
from agentroom_cli.identity.select import seat_behind
from agentroom_cli.install.target import Target
from agentroom_cli.link.part import Part
from agentroom_cli.link.running_agents import RunningAgents
from agentroom_hub.protocol.arguments import Nothing
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.operations import LEAVE

log = logging.getLogger(__name__)

# Seating waits for a lock and makes two calls, and a briefing must still fit in the 10 s that a hook has.
_HUB_SECONDS = 2
# After a failure, hooks are spared the wait for this long.
_RETRY_SECONDS = 5
# Someone may start a host straight after `git worktree add`.
_POLL_SECONDS = 0.2


class WorktreeAgents(Part):
    def __init__(self, primary: Membership, running: RunningAgents) -> None:
        # The sessions that have lost their agent, and have yet to be told of their next.
        self.displaced: set[str] = set()
        self._primary = primary
        self._clone, self._host = primary.clone, primary.config.host
        self._running = running
        self._seating = asyncio.Lock()
        self._failures: dict[Path, tuple[float, CommandError]] = {}

    async def seat(self, tree: Path) -> Membership:
        async with self._seating:
            # Another hook from that worktree may have come first.
            if own := agents.own_agent(self._clone, tree, self._host):
                return own
            if tree in self._failures and clock.now() - self._failures[tree][0] < _RETRY_SECONDS:
                raise self._failures[tree][1]
            try:
                return await asyncio.to_thread(self._join, tree)
            except (CommandError, Refusal, OSError) as cause:
                primary = self._primary.config
                taken = "" if primary.placeholder else f"{primary.name} belongs to another worktree. "
                error = CommandError(
                    f"{taken}No agent could be seated for this worktree. {cause}",
                    "agentroom tries again before each tool call.",
                )
                self._failures[tree] = clock.now(), error
                raise error from None

    def failure_in(self, tree: Path) -> CommandError | None:
        """Why the worktree has no agent, if it needed one and still has none."""
        if tree in self._failures and not agents.own_agent(self._clone, tree, self._host):
            return self._failures[tree][1]
        return None

    def _join(self, tree: Path) -> Membership:
        primary = self._primary
        draft = new_agent.draft_for_worktree(primary, tree, automatic=True)
        name, seat = new_agent.name_for_worktree(primary, tree), seat_behind(primary.config).secret
        return new_agent.join_and_save(draft, seat, default_name=name, seconds=_HUB_SECONDS)[0]

    async def run(self) -> None:
        seen, prepared, retry_at = None, set[str](), 0.0
        while True:
            names = self._clone.checked_out_worktrees()
            if names != seen or clock.now() > retry_at:
                seen, retry_at = names, clock.now() + _RETRY_SECONDS
                for agent in agents.of_worktrees(self._clone, self._host, removed=True):
                    # Its runner says what became of its work, and ends it.
                    if not agent.config.hired:
                        await self._take_out(agent)
            prepared &= names
            if names - prepared and any(link.is_in_use for link in self._running):
                await asyncio.to_thread(self._prepare, names - prepared)
                prepared = set(names)
            await asyncio.sleep(_POLL_SECONDS)

    async def _take_out(self, agent: Membership) -> None:
        if link := self._running.find(agent.config.key):
            self.displaced.update(session.id for session in link.sessions)
        await self._running.stop(agent.config.key)
        config = agent.config
        try:
            await asyncio.to_thread(
                hub_api.call, config.hub, config.token, LEAVE, Nothing(), seconds=_HUB_SECONDS
            )
        except (hub_api.HubAway, Refusal) as error:
            if not (isinstance(error, Refusal) and error.code == Code.UNAUTHORIZED):
                log.warning("%s has lost its worktree, but cannot leave the room yet: %s", config.name, error)
                return
        log.info("%s has left the room, because its worktree was removed.", config.name)
        agent.delete()
        agent.state_file.unlink(missing_ok=True)

    def _prepare(self, names: set[str]) -> None:
        """Gives new worktrees the settings without which the host would run no hook there."""
        from agentroom_cli.install import installer

        for tree in filter(None, map(self._clone.worktree_named, names)):
            try:
                installer.prepare_worktree(Target(self._clone, HOSTS[self._host], tree), tree)
            except (CommandError, OSError) as error:
                log.warning("The host's settings could not be put in %s: %s", tree, error)
