"""Keeps track of what has changed in each agent's worktree, within a small share of one core.

`git status` must look at every file, so in a large repository the worktrees take turns. Between scans, the
few files that someone is known to change are looked at in every worktree.
"""

import os
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from agentroom_cli import clock
from agentroom_cli.changes import uncommitted
from agentroom_cli.errors import CommandError
from agentroom_cli.git.clone import tree_id
from agentroom_cli.runner.agent.context import Machine
from agentroom_cli.runner.landing.conflicts.comparing import OpenWork
from agentroom_hub.protocol.records import Agent

_SHARE_OF_A_CORE = 0.025
# Seconds of processor time that can be saved up.
_MOST_SAVED = 1.0
# Seconds between scans, by whether the agent has acted since the last, has acted lately, or has not.
_ACTIVE, _QUIET, _PARKED = 2, 5, 60
_LATELY = 15 * 60
_WATCHED_FILES = 50


class Budget:
    def __init__(self) -> None:
        self._saved, self._at = _MOST_SAVED, clock.now()

    @property
    def fullness(self) -> float:
        """At most 1, and below 0 after a job that cost more than was saved."""
        now = clock.now()
        self._saved, self._at = min(self._saved + (now - self._at) * _SHARE_OF_A_CORE, _MOST_SAVED), now
        return self._saved / _MOST_SAVED

    @contextmanager
    def spending(self) -> Iterator[None]:
        began_at, used = clock.now(), sum(os.times()[:4])
        try:
            yield
        finally:
            # Other children may end meanwhile, and the time that has passed bounds what this job used.
            self._saved -= min(sum(os.times()[:4]) - used, clock.now() - began_at)


@dataclass
class _Scan:
    agent: Agent
    # None while its files say nothing of its own work.
    work: OpenWork | None = None
    # When it began, by our own clock and by that of the files.
    at: float = float("-inf")
    file_time: float = float("inf")


class WorktreeScans:
    def __init__(self, machine: Machine) -> None:
        self.budget = Budget()
        self._machine = machine
        self._scans: dict[Path, _Scan] = {}
        # The latest first.
        self._watched: list[str] = []

    def work(self) -> list[OpenWork]:
        return [each.work for each in self._scans.values() if each.work]

    def watch(self, paths: list[str]) -> None:
        """Someone changes these, so a write to one of them elsewhere may be a conflict."""
        inside = (
            each for each in paths[:_WATCHED_FILES] if {"", ".", "..", ".git"}.isdisjoint(each.split("/"))
        )
        self._watched = list(dict.fromkeys([*inside, *self._watched]))[:_WATCHED_FILES]

    async def update(self) -> None:
        self._find_worktrees()
        due = ((self._reserve(scan), scan.at, tree) for tree, scan in self._scans.items())
        for reserve, _, tree in sorted(each for each in due if each[0] < 1):
            if self.budget.fullness > reserve:
                with self.budget.spending():
                    await self._scan(tree, self._scans[tree])
        for tree, scan in self._scans.items():
            await self._add_watched_writes(tree, scan)

    async def _add_watched_writes(self, tree: Path, scan: _Scan) -> None:
        written = (path for path in self._watched if _is_written_since(f"{tree}/{path}", scan.file_time))
        stamps = {path: uncommitted.stamp(tree / path) for path in written}
        # A file that it is known to change matters again only if other work changes it too.
        others = {path for each in self.work() if each.tree != tree for path in stamps if path in each.dirty}
        if (work := scan.work) and any(
            path not in work.dirty or (path in others and stamp != work.dirty[path])
            for path, stamp in stamps.items()
        ):
            # A checkout or a merge writes files too, and those are no work of the agent's.
            with self.budget.spending():
                is_same_commit = await self._head(tree) == work.commit
            scan.work = replace(work, dirty=work.dirty | stamps) if is_same_commit else None

    async def _head(self, tree: Path) -> str:
        """Empty while the worktree is being made or removed, and in the middle of a merge."""
        git = self._machine.git.at(tree)
        with suppress(CommandError):
            return "" if await git.commit_of("MERGE_HEAD") else await git.commit_of("HEAD")
        return ""

    def _find_worktrees(self) -> None:
        clone = self._machine.clone
        agents = {agent.tree: agent for agent in self._machine.hub.replica.agents.values() if agent.tree}
        trees = (
            filter(None, map(clone.worktree_named, ["", *clone.checked_out_worktrees()])) if agents else ()
        )
        found = {tree: agents[id] for tree in trees if (id := tree_id(tree)) in agents}
        known = {tree: scan for tree, scan in self._scans.items() if scan.agent == found.get(tree)}
        self._scans = {tree: known.get(tree) or _Scan(agent) for tree, agent in found.items()}

    def _reserve(self, scan: _Scan) -> float:
        """How much of the budget a scan must leave for more urgent ones. All of it, if none is due."""
        now, acted_at = clock.now(), self._machine.acted_at.get(scan.agent.name, float("-inf"))
        if now - scan.at < _ACTIVE:
            return 1
        # A call is reported as it begins, and may write after the scan that it prompted.
        if acted_at > scan.at - _ACTIVE:
            return 0.1
        return 0.9 if now - scan.at > (_QUIET if now - acted_at < _LATELY else _PARKED) else 1

    async def _scan(self, tree: Path, scan: _Scan) -> None:
        # Threads make `git status` finish sooner, and use more processor time in all.
        git = self._machine.git.at(tree).setting("core.preloadIndex=false")
        before, scan.work = scan.work, None
        scan.at, scan.file_time = clock.now(), time.time()
        # It may be being made or removed.
        with suppress(CommandError):
            own, rest = await uncommitted.split(git)
            dirty = {
                path: uncommitted.stamp(tree / path) for path in (own if scan.agent.runner else own + rest)
            }
            self.watch([path for path in dirty if not (before and path in before.dirty)])
            if head := await self._head(tree):
                scan.work = OpenWork(scan.agent.name, head, tree, dirty)


def _is_written_since(file: str, then: float) -> bool:
    with suppress(OSError, ValueError):
        found = os.lstat(file)
        return then < found.st_mtime <= time.time() and not stat.S_ISDIR(found.st_mode)
    return False
