"""Keeps the install whole while the link runs, and knows when it is not."""

import asyncio
import logging

from agentroom_cli.errors import CommandError
from agentroom_cli.git.trees import Stamp, stamp
from agentroom_cli.hosts.registry import HOSTS
from agentroom_cli.identity.membership import CONFIG_FILE, Membership
from agentroom_cli.install.target import Target
from agentroom_cli.link.part import Part
from agentroom_cli.link.running_agents import RunningAgents

log = logging.getLogger(__name__)

# A host takes a second or so to notice that its settings are gone, and they are back before then.
_POLL_SECONDS = 0.1
# A repair that fails may itself touch the watched files, and so ask for the next.
_RETRY_SECONDS = 1


class InstallWatch(Part):
    def __init__(self, primary: Membership, running: RunningAgents) -> None:
        self._primary = primary
        self._host = HOSTS[primary.config.host]
        self._target = Target(primary.clone, self._host, primary.worktree)
        self._running = running
        self._files: list[str] = []
        # None until the first check.
        self._problem: str | None = None

    async def run(self) -> None:
        previous, is_stale = self._stamps(), True
        while True:
            await asyncio.sleep(_RETRY_SECONDS if self._problem else _POLL_SECONDS)
            stamps = self._stamps()
            # Not while the files are still changing, since some other program is then at work on them.
            if is_stale and stamps == previous and any(link.is_in_use for link in self._running):
                self._problem = await self._lasting_problem()
                is_stale, stamps = False, self._stamps()
            is_stale, previous = is_stale or stamps != previous, stamps
            if self._problem is not None:
                for link in self._running:
                    link.guard_report.note_install(self._problem)

    def _stamps(self) -> list[Stamp]:
        return list(map(stamp, self._files))

    async def _lasting_problem(self) -> str:
        """A check fails if a worktree is moved or removed during it, and that must not alarm every agent."""
        problem = await asyncio.to_thread(self._check)
        if problem and problem != self._problem:
            await asyncio.sleep(_POLL_SECONDS)
            problem = await asyncio.to_thread(self._check)
        if problem:
            log.warning("The install is not whole: %s", problem)
        return problem

    def _check(self) -> str:
        from agentroom_cli.install import repair

        mirror = self._primary.clone_folder / CONFIG_FILE
        try:
            files = [*repair.watched_files(self._target), *self._host.user_settings(self._target)]
            self._files = sorted(map(str, [mirror, self._primary.file, *files]))
            repair.repair(self._target, self._primary)
            return "".join(map(str, list(self._host.settings_problems(self._target))[:1]))
        except (CommandError, OSError) as error:
            return str(error)
