"""Moves lists of files from a commit or a folder into memory, and from there into a new folder."""

import os
import stat
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from agentroom_cli.errors import CommandError
from agentroom_cli.git.process import git
from agentroom_market.client import parcels
from agentroom_market.client.parcels import EXECUTABLE, LINK, PLAIN, File

_SUBMODULE = "160000"


class Entry(NamedTuple):
    mode: str
    blob: str
    size: int


def listed_in(folder: Path, tree: str, *named: str) -> dict[str, Entry]:
    """By the path from the repository's root. A submodule has no files here, and is left out."""
    found = {}
    for line in git(folder, "ls-tree", "-r", "-z", "-l", "--full-name", tree, "--", *named).stdout.split(
        b"\0"
    )[:-1]:
        facts, _, path = line.partition(b"\t")
        mode, _, blob, size = facts.decode().split()
        if mode != _SUBMODULE:
            found[os.fsdecode(path)] = Entry(mode, blob, int(size))
    return found


def read_blobs(folder: Path, entries: Mapping[str, Entry]) -> dict[str, File]:
    """As they are stored. No filter runs, since a delivery could choose one."""
    wanted = "".join(f"{each.blob}\n" for each in entries.values()).encode()
    data, at, files = git(folder, "cat-file", "--batch", input=wanted).stdout, 0, {}
    for path, entry in entries.items():
        start = data.index(b"\n", at) + 1
        if data[at:start].endswith(b"missing\n"):
            raise CommandError(f"This clone lacks the content of {path}.", "Fetch it, and try again.")
        at = start + entry.size + 1
        files[path] = File(
            LINK if entry.mode == LINK else EXECUTABLE if entry.mode == EXECUTABLE else PLAIN,
            data[start : at - 1],
        )
    return files


def read_files(root: Path, named: Iterable[str], what: str) -> dict[str, File]:
    """A link is read as a link, and what is neither that nor a file is left out."""
    facts = {path: (root / path).lstat() for path in named if _is_there(root, path)}
    kept = {
        path: each for path, each in facts.items() if stat.S_ISREG(each.st_mode) or stat.S_ISLNK(each.st_mode)
    }
    parcels.check_size(what, len(kept), sum(each.st_size for each in kept.values()))
    return {
        path: File(LINK, os.fsencode((root / path).readlink()))
        if stat.S_ISLNK(each.st_mode)
        else File(EXECUTABLE if each.st_mode & stat.S_IXUSR else PLAIN, (root / path).read_bytes())
        for path, each in kept.items()
    }


def holds(root: Path, path: str, file: File) -> bool:
    is_as_long = _is_there(root, path) and (root / path).lstat().st_size == len(file.content)
    return is_as_long and read_files(root, [path], path) == {path: file}


def _is_there(root: Path, path: str) -> bool:
    """A folder may have been replaced by a link to one of the person's own."""
    parent = (root.resolve() / path).parent
    return parent.resolve() == parent and os.path.lexists(root / path)


def write(folder: Path, files: Mapping[str, File]) -> None:
    """It creates the folder, and replaces nothing. Links come last, so no file is written through one."""
    folder.mkdir()
    inside = folder.resolve()
    for path, file in sorted(files.items(), key=lambda each: each[1].mode == LINK):
        target = inside / path
        if not target.parent.resolve().is_relative_to(inside):
            raise CommandError(f"{path} leads out of its folder.")
        target.parent.mkdir(parents=True, exist_ok=True)
        if file.mode == LINK:
            target.symlink_to(os.fsdecode(file.content))
        else:
            with target.open("xb") as new:
                new.write(file.content)
            target.chmod(0o755 if file.mode == EXECUTABLE else 0o644)
