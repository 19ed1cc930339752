"""Chooses a place and a branch for a worktree, fills it, and checks it before each use."""

import itertools
import os
import shutil
from collections.abc import Container
from contextlib import suppress
from pathlib import Path

from agentroom_cli.errors import CommandError
from agentroom_cli.git.base import answer, commit_of
from agentroom_cli.git.clone import Clone
from agentroom_cli.git.process import git
from agentroom_cli.home import FOLDER
from agentroom_cli.identity.new_agent import name_from

NO_LFS = ("filter.lfs.required=false", "filter.lfs.smudge=", "filter.lfs.process=")
_INCLUDE = ".worktreeinclude"
_FREE_BYTES = 512 * 1024 * 1024


def folder_for(clone: Clone, runner: str) -> Path:
    """It holds all of a runner's worktrees."""
    # Not in ~/.agentroom, where no agent may write, and not in a temporary folder, which a reboot empties.
    own = f"{name_from(clone.root.stem) or 'clone'}-{runner[:4]}"
    # Git lists a worktree by its real path.
    around = (Path.home() / "agentroom-worktrees" / own).resolve()
    around.mkdir(parents=True, exist_ok=True)
    return around


def choose_place(clone: Clone, runner: str, agent: str, promised: Container[str]) -> tuple[Path, str]:
    """A folder and a branch that nothing has. An earlier agent of the name may have left either.

    `promised` has the branches of the other agents, which may not exist yet.
    """
    around = folder_for(clone, runner)
    if (free := shutil.disk_usage(around).free) < _FREE_BYTES:
        raise CommandError(
            f"Only {free // 2**20} MiB are free for a worktree.", "Retire an agent, or free some space."
        )
    # A file's name has at most 255 bytes, and a letter may take four.
    first = name_from(agent)[:50].rstrip("-") or "agent"
    names = itertools.chain([first], (f"{first}-{number}" for number in itertools.count(2)))
    name = next(
        each
        for each in names
        if f"agentroom/{each}" not in promised
        and not (os.path.lexists(around / each) or commit_of(clone.root, f"agentroom/{each}"))
    )
    return around / name, f"agentroom/{name}"


def uses_lfs(root: Path, commit: str) -> bool:
    return bool(answer(root, "grep", "-l", "filter=lfs", commit, "--", ".gitattributes"))


def add_arguments(tree: Path, branch: str, commit: str, *, skips_lfs: bool) -> list[str]:
    """It is locked, so that neither `git worktree prune` nor a host's clean-up removes it."""
    no_lfs = [word for each in NO_LFS for word in ("-c", each)]
    options = ["--quiet", "--lock", "--no-track", "-B", branch]
    return [*(no_lfs if skips_lfs else []), "worktree", "add", *options, str(tree), commit]


def remove_if_listed(clone: Clone, tree: Path) -> None:
    """With all that is in it. The second --force overrides our own lock."""
    if os.fsencode(f"worktree {tree}\n") in git(clone.root, "worktree", "list", "--porcelain").stdout:
        git(clone.root, "worktree", "remove", "--force", "--force", str(tree))


def copy_included(source: Path, tree: Path) -> list[str]:
    """Copies the ignored files that `.worktreeinclude` lists. Gives the `.env` files that it leaves out."""
    listed = []
    if (include := next(filter(Path.is_file, (source / _INCLUDE, tree / _INCLUDE)), None)) is not None:
        listed = git(
            source, "ls-files", "-z", "--others", "--ignored", f"--exclude-from={include}"
        ).stdout.split(b"\0")
    for path in _ignored(source, list(filter(None, listed))):
        if (source / path).is_file() and not os.path.lexists(tree / path) and Path(path).parts[0] != FOLDER:
            (tree / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(source / path, tree / path)
    environments = [os.fsencode(each.name) for each in sorted(source.glob(".env*")) if each.is_file()]
    return [path for path in _ignored(source, environments) if not (tree / path).exists()]


def _ignored(tree: Path, paths: list[bytes]) -> list[str]:
    found = git(tree, "check-ignore", "-z", "--stdin", input=b"\0".join(paths), allowed=[1]).stdout
    return [os.fsdecode(path) for path in found.split(b"\0") if path]


def is_worktree(clone: Clone, tree: Path) -> bool:
    """Git would take a folder that has lost its `.git` for a part of whatever repository lies around it."""
    own = clone.git_folder_of(tree)
    return own is not None and own != clone.git_folder and own.is_dir()


def check(clone: Clone, tree: Path, branch: str) -> None:
    if not is_worktree(clone, tree):
        raise CommandError(
            "Its worktree is gone, or no longer belongs to this clone.",
            f"Put it back, or retire the agent: its commits stay on {branch}.",
        )
    if (found := _branch_of(tree).removeprefix("refs/heads/")) != branch:
        raise CommandError(
            f"Its worktree is on {found or 'no branch'}, and should be on {branch}.",
            "Switch it back or rename the branch, and retry. Retiring it keeps the work on both.",
        )


def _branch_of(tree: Path) -> str:
    """A rebase or a bisection detaches HEAD, and notes the branch to which it will return."""
    if branch := answer(tree, "symbolic-ref", "--quiet", "HEAD"):
        return branch
    own = Path(answer(tree, "rev-parse", "--absolute-git-dir"))
    notes = [*own.glob("rebase-*/head-name"), *own.glob("BISECT_START")]
    return os.fsdecode(notes[0].read_bytes()).strip() if notes else ""


def disk_bytes(tree: Path) -> int:
    total = 0
    for folder, _, files in os.walk(tree):
        for name in files:
            with suppress(OSError):
                total += Path(folder, name).lstat().st_blocks * 512
    return total
