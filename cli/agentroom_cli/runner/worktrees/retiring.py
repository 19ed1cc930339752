"""Saves what a worktree holds beyond the base branch, and removes it. A check that fails keeps it."""

import itertools
import os
from pathlib import Path

from agentroom_cli.errors import CommandError
from agentroom_cli.git.async_process import OUR_IDENTITY
from agentroom_cli.git.base import Base, answer, commit_of
from agentroom_cli.git.clone import Clone
from agentroom_cli.git.process import git
from agentroom_cli.git.scratch_index import scratch_index
from agentroom_cli.runner.worktrees import making

# The person may have no identity set, or may sign with a key that asks for a passphrase.
_AS_US = [word for each in OUR_IDENTITY for word in ("-c", each)]
_SUBMODULE = b"160000 "


def saved_ref(branch: str, key: str) -> str:
    return f"refs/agentroom/saved/{branch.rpartition('/')[2]}-{key[:6]}"


def saved_under(root: Path, ref: str) -> list[str]:
    return answer(root, "for-each-ref", "--format=%(refname)", ref, f"{ref}-*").splitlines()


def save(base: Base, tree: Path, ref: str) -> None:
    """Commits, changes, and new files that git does not ignore.

    If `ref` exists, a number is added to it. A removal that was cut short leaves less than was first saved.
    """
    head = commit_of(tree, "HEAD")
    with scratch_index(tree) as index:
        # Status 128: a merge has left conflicts, whose sides are in commits already.
        staged = git(tree, "write-tree", index=index, allowed=[128]).stdout.decode().strip()
        _overlook_nothing(tree, index)
        git(tree, "-c", "core.sparseCheckout=false", "add", "--all", index=index)
        whole = git(tree, "write-tree", index=index).stdout.decode().strip()
    commit, committed = head, answer(tree, "rev-parse", "HEAD^{tree}")
    if staged not in ("", whole, committed):
        commit, committed = _commit(tree, staged, commit, "Staged work of a hired agent"), staged
    if whole != committed:
        commit = _commit(tree, whole, commit, "Uncommitted work of a hired agent")
    if not base.has(commit):
        names = itertools.chain([ref], (f"{ref}-{number}" for number in itertools.count(2)))
        git(tree, "update-ref", next(each for each in names if not commit_of(tree, each)), commit)


def _overlook_nothing(tree: Path, index: Path) -> None:
    """A file that is absent stays marked, as a sparse checkout has it."""
    listed = git(tree, "ls-files", "-z", "-v", index=index).stdout.split(b"\0")
    marked = (each[2:] for each in listed if each.startswith((b"h", b"s", b"S")))
    if paths := b"\0".join(each for each in marked if os.path.lexists(tree / os.fsdecode(each))):
        for flag in ("--no-assume-unchanged", "--no-skip-worktree"):
            git(tree, "update-index", flag, "-z", "--stdin", input=paths, index=index)


def _commit(tree: Path, files: str, parent: str, message: str) -> str:
    return (
        git(tree, *_AS_US, "commit-tree", "--no-gpg-sign", files, "-p", parent, "-m", message)
        .stdout.decode()
        .strip()
    )


def check_all_is_saved(tree: Path) -> None:
    """Refuses if work that `save` cannot reach would go with the worktree."""
    own = Path(answer(tree, "rev-parse", "--absolute-git-dir"))
    if any(own.glob("rebase-*/autostash")) or commit_of(tree, "MERGE_AUTOSTASH"):
        raise CommandError("An unfinished rebase or merge has set aside changes that are not committed.")
    if os.fsencode(f"worktree {tree}/") in git(tree, "worktree", "list", "--porcelain").stdout:
        raise CommandError("There is another worktree inside it.")
    _check_inner_repositories(tree)


def _check_inner_repositories(tree: Path) -> None:
    """A commit records only which commit each of them is at, and they go with the worktree."""
    listed = git(tree, "ls-files", "-z", "--stage").stdout.split(b"\0")
    paths = [line.partition(b"\t")[2] for line in listed if line.startswith(_SUBMODULE)]
    untracked = git(tree, "ls-files", "-z", "--others", "--exclude-standard").stdout.split(b"\0")
    for path in map(os.fsdecode, [*paths, *(each[:-1] for each in untracked if each.endswith(b"/"))]):
        if (inner := tree / path).is_dir() and any(inner.iterdir()):
            if not (inner / ".git").exists() or git(inner, "status", "--porcelain", "-unormal").stdout:
                raise CommandError(f"The repository in {path} has changes that are not committed.")
            # Git does not record which tags the remote has, so a tag is no evidence either way.
            if git(inner, "rev-list", "-1", "--exclude=refs/tags/*", "--all", "--not", "--remotes").stdout:
                raise CommandError(f"The repository in {path} has commits that are not pushed.")
            _check_inner_repositories(inner)


def unlock(clone: Clone, tree: Path) -> None:
    # Status 128: it is not locked, or is gone.
    git(clone.root, "worktree", "unlock", str(tree), allowed=[128])


def remove(clone: Clone, tree: Path) -> None:
    """Only git removes it, so nothing is deleted that is not a worktree of this clone."""
    if making.is_worktree(clone, tree) or not tree.exists():
        making.remove_if_listed(clone, tree)
    else:
        raise CommandError("It is no longer a worktree of this clone.")


def delete_branch_if_merged(base: Base, branch: str) -> bool:
    """Whether the branch is gone now."""
    if (commit := commit_of(base.root, f"refs/heads/{branch}")) and base.has(commit):
        # Status 1: it is checked out somewhere, and stays.
        return git(base.root, "branch", "--delete", "--force", branch, allowed=[1]).returncode == 0
    return not commit
