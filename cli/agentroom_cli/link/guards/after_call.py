"""The second and third guards: what follows from a change that was made, and whether it may be committed.

Neither holds an agent to account for what git brought in, and neither changes a file.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from agentroom_cli.git.changes import Stamp, Watch
from agentroom_cli.git.trees import Place, Trees, real
from agentroom_cli.hosts.events import Moment
from agentroom_cli.link.guards import verdicts
from agentroom_cli.link.guards.handover_out import Giving
from agentroom_cli.link.hub.connection import Uplink
from agentroom_cli.link.hub.outbox import Outbox
from agentroom_cli.shell import Effects, read_command
from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import limits
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.patterns import fold

# Few enough that one report has room for every holder, who then gets one notice.
_NAMED_FOR_A_HOLDER = 20
# How many of a command's paths are traced, to find the working trees that it reaches into.
_TRACED = 50


class Aftermath:
    def __init__(
        self,
        uplink: Uplink,
        outbox: Outbox,
        trees: Trees,
        giving: Giving,
        excused: dict[str, dict[str, Stamp]],
        changed: Callable[[], None],
    ) -> None:
        # What each tree's watch has put down to git, which must outlast the link.
        self.excused = excused
        self._uplink = uplink
        self._outbox = outbox
        self._trees = trees
        self._giving = giving
        self._changed = changed
        self._looking = asyncio.Lock()
        self._due = asyncio.Event()
        self.begin()

    def begin(self) -> None:
        """What a person changed before their agent started is not the agent's doing."""
        self._began = time.time_ns()
        self._watches: dict[Path, Watch] = {}

    def _watch(self, tree: Path) -> Watch:
        if tree not in self._watches:
            self._watches[tree] = Watch(tree, self._began, self.excused.setdefault(str(tree), {}))
        return self._watches[tree]

    def expect(self, moment: Moment, effects: Effects) -> None:
        """Before a command as well as after it, since it may commit, and its end may never be reported."""
        if effects.only_reads:
            return
        named = [*effects.folders[:_TRACED], *(write.path for write in effects.writes[:_TRACED])]
        places = filter(None, (self._trees.place(real(path)) for path in named))
        for tree in {self._trees.around(moment.cwd), *(place.tree for place in places)}:
            self._watch(tree).expect(
                brings_in=effects.brings_in, writes=effects.opaque or bool(effects.writes)
            )

    async def follow(self, moment: Moment) -> None:
        """After a tool call. It only schedules the look, which in a large tree takes a while."""
        if moment.command is not None:
            self.expect(moment, await asyncio.to_thread(read_command, moment.command, moment.cwd))
        for place in filter(None, (self._trees.place(real(moment.cwd, edit)) for edit in moment.edits)):
            if place.is_leasable and self._uplink.is_current and not self._holds(place):
                # The host may have ignored our refusal, or the lease may have ended during the edit.
                self._watch(place.tree).expect(writes=True)
            else:
                self._watch(place.tree).accept(place.path)
        self._due.set()

    def excuse_conflicts(self, places: Iterable[Place]) -> None:
        for place in places:
            self._watch(place.tree).excuse_conflicts([place.path])

    async def run(self) -> None:
        while await self._due.wait():
            self._due.clear()
            await self.look()

    async def look(self) -> None:
        """Returns once every command so far has been accounted for."""
        async with self._looking:
            for watch in [watch for watch in self._watches.values() if watch.is_due]:
                if changes := await watch.look():
                    self._changed()
                    await self._account_for(watch, changes)
                self._giving.look_soon()

    async def _account_for(self, watch: Watch, changes: dict[Place, str]) -> None:
        trespasses = self._trespasses(changes)
        if len(changes) > limits.FILES_LEASED_BY_A_COMMAND:
            await self._report(watch, _a_few_for_each_holder(trespasses), lease=False)
            return
        free = [place for place in changes if not self._uplink.replica.leases.covering(place.file)]
        await self._report(watch, [*trespasses, *free], lease=True)
        for place in changes.keys() - trespasses.keys():
            self._giving.started_from(place, changes[place])

    async def _report(self, watch: Watch, places: list[Place], *, lease: bool) -> None:
        blobs = await watch.checkout.blobs_on_disk([place.path for place in places])
        own = await watch.not_brought_in(
            {path: blob for path, blob in blobs.items() if not self._left_by_a_neighbour(path, blob)}
        )
        if own and self._uplink.replica.may_lease:
            files = [place.file.text for place in places if place.path in own]
            self._outbox.post(ops.REPORT_EDITED, takes.ReportEdited(files, lease=lease))

    async def check_commit(self, tree: Path, staged: dict[str, str]) -> dict[str, str]:
        """Of the staged paths and their blobs, those that may not be committed, each with its holder."""
        places = (place for path in staged if (place := Place(tree, path)).is_leasable)
        holders = {place.path: holder for place, holder in self._trespasses(places).items()}
        if not holders:
            return {}
        watch = self._watch(tree)
        if watch.only_git_ran:
            # `git stash pop && git commit` gets here before the look that follows the command.
            await self.look()
            watch.expect(brings_in=True)
        async with self._looking:
            own = await watch.not_brought_in({path: staged[path] for path in holders})
        return {path: holders[path] for path in own}

    def _left_by_a_neighbour(self, path: str, blob: str) -> bool:
        """Whether another agent in this clone wrote it, and has since let go of it."""
        replica = self._uplink.replica
        left = replica.handovers.get(fold(path))
        return bool(
            left and left.blob == blob and left.agent != replica.me and replica.shares_tree(left.tree)
        )

    def _holds(self, place: Place) -> bool:
        replica = self._uplink.replica
        return bool(replica.leases.covering(place.file)) and not replica.leases.against(
            replica.me, place.file
        )

    def _trespasses(self, places: Iterable[Place]) -> dict[Place, str]:
        """Those that an agent in another clone holds, each with its name."""
        replica = self._uplink.replica
        return {
            place: clash.lease.holder
            for place in places
            for clash in verdicts.clashes(replica, [place.file])
            if not replica.shares_tree(replica.agents[clash.lease.holder].tree)
        }


def _a_few_for_each_holder(trespasses: dict[Place, str]) -> list[Place]:
    by_holder = defaultdict(list)
    for place, holder in trespasses.items():
        by_holder[holder].append(place)
    named = [place for theirs in by_holder.values() for place in theirs[:_NAMED_FOR_A_HOLDER]]
    return named[: limits.PATTERNS_IN_A_CLAIM]
