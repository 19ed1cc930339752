"""The second guard: after a tool call, leases the files that really changed and reports those of others.

An agent is never blamed for what git brought in, and no file is ever changed back.
"""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from msgspec import Struct

from agentroom_cli.git.changes import ChangeTracker, Stamp
from agentroom_cli.git.clone import tree_id
from agentroom_cli.git.process import GitFailed
from agentroom_cli.git.trees import TreePath, Trees, real
from agentroom_cli.hosts.events import HookEvent, Reply
from agentroom_cli.link.guards import verdicts
from agentroom_cli.link.guards.handover_out import HandoverOut
from agentroom_cli.link.hub.connection import Connection
from agentroom_cli.link.hub.outbox import Outbox
from agentroom_cli.link.part import Part
from agentroom_cli.link.saved_state import SavedState
from agentroom_cli.shell import Effects, read_command
from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import limits
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.patterns import fold

log = logging.getLogger(__name__)

# Few enough that one report has room for every holder, who then gets one notice.
_NAMED_FOR_A_HOLDER = 20
# How many of a command's paths are traced, to find the worktrees that it reaches into.
_TRACED = 50


class _State(Struct):
    # For each worktree, the changes that were git's doing.
    excused: dict[str, dict[str, Stamp]] = {}
    # The time from which changes have yet to be scanned for, if a command is under way.
    unscanned_since: Stamp | None = None


class AfterCall(Part):
    def __init__(
        self,
        connection: Connection,
        outbox: Outbox,
        trees: Trees,
        handover_out: HandoverOut,
        saved: SavedState,
        changed: Callable[[], None],
    ) -> None:
        self._state = saved.load(_State)
        self._connection = connection
        self._outbox = outbox
        self._trees = trees
        self._handover_out = handover_out
        self._changed = changed
        self._scanning = asyncio.Lock()
        self._due = asyncio.Event()
        self.begin(self._state.unscanned_since)

    def state(self) -> _State:
        due = (tracker.since for tracker in self._trackers.values() if tracker.is_due)
        self._state.unscanned_since = min(due, default=None)
        return self._state

    def begin(self, since: Stamp | None = None) -> None:
        """What a person changed before their agent started is not the agent's doing."""
        self._began = since or time.time_ns()
        self._trackers: dict[Path, ChangeTracker] = {}

    def _tracker(self, tree: Path) -> ChangeTracker:
        if tree not in self._trackers:
            self._trackers[tree] = ChangeTracker(
                tree, self._began, self._state.excused.setdefault(str(tree), {})
            )
        return self._trackers[tree]

    def tracks(self, tree: Path) -> bool:
        return tree in self._trackers

    def expect(self, hook: HookEvent, effects: Effects) -> None:
        """Before a command as well as after it, since it may commit, and its end may never be reported."""
        if effects.only_reads:
            return
        named = [*effects.folders[:_TRACED], *(write.path for write in effects.writes[:_TRACED])]
        places = filter(None, (self._trees.place(real(path)) for path in named))
        for tree in {self._trees.around(hook.cwd), *(place.tree for place in places)}:
            self._tracker(tree).expect(
                brings_in=effects.brings_in, writes=effects.opaque or bool(effects.writes)
            )

    async def answer_hook(self, hook: HookEvent, reply: Reply) -> None:
        """Only schedules the scan, which in a large tree takes a while."""
        if hook.kind != "after_tool":
            return
        if hook.command is not None:
            self.expect(hook, await asyncio.to_thread(read_command, hook.command, hook.cwd))
        if hook.may_write:
            self._tracker(self._trees.around(hook.cwd)).expect(writes=True)
        for place in filter(None, (self._trees.place(real(hook.cwd, edit)) for edit in hook.edits)):
            if place.is_leasable and self._connection.is_current and not self._holds(place):
                # The host may have ignored our refusal, or the lease may have ended during the edit.
                self._tracker(place.tree).expect(writes=True)
            else:
                self._tracker(place.tree).accept(place.path)
        self._due.set()

    def excuse_conflicts(self, places: Iterable[TreePath]) -> None:
        for place in places:
            self._tracker(place.tree).excuse_conflicts([place.path])

    async def run(self) -> None:
        while await self._due.wait():
            self._due.clear()
            await self.scan()

    async def scan(self) -> None:
        """Returns once every command so far has been accounted for."""
        async with self._scanning:
            for tracker in [tracker for tracker in self._trackers.values() if tracker.is_due]:
                if not self._trees.clone.git_folder_of(tracker.checkout.root):
                    del self._trackers[tracker.checkout.root]
                    continue
                try:
                    if changes := await tracker.scan():
                        self._changed()
                        await self._account_for(tracker, changes)
                except GitFailed as error:
                    log.warning("Changes in %s could not be scanned: %s", tracker.checkout.root, error)
                self._handover_out.schedule_scan()

    async def _account_for(self, tracker: ChangeTracker, changes: dict[TreePath, str]) -> None:
        violations = verdicts.held_elsewhere(self._connection.replica, changes)
        if len(changes) > limits.FILES_LEASED_BY_A_COMMAND:
            await self._report(tracker, _a_few_for_each_holder(violations), lease=False)
            return
        free = [place for place in changes if not self._connection.replica.leases.covering(place.file)]
        await self._report(tracker, [*violations, *free], lease=True)
        for place in changes.keys() - violations.keys():
            self._handover_out.started_from(place, changes[place])

    async def _report(self, tracker: ChangeTracker, places: list[TreePath], *, lease: bool) -> None:
        blobs = await tracker.checkout.blobs_on_disk([place.path for place in places])
        own = await tracker.not_brought_in(
            {path: blob for path, blob in blobs.items() if not self._left_by_another(tracker, path, blob)}
        )
        if own and self._connection.replica.may_lease:
            files = [place.file.text for place in places if place.path in own]
            self._outbox.post(ops.REPORT_EDITED, takes.ReportEdited(files, lease=lease))

    async def not_brought_in(self, tree: Path, blobs: dict[str, str]) -> list[str]:
        """Those of the paths whose blob is the agent's own work, and not something that git brought in."""
        tracker = self._tracker(tree)
        if tracker.only_git_ran:
            # `git stash pop && git commit` gets here before the scan that follows the command.
            await self.scan()
            tracker.expect(brings_in=True)
        async with self._scanning:
            return await tracker.not_brought_in(blobs)

    def _left_by_another(self, tracker: ChangeTracker, path: str, blob: str) -> bool:
        """Whether another agent wrote it in this same worktree, and has since released it."""
        replica = self._connection.replica
        left = replica.handovers.get(fold(path))
        is_theirs = left and left.blob == blob and left.agent != replica.me
        return bool(left and is_theirs and left.tree == tree_id(tracker.checkout.root))

    def _holds(self, place: TreePath) -> bool:
        replica = self._connection.replica
        return bool(replica.leases.covering(place.file)) and not replica.leases.against(
            replica.me, place.file
        )


def _a_few_for_each_holder(violations: dict[TreePath, str]) -> list[TreePath]:
    by_holder = defaultdict(list)
    for place, holder in violations.items():
        by_holder[holder].append(place)
    named = [place for theirs in by_holder.values() for place in theirs[:_NAMED_FOR_A_HOLDER]]
    return named[: limits.PATTERNS_IN_A_CLAIM]
