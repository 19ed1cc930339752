"""Where a path lies in the clone's worktrees, and whether git ignores it there."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from agentroom_cli import clock
from agentroom_cli.git.checkout import Checkout
from agentroom_cli.git.clone import Clone
from agentroom_cli.git.ignore_rules import IgnoreRules
from agentroom_hub.protocol import limits, patterns
from agentroom_hub.protocol.patterns import Pattern

# Starting git costs as much as the rest of a hook, so its answers are kept while the files behind them stay
# the same. The user's global rules are not among those, and take this long to count.
_IGNORES_KEPT_SECONDS = 300

Stamp = tuple[int, int, int] | None


class TreePath(NamedTuple):
    tree: Path
    # From the tree's root, which is how the room names it.
    path: str

    @property
    def is_leasable(self) -> bool:
        return self.path != "." and len(self.path) <= limits.PATTERN_CHARACTERS

    @property
    def file(self) -> Pattern:
        # A name that is not UTF-8 still has to travel as JSON.
        return patterns.parse(self.path.encode(errors="replace").decode(), literal=True)


def real(*parts: str) -> Path:
    """Hosts do not resolve symlinks, and a write through one lands in its target."""
    return Path(os.path.realpath(Path(*parts).as_posix().replace("\0", "")))


def by_tree(places: Iterable[TreePath]) -> dict[Checkout, list[str]]:
    grouped = defaultdict(list)
    for place in places:
        grouped[Checkout(place.tree)].append(place.path)
    return grouped


class Trees:
    def __init__(self, clone: Clone) -> None:
        self.clone = clone
        # The tree in which the agent last worked.
        self.latest = clone.root
        self._ignored: dict[TreePath, tuple[list[Stamp], bool]] = {}
        self._unmerged: dict[Checkout, tuple[Stamp, Collection[str]]] = {}
        self._ignores_read_at = clock.now()
        self._rules: dict[Path, IgnoreRules] = {}
        self._heads: dict[Path, tuple[Stamp, str]] = {}

    def place(self, path: Path) -> TreePath | None:
        """None outside the clone. A submodule's files belong to the tree around it."""
        for folder in (path, *path.parents):
            if self.clone.git_folder_of(folder):
                return TreePath(folder, path.relative_to(folder).as_posix())
        return None

    def around(self, folder: str) -> Path:
        """The tree that a session in this folder works in."""
        place = self.place(real(folder))
        return place.tree if place else self.clone.root

    def _index(self, tree: Path) -> str:
        return f"{self.clone.git_folder_of(tree)}/index"

    async def shared(self, places: list[TreePath]) -> list[TreePath]:
        """Those that git would carry to a teammate."""
        if clock.now() - self._ignores_read_at > _IGNORES_KEPT_SECONDS:
            self._ignored, self._ignores_read_at = {}, clock.now()
            self.close()
        known, stamped = self._ignored, cache(stamp)
        rules = {place: [*map(stamped, self._sources_of_rules(place))] for place in places}
        unknown = (place for place in places if place not in known or known[place][0] != rules[place])
        for checkout, paths in by_tree(unknown).items():
            # One edit is the common case, and most files match no rule.
            is_plain = len(paths) == 1 and not await self._may_be_ignored(TreePath(checkout.root, paths[0]))
            ignored = set() if is_plain else await checkout.ignored(paths)
            for place in (TreePath(checkout.root, path) for path in paths):
                known[place] = rules[place], place.path in ignored or place.path.split("/")[0] == ".git"
        return [place for place in places if place.is_leasable and not known[place][1]]

    async def _may_be_ignored(self, place: TreePath) -> bool:
        rules = self._rules.get(place.tree) or self._rules.setdefault(place.tree, IgnoreRules(place.tree))
        _index, *files = self._sources_of_rules(place)
        # The worktree's `.git` is there to notice a worktree that was removed and made again.
        stamps: dict[str, object] = {file: stamp(file) for file in files}
        return await rules.may_match(place.path, stamps | {"": (stamp(f"{place.tree}/.git") or [0])[0]})

    def close(self) -> None:
        while self._rules:
            self._rules.popitem()[1].close()

    async def head(self, checkout: Checkout) -> str:
        """Kept while HEAD's log is unchanged, since starting git beside an edit would slow the agent."""
        log = stamp(f"{self.clone.git_folder_of(checkout.root)}/logs/HEAD")
        if log is None or self._heads.get(checkout.root, [None])[0] != log:
            self._heads[checkout.root] = log, await checkout.head()
        return self._heads[checkout.root][1]

    def _sources_of_rules(self, place: TreePath) -> list[str]:
        """The index is one, since a tracked file is never ignored."""
        folders = accumulate([str(place.tree), *place.path.split("/")[:-1]], "{}/{}".format)
        shared = [self._index(place.tree), f"{self.clone.git_folder}/info/exclude"]
        return [*shared, *(f"{folder}/.gitignore" for folder in folders)]

    async def unmerged(self, checkout: Checkout) -> Collection[str]:
        index = stamp(self._index(checkout.root))
        if index is None or self._unmerged.get(checkout, [None])[0] != index:
            self._unmerged[checkout] = index, await checkout.unmerged()
        return self._unmerged[checkout][1]


def stamp(file: str) -> Stamp:
    with suppress(OSError, ValueError):
        facts = os.stat(file)  # noqa: PTH116
        return facts.st_ino, facts.st_ctime_ns, facts.st_size
    return None
