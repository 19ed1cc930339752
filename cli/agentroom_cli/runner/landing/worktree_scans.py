"""Keeps track of what has changed in each agent's worktree, within a small share of one core.

`git status` must look at every file, so in a large repository the worktrees take turns. One in which a file
of interest has been written goes first, and one whose agent has been active comes next.
"""

import os
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from agentroom_cli import clock
from agentroom_cli.changes import uncommitted
from agentroom_cli.errors import CommandError
from agentroom_cli.git.clone import tree_id
from agentroom_cli.runner.agent.context import Machine

_SHARE_OF_A_CORE = 0.03
# Seconds of processor time that can be saved up. Half is kept for worktrees that are known to have changed.
_SAVINGS = 2.0
# Seconds between scans, by whether the agent has acted since the last, has a session, or has none.
_ACTIVE, _QUIET, _PARKED = 2, 5, 60
_QUIET_FOR = 15 * 60


@dataclass
class Scan:
    agent: str
    tree: Path
    head: str = ""
    # Each uncommitted file of the agent's, with its stamp.
    dirty: dict[str, str] = field(default_factory=dict)
    # When it began, by our own clock and by that of the files.
    at: float = float("-inf")
    file_time: float = 0


class WorktreeScans:
    def __init__(self, machine: Machine) -> None:
        self.scans: dict[Path, Scan] = {}
        self._machine = machine
        self._savings, self._saved_at = _SAVINGS, clock.now()

    async def update(self, of_interest: Collection[str]) -> None:
        self._find_worktrees()
        now = clock.now()
        self._savings = min(self._savings + (now - self._saved_at) * _SHARE_OF_A_CORE, _SAVINGS)
        self._saved_at = now
        ranked = [
            (rank, each)
            for each in self.scans.values()
            if (rank := self._rank(each, of_interest)) is not None
        ]
        for rank, scan in sorted(ranked, key=lambda each: (each[0], each[1].at)):
            if self._savings > (0, _SAVINGS / 4, _SAVINGS / 2)[rank]:
                await self._scan(scan)

    def _find_worktrees(self) -> None:
        clone, agents = self._machine.clone, self._machine.hub.replica.agents.values()
        names = {agent.tree: agent.name for agent in agents if agent.tree}
        trees = filter(None, map(clone.worktree_named, ["", *clone.checked_out_worktrees()])) if names else ()
        found = {tree: names[id] for tree in trees if (id := tree_id(tree)) in names}
        self.scans = {tree: self.scans.get(tree) or Scan(agent, tree) for tree, agent in found.items()}
        for tree, agent in found.items():
            self.scans[tree].agent = agent

    def _rank(self, scan: Scan, of_interest: Collection[str]) -> int | None:
        """The lowest goes first. None if it is not due."""
        now, acted_at = clock.now(), self._machine.acted_at.get(scan.agent, float("-inf"))
        if now - scan.at < _ACTIVE:
            return None
        if scan.head and any(_written_since(f"{scan.tree}/{path}", scan.file_time) for path in of_interest):
            return 0
        # A call is reported as it begins, and may write after the scan that it prompted.
        if acted_at > scan.at - _ACTIVE:
            return 1
        return 2 if now - scan.at > (_QUIET if now - acted_at < _QUIET_FOR else _PARKED) else None

    async def _scan(self, scan: Scan) -> None:
        # Threads make `git status` finish sooner, and use more processor time in all.
        git = self._machine.git.at(scan.tree).setting("core.preloadIndex=false")
        scan.at, scan.file_time, used = clock.now(), time.time(), _processor_seconds()
        try:
            is_hired = bool(self._machine.hub.replica.agents[scan.agent].runner)
            work, rest = await uncommitted.split(git)
            scan.dirty = {
                path: uncommitted.stamp(scan.tree / path) for path in (work if is_hired else work + rest)
            }
            # In the middle of a merge, its files are neither its own work nor the other side's.
            scan.head = "" if await git.commit_of("MERGE_HEAD") else await git.commit_of("HEAD")
        except (CommandError, KeyError):
            # It is being made or removed.
            scan.head = ""
        # Other children may have ended meanwhile, and the time that passed bounds what this one used.
        self._savings -= min(_processor_seconds() - used, clock.now() - scan.at)


def _processor_seconds() -> float:
    return sum(os.times()[:4])


def _written_since(file: str, then: float) -> bool:
    with suppress(OSError, ValueError):
        return then < os.lstat(file).st_mtime <= time.time()
    return False
