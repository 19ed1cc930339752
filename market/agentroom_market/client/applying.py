"""Applies a delivery to its poster's worktree, whole or not at all."""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path, PurePosixPath

from agentroom_cli.errors import CommandError
from agentroom_cli.git.process import git
from agentroom_market.client.deliveries import Received

_APPLY = ("apply", "--whitespace=nowarn")


def trouble(received: Received) -> str:
    """Why it cannot be applied to the worktree as that is now. Empty if it can, or has been."""
    return "" if _is_applied(received) else _in_the_way(received) or _misfit(received)


def apply(received: Received) -> None:
    """Git removes the files before it writes them anew, so they are copied aside until it has done both."""
    if _is_applied(received):
        return
    copies = Path(tempfile.mkdtemp(dir=received.patch.parent, prefix="before-"))
    touched = _touched(received)
    _copy(touched, received.root, copies)
    try:
        git(received.root, *_APPLY, str(received.patch))
    except BaseException:
        _put_back(touched, copies, received.root)
        raise
    _mark(received).touch()
    shutil.rmtree(copies)


def _mark(received: Received) -> Path:
    return received.patch.with_name("applied")


def _is_applied(received: Received) -> bool:
    """Where a file repeats its lines, a patch fits both ways, and only the mark can tell."""
    return not received.changes or (
        not _misfit(received, "--reverse") and (_mark(received).exists() or bool(_misfit(received)))
    )


def _misfit(received: Received, *options: str) -> str:
    done = git(received.root, *_APPLY, "--check", *options, str(received.patch), allowed=[1, 128])
    return done.stderr.decode(errors="replace").strip().rpartition("\n")[2] if done.returncode else ""


def _touched(received: Received) -> set[str]:
    return {path for each in received.changes for path in (each.path, each.old_path) if path}


def _is_file(place: Path) -> bool:
    return place.is_symlink() or place.is_file()


def _in_the_way(received: Received) -> str:
    """Git's own check misses a file where it needs a folder, and a folder where it needs a file."""
    root, touched = received.root, _touched(received)
    for path in sorted(each.path for each in received.changes if each.status != "deleted"):
        others = [root / each for each in PurePosixPath(path).parents]
        if not _is_file(root / path):
            others += (root / path).rglob("*")
        for other in filter(_is_file, others):
            if (name := other.relative_to(root).as_posix()) not in touched:
                return f"{name} is in the way of {path}"
    return ""


def _copy(paths: set[str], source: Path, target: Path) -> None:
    for path in paths:
        if _is_file(source / path) and not os.path.lexists(target / path):
            (target / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(source / path, target / path, follow_symlinks=False)


def _put_back(paths: set[str], copies: Path, root: Path) -> None:
    # The deepest first, so that a folder which took a file's place is empty when its turn comes.
    for path in sorted(paths, reverse=True):
        place = root.resolve() / path
        # What cannot be removed is what git could not change either.
        with suppress(OSError):
            if place.parent.resolve() == place.parent:
                place.unlink() if _is_file(place) else place.rmdir()
    try:
        _copy(paths, copies, root)
    except OSError as error:
        raise CommandError(
            f"The patch was applied only in part ({error.strerror}).",
            f"Your files are as they were in {copies}",
        ) from None
    shutil.rmtree(copies)
