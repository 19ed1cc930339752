"""Which files a tool call would change."""

import asyncio
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from agentroom_cli.git.checkout import Checkout
from agentroom_cli.git.clone import Clone
from agentroom_cli.git.trees import TreePath, Trees, by_tree, real
from agentroom_cli.home import FOLDER
from agentroom_cli.hosts.registry import HOSTS
from agentroom_cli.install.target import Target
from agentroom_cli.shell import Write
from agentroom_hub.protocol import limits
from agentroom_hub.protocol.patterns import fold
from agentroom_hub.protocol.records import Lease

# Each with its host, where it is ours only in a clone that has joined with that one.
_OURS = {FOLDER: None, ".git/agentroom": None} | {
    file: None if host.is_usual else host for host in HOSTS.values() for file in host.settings_files
}
# A command that removes more files than this leases none, so only those that others hold need a verdict.
_JUDGED = limits.FILES_LEASED_BY_A_COMMAND + 1


class WriteTargets(NamedTuple):
    written: list[TreePath]
    # Files and whole folders.
    removed: list[TreePath]


def touch_our_files(trees: Trees, writes: list[Write]) -> bool:
    def is_ours(write: Write) -> bool:
        path, git_folder = _landing(write), trees.clone.git_folder
        if git_folder in path.parents:
            return any("agentroom" in name for name in path.relative_to(git_folder).parts[:3])
        place = trees.place(path)
        return path.is_relative_to(Path.home().resolve() / FOLDER) or bool(
            place and _is_ours(trees.clone, place, write)
        )

    return any(map(is_ours, writes))


def find_targets(trees: Trees, writes: list[Write]) -> WriteTargets:
    written, removed = [], []
    for write in writes:
        path = _landing(write)
        place = trees.place(path)
        if place and write.removes:
            removed.append(place)
        # What a copy puts into a folder is left to the scan that follows the command.
        elif place and place.is_leasable and not _is_folder(path):
            written.append(place)
    return WriteTargets(written, removed)


async def tracked_files(removed: list[TreePath], others_leases: list[Lease]) -> list[TreePath]:
    """Deleting a file that HEAD lacks only restores the worktree to HEAD, which anyone may do."""
    found: list[TreePath] = []
    for checkout, paths in by_tree(removed).items():
        files = list(await checkout.blobs_at("HEAD", {*paths, *_as_on_disk(checkout, paths)}))
        if len(files) > _JUDGED:
            files[_JUDGED:] = await asyncio.to_thread(held_among, checkout.root, files, others_leases)
        found += (place for file in files if (place := TreePath(checkout.root, file)).is_leasable)
    return found


def held_among(tree: Path, files: list[str], leases: list[Lease]) -> list[str]:
    """The first few of any number of files that these leases cover. Plain string tests rule most out."""
    by_name = {fold(file): file for file in files}

    def covered(lease: Lease) -> Iterator[str]:
        stem = lease.shape.stem
        if lease.literal:
            candidates = [by_name[name]] if (name := fold(lease.pattern)) in by_name else []
        else:
            # A pattern without wildcards may name a folder, whose files end in any way.
            ends = (re.split(r"[*?]", "/".join(each)) for each in lease.shape.alternatives)
            tails = tuple(parts[-1].rpartition("/")[2] if parts[1:] else "" for parts in ends)
            candidates = [
                file for name, file in by_name.items() if name.endswith(tails) and f"{name}/".startswith(stem)
            ]
        places = (TreePath(tree, file) for file in candidates)
        return (place.path for place in places if place.is_leasable and lease.covers(place.file))

    return list(islice((file for lease in leases for file in covered(lease)), _JUDGED))


def _as_on_disk(checkout: Checkout, paths: list[str]) -> Iterator[str]:
    """macOS removes `README.md` for `rm readme.md`, but git knows a file by one spelling only."""
    listings: dict[Path, list[str]] = {}
    for path in paths:
        folder = checkout.root
        for name in path.split("/"):
            if folder not in listings:
                listings[folder] = []
                with suppress(OSError):
                    listings[folder] = os.listdir(folder)  # noqa: PTH208
            names = listings[folder]
            folder /= name if name in names else next((n for n in names if fold(n) == fold(name)), name)
        yield folder.relative_to(checkout.root).as_posix()


def _landing(write: Write) -> Path:
    """Removing a symlink leaves its target alone."""
    path = Path(write.path)
    return real(str(path.parent)) / path.name if write.removes and path.name != ".." else real(write.path)


def _is_folder(path: Path) -> bool:
    with suppress(OSError):
        return path.is_dir()
    return False


def _is_ours(clone: Clone, place: TreePath, write: Write) -> bool:
    path = f"{fold(place.path)}/"

    def reaches(ours: str) -> bool:
        takes_it_along = write.removes and ours.startswith(path) and (place.tree / ours).exists()
        return takes_it_along or path.startswith(f"{ours}/")

    hosts = (host for ours, host in _OURS.items() if reaches(ours))
    return any(host is None or Target(clone, host).has_hook_launcher for host in hosts)
