"""Merges pieces of open work with the base branch and with each other, in memory."""

import itertools
from collections import Counter
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, TypeVar

from agentroom_cli.changes import files
from agentroom_cli.git.snapshot import snapshot
from agentroom_cli.git.trial_merge import trial_merge
from agentroom_cli.link.hub.landed import has_landed
from agentroom_cli.runner.landing.context import Landing
from agentroom_hub.protocol import limits
from agentroom_hub.protocol.changes import Conflict

T = TypeVar("T")


@dataclass(frozen=True)
class OpenWork:
    # An agent's or a person's.
    name: str
    commit: str
    # For a worktree of this clone: where it is, and its uncommitted files with their stamps.
    tree: Path | None = None
    dirty: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class _Side:
    work: OpenWork
    # The files that it has changed since it left the base branch, and those that the base branch has.
    paths: set[str]
    base_paths: set[str]


class _Memo(Generic[T]):
    """Keeps a function's results for as long as each round asks for them again."""

    def __init__(self, function: Callable[..., Awaitable[T]]) -> None:
        self._function = function
        self._now: dict[Hashable, T] = {}
        self._before: dict[Hashable, T] = {}

    async def __call__(self, *key: Hashable) -> T:
        if key not in self._now:
            self._now[key] = self._before[key] if key in self._before else await self._function(*key)
        return self._now[key]

    def next_round(self) -> None:
        self._before, self._now = self._now, {}


class Comparer:
    def __init__(self, landing: Landing, on_new_paths: Callable[[list[str]], None]) -> None:
        self._landing = landing
        self._git = landing.git
        self._on_new_paths = on_new_paths
        self._changed = _Memo(self._read_changed)
        self._snapshot = _Memo(self._make_snapshot)
        self._merge = _Memo(self._try_merge)

    async def compare(self, tip: str, works: list[OpenWork]) -> list[Conflict]:
        """Only work that has a file in common is merged, and only such files are read from a worktree."""
        for memo in (self._changed, self._snapshot, self._merge):
            memo.next_round()
        sides = []
        for work in sorted(works, key=lambda each: each.name):
            ours, theirs = await self._changed(work.commit, tip)
            sides.append(_Side(work, {*ours, *work.dirty}, theirs))
        counts = Counter(path for side in sides for path in side.paths)
        shared = {path for path, count in counts.items() if count > 1}

        found: dict[tuple[str, str], list[str]] = {}
        for side in (each for each in sides if each.paths & each.base_paths):
            found[side.work.name, ""] = await self._merge(await self._commit_of(side, shared), tip)
        for one, other in itertools.combinations(sides, 2):
            if one.work.name != other.work.name and (
                common := set(map(files.shown, one.paths & other.paths))
            ):
                paths = await self._merge(
                    await self._commit_of(one, shared), await self._commit_of(other, shared)
                )
                # The rest are conflicts with commits of the base branch that only one of the two has.
                found[one.work.name, other.work.name] = [each for each in paths if each in common]
        return [
            Conflict(*names, tuple(each[: limits.PATTERN_CHARACTERS] for each in paths[: limits.FILES_NAMED]))
            for names, paths in found.items()
            if paths
        ][: limits.CONFLICTS]

    async def _read_changed(self, commit: str, tip: str) -> tuple[set[str], set[str]]:
        if not (fork := await self._git.text("merge-base", tip, commit, allowed=[1])):
            return set(), set()
        listing = ("diff-tree", "-r", "-z", "--name-only", "--no-renames", fork)
        is_open = fork != commit and not await has_landed(self._landing.machine.hub, commit)
        ours = await self._git.entries(*listing, commit) if is_open else []
        self._on_new_paths(ours)
        return set(ours), set(await self._git.entries(*listing, tip))

    async def _try_merge(self, one: str, other: str) -> list[str]:
        return (await trial_merge(self._git, one, other)).conflicts

    async def _commit_of(self, side: _Side, shared: set[str]) -> str:
        work = side.work
        stamps = tuple(each for each in work.dirty.items() if each[0] in shared or each[0] in side.base_paths)
        return await self._snapshot(work.tree, work.commit, stamps) if stamps else work.commit

    async def _make_snapshot(self, tree: Path, head: str, stamps: tuple[tuple[str, str], ...]) -> str:
        return await snapshot(self._git.at(tree), head, [path for path, _ in stamps])
