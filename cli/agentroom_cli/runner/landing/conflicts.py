"""Finds open work that will not merge with the base branch or with other work. It touches no worktree."""

import asyncio
import itertools
import os
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from agentroom_cli import clock
from agentroom_cli.changes import files, pins
from agentroom_cli.errors import CommandError
from agentroom_cli.git import trial_merge
from agentroom_cli.git.base import Base
from agentroom_cli.git.scratch_index import scratch_index
from agentroom_cli.link.hub.landed import has_landed
from agentroom_cli.runner.landing.context import Landing, sentence
from agentroom_cli.runner.landing.worktree_scans import Scan, WorktreeScans
from agentroom_hub.protocol import limits
from agentroom_hub.protocol.changes import Conflict
from agentroom_hub.protocol.records import Activity

_TICK_SECONDS = 1
# How many files are looked at in every worktree at each tick, to notice a write early.
_FILES_OF_INTEREST = 100


@dataclass(frozen=True)
class _Since:
    """The files that a commit, and those that the base branch, have changed since they parted."""

    ours: frozenset[str]
    theirs: frozenset[str]


@dataclass
class _Work:
    name: str
    commit: str
    paths: set[str]
    base_paths: frozenset[str]
    scan: Scan | None


class ConflictWatch:
    def __init__(self, landing: Landing) -> None:
        self._landing = landing
        self._git = landing.git
        self._scans = WorktreeScans(landing.machine)
        self._can_look = False
        # The commits of other machines' work, with whose they are.
        self._elsewhere: dict[str, str] = {}
        self._branches: dict[str, str] = {}
        self._unfetchable: set[str] = set()
        # The latest last.
        self._of_interest: dict[str, None] = {}
        self._compared: object = None
        self._sent: tuple[list[Conflict], str] | None = None
        # What git has worked out, by what it was worked out from. Each holds only what is still in use.
        self._since: dict[tuple[str, str], _Since] = {}
        self._snapshots: dict[object, str] = {}
        self._merges: dict[tuple[str, str], list[str]] = {}

    def forget_what_was_sent(self) -> None:
        self._sent = self._compared = None

    def note_calls(self, calls: list[Activity]) -> None:
        for call in calls:
            self._landing.machine.acted_at[call.agent] = clock.now()
            # An edit's detail is the path of its file.
            self._take_interest([call.detail] if call.detail and " " not in call.detail else [])

    def _take_interest(self, paths: list[str]) -> None:
        latest = dict.fromkeys(reversed([*self._of_interest, *paths]))
        self._of_interest = dict.fromkeys(reversed(list(latest)[:_FILES_OF_INTEREST]))

    async def fetch_branches(self) -> None:
        """Those that agents on other machines have pushed, and not submitted yet."""
        landing, found = self._landing, {}
        known = {each.agent for each in self._scans.scans.values()} | {
            each.author for each in landing.work.changes
        }
        for each in landing.work.branches if landing.base.remote else []:
            if each.agent not in known and each.branch != landing.base.branch:
                # It may not be pushed at all.
                with suppress(CommandError):
                    await asyncio.to_thread(Base.named, landing.base.root, each.branch)
                    found[await pins.fetch_branch(self._git, landing.base.remote, each.branch)] = each.agent
        self._branches, self._unfetchable = found, set()

    async def look(self) -> None:
        await asyncio.sleep(_TICK_SECONDS)
        if not self._landing.tip:
            return
        try:
            if not self._can_look:
                await trial_merge.check_version(self._git)
                self._can_look = True
            await self._look()
        except CommandError as error:
            self._tell([], sentence(error))
            self._compared = None
            await asyncio.sleep(30 * _TICK_SECONDS)

    async def _look(self) -> None:
        before = {path for scan in self._scans.scans.values() for path in scan.dirty}
        await self._scans.update(self._of_interest)
        scans = [each for each in self._scans.scans.values() if each.head]
        self._take_interest([path for scan in scans for path in scan.dirty if path not in before])
        await self._fetch_changes()
        state = self._landing.tip, self._elsewhere, [(each.agent, each.head, each.dirty) for each in scans]
        if state != self._compared:
            self._tell(await self._compare(state[0], await self._open_work(state[0], scans)), "")
            self._compared = state

    def _tell(self, found: list[Conflict], blind: str) -> None:
        if (found, blind) != self._sent:
            self._sent = found, blind
            self._landing.tell_conflicts(found, blind)

    async def _fetch_changes(self) -> None:
        landing, found = self._landing, dict(self._branches)
        for change in landing.work.changes:
            if landing.can_fetch(change) and change.commit not in self._unfetchable:
                try:
                    if change.commit not in self._elsewhere:
                        await landing.fetch_change(change)
                    found[change.commit] = change.author
                except CommandError:
                    self._unfetchable.add(change.commit)
        self._elsewhere = found

    async def _open_work(self, tip: str, scans: list[Scan]) -> list[_Work]:
        here = {each.head for each in scans}
        sources: list[tuple[str, str, Scan | None]] = [(each.agent, each.head, each) for each in scans]
        sources += ((name, commit, None) for commit, name in self._elsewhere.items() if commit not in here)
        keys = {(commit, tip) for _, commit, _ in sources}
        self._since = {key: self._since.get(key) or await self._changed_since(*key) for key in keys}
        found = [
            _Work(name, commit, {*since.ours, *(scan.dirty if scan else ())}, since.theirs, scan)
            for name, commit, scan in sources
            for since in [self._since[commit, tip]]
        ]
        return sorted((each for each in found if each.paths), key=lambda each: each.name)

    async def _changed_since(self, commit: str, tip: str) -> _Since:
        if not (fork := await self._git.text("merge-base", tip, commit, allowed=[1])):
            return _Since(frozenset(), frozenset())
        listing = ("diff-tree", "-r", "-z", "--name-only", "--no-renames", fork)
        is_open = fork != commit and not await has_landed(self._landing.machine.hub, commit)
        ours = await self._git.entries(*listing, commit) if is_open else []
        self._take_interest(ours)
        return _Since(frozenset(ours), frozenset(await self._git.entries(*listing, tip)))

    async def _compare(self, tip: str, works: list[_Work]) -> list[Conflict]:
        """Only work that has a file in common is merged, and only such files are read from a worktree."""
        counts = Counter(path for each in works for path in each.paths)
        pairs: list[tuple[_Work, _Work | None, set[str]]] = [
            (each, None, each.paths & each.base_paths) for each in works
        ]
        pairs += ((a, b, a.paths & b.paths) for a, b in itertools.combinations(works, 2) if a.name != b.name)
        snapshots: dict[object, str] = {}
        merges: dict[tuple[str, str], list[str]] = {}

        async def commit_for(work: _Work) -> str:
            dirty = work.scan.dirty.items() if work.scan else ()
            shared = tuple(
                (path, stamp) for path, stamp in dirty if counts[path] > 1 or path in work.base_paths
            )
            if not (work.scan and shared):
                return work.commit
            key = work.scan.tree, work.commit, shared
            snapshots[key] = (
                snapshots.get(key)
                or self._snapshots.get(key)
                or await self._snapshot(work.scan, [path for path, _ in shared])
            )
            return snapshots[key]

        found: dict[tuple[str, str], Conflict] = {}
        for one, other, common in (each for each in pairs if each[2]):
            key = await commit_for(one), await commit_for(other) if other else tip
            merges[key] = (
                self._merges[key]
                if key in self._merges
                else (await trial_merge.trial_merge(self._git, *key)).conflicts
            )
            # The rest are conflicts with commits of the base branch that only one of the two has.
            named = set(map(files.shown, common))
            if paths := [
                each[: limits.PATTERN_CHARACTERS] for each in merges[key] if other is None or each in named
            ]:
                sides = one.name, other.name if other else ""
                found[sides] = Conflict(*sides, tuple(paths[: limits.FILES_NAMED]))
        self._snapshots, self._merges = snapshots, merges
        return list(found.values())[: limits.CONFLICTS]

    async def _snapshot(self, scan: Scan, paths: list[str]) -> str:
        """A commit that no ref has: the worktree's last, with these files as they stand."""
        git = await self._git.at(scan.tree).with_identity()
        with scratch_index(scan.tree) as index:
            git = git.given(GIT_INDEX_FILE=str(index)).setting("core.splitIndex=false")
            await git.run("read-tree", "--reset", scan.head)
            listed = b"".join(os.fsencode(path) + b"\0" for path in paths)
            await git.run("update-index", "--add", "--remove", "--replace", "-z", "--stdin", input=listed)
            tree = await git.text("write-tree")
        return await git.text(
            "commit-tree", "--no-gpg-sign", tree, "-p", scan.head, "-m", "Work as it stands"
        )
