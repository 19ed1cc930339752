"""Gathers the project's open work, compares it whenever it changes, and tells the hub what conflicts."""

import asyncio
from contextlib import suppress

from agentroom_cli import clock
from agentroom_cli.changes import pins
from agentroom_cli.errors import CommandError
from agentroom_cli.git import trial_merge
from agentroom_cli.git.base import Base
from agentroom_cli.runner.landing.conflicts.comparing import Comparer, OpenWork
from agentroom_cli.runner.landing.conflicts.scans import WorktreeScans
from agentroom_cli.runner.landing.context import Landing, sentence
from agentroom_hub.protocol.changes import Conflict
from agentroom_hub.protocol.records import Activity, Lease

_TICK_SECONDS = 1
_AFTER_FAULT_SECONDS = 30


class ConflictWatch:
    def __init__(self, landing: Landing) -> None:
        self._landing = landing
        self._scans = WorktreeScans(landing.machine)
        self._comparer = Comparer(landing, self._scans.watch)
        self._can_look = False
        self._branches: list[OpenWork] = []
        # By the commit of each open change: whether this clone could get it.
        self._is_fetched: dict[str, bool] = {}
        self._compared: tuple[str, list[OpenWork]] | None = None
        self._sent: tuple[list[Conflict], str] | None = None

    def forget_what_was_sent(self) -> None:
        self._sent = self._compared = None

    def note_calls(self, calls: list[Activity]) -> None:
        for call in calls:
            self._landing.machine.acted_at[call.agent] = clock.now()
        # An edit's detail is the path of its file.
        self._scans.watch([call.detail for call in calls if call.detail and " " not in call.detail])

    def note_leases(self, leases: list[Lease]) -> None:
        self._scans.watch([lease.pattern for lease in leases if lease.literal])

    async def fetch_branches(self) -> None:
        """Those that agents on other machines have pushed, and not submitted yet."""
        landing, base, found = self._landing, self._landing.base, []
        known = {each.name for each in self._scans.work()} | {each.author for each in landing.work.changes}
        for each in landing.work.branches if base.remote else []:
            if each.agent not in known and each.branch != base.branch:
                # It may not be pushed at all.
                with suppress(CommandError):
                    await asyncio.to_thread(Base.named, base.root, each.branch)
                    found.append(
                        OpenWork(each.agent, await pins.fetch_branch(landing.git, base.remote, each.branch))
                    )
        self._branches = found
        self._is_fetched = {commit: True for commit, is_here in self._is_fetched.items() if is_here}

    async def look(self) -> None:
        await asyncio.sleep(_TICK_SECONDS)
        try:
            if not self._can_look:
                await trial_merge.check_version(self._landing.git)
                self._can_look = True
            if self._landing.tip:
                await self._look()
        except CommandError as error:
            self._tell([], sentence(error))
            self._compared = None
            await asyncio.sleep(_AFTER_FAULT_SECONDS)

    async def _look(self) -> None:
        await self._scans.update()
        here = self._scans.work()
        heads = {each.commit for each in here}
        elsewhere = [each for each in (*await self._changes(), *self._branches) if each.commit not in heads]
        if (state := (self._landing.tip, here + elsewhere)) != self._compared:
            with self._scans.budget.spending():
                self._tell(await self._comparer.compare(*state), "")
            self._compared = state

    async def _changes(self) -> list[OpenWork]:
        changes = list(filter(self._landing.can_fetch, self._landing.work.changes))
        known, self._is_fetched = self._is_fetched, {}
        for change in changes:
            self._is_fetched[change.commit] = known.get(change.commit, False)
            if change.commit not in known:
                with suppress(CommandError):
                    await self._landing.fetch_change(change)
                    self._is_fetched[change.commit] = True
        return [OpenWork(each.author, each.commit) for each in changes if self._is_fetched.get(each.commit)]

    def _tell(self, found: list[Conflict], blind: str) -> None:
        if (found, blind) != self._sent:
            self._sent = found, blind
            self._landing.exchange.tell_conflicts(found, blind)
