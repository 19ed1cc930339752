"""What has changed in a worktree since it was last looked at, and whether git made it so."""

import asyncio
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from agentroom_cli.git.checkout import Checkout
from agentroom_cli.git.process import GitFailed
from agentroom_cli.git.trees import TreePath

# A file's change time, in nanoseconds, which no program can set back.
Stamp = int
_DELETED: Stamp = -1
# Excuses a path however it changes, for as long as it differs from HEAD.
_ANY: Stamp = 0
# File systems stamp by a clock that lags ours by a tick.
_TICK = 20_000_000


class ChangeTracker:
    """It needs no listing of the tree from before a command, so nothing is done on a hook's path."""

    def __init__(self, root: Path, since: Stamp, excused: dict[str, Stamp]) -> None:
        self.checkout = Checkout(root)
        # The paths that differ from HEAD by git's doing, with the stamps that it left.
        self._excused = excused
        # When the tree was last looked at, and the stamps that its changed files then had.
        self.since = since
        self._stamps: dict[str, Stamp] = {}
        # What has run since.
        self.is_due = self._git_brought_in = self._something_wrote = False

    @property
    def only_git_ran(self) -> bool:
        return self._git_brought_in and not self._something_wrote

    def expect(self, *, brings_in: bool = False, writes: bool = False) -> None:
        self.is_due = True
        self._git_brought_in |= brings_in
        self._something_wrote |= writes

    def accept(self, path: str) -> None:
        """The file's present state is accounted for."""
        self._stamps[path] = _stamp(self.checkout.root / path)

    def excuse_conflicts(self, paths: Iterable[str]) -> None:
        self._excused |= dict.fromkeys(paths, _ANY)

    async def scan(self) -> dict[TreePath, str]:
        """The files that something other than git has changed, each with the commit that it started from."""
        checkout, only_git_ran = self.checkout, self.only_git_ran
        brought_in, wrote = self._git_brought_in, self._something_wrote
        self.is_due = self._git_brought_in = self._something_wrote = False
        since, self.since = self.since, time.time_ns()
        try:
            dirty = await checkout.dirty()
            # One command can write a file and commit it.
            committed = await checkout.committed_since(since // 10**9)
            starts = dict.fromkeys(dirty, await checkout.head()) | committed
            self.excuse_conflicts(await checkout.unmerged())
        except GitFailed:
            # The next scan covers this one's time too.
            self.since = since
            self.expect(brings_in=brought_in, writes=wrote)
            raise
        self._stamps, changed = await asyncio.to_thread(
            _compare, checkout.root, sorted(starts), dict(self._stamps), since
        )
        if only_git_ran:
            self._credit_to_git(changed)
        own = [] if only_git_ran else [path for path in changed if not self._is_excused(path)]
        for path in self._excused.keys() - dirty:
            del self._excused[path]
        return {place: starts[path] for path in own if (place := TreePath(checkout.root, path)).is_leasable}

    def _credit_to_git(self, paths: list[str]) -> None:
        for path in paths:
            if self._stamps[path] > self.since:
                # The next command wrote it while we were looking, so it is the next look's to find.
                del self._stamps[path]
            elif self._excused.get(path) != _ANY:
                self._excused[path] = self._stamps[path]

    def _is_excused(self, path: str) -> bool:
        return path in self._excused and self._excused[path] in (_ANY, _stamp(self.checkout.root / path))

    async def not_brought_in(self, blobs: dict[str, str]) -> list[str]:
        """A person's git commands pass no hook, so this also checks whether git has that content."""
        if not (paths := [path for path in blobs if not self._is_excused(path)]):
            return []
        merging = await self.checkout.being_merged()
        elsewhere = await self.checkout.versions_elsewhere(paths)
        return [path for path in paths if path not in merging and (path, blobs[path]) not in elsewhere]


def _stamp(path: Path) -> Stamp:
    with suppress(OSError):
        return path.lstat().st_ctime_ns
    return _DELETED


def _compare(
    root: Path, paths: list[str], before: dict[str, Stamp], since: Stamp
) -> tuple[dict[str, Stamp], list[str]]:
    """The files' stamps, and the files that have changed."""
    stamps = {path: _stamp(root / path) for path in paths}

    def has_changed(path: str) -> bool:
        if path in before:
            return stamps[path] != before[path]
        # A deletion shows in the stamp of the nearest folder that is left.
        around = (_stamp(each) for each in (root / path, *(root / path).parents))
        return next(stamp for stamp in around if stamp != _DELETED) >= since - _TICK

    return stamps, list(filter(has_changed, paths))
