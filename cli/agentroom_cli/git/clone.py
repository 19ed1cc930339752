"""What git knows about a clone."""

import hashlib
import os
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from agentroom_cli.errors import CommandError
from agentroom_cli.git.process import git
from agentroom_cli.home import machine_id


class NotAClone(CommandError): ...


def _ask_about(file: Path, command: str, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    """The path goes last. Its folders may be missing, and it may be outside any repository."""
    target = file.resolve()
    folder = next(filter(Path.is_dir, target.parents))
    *leading, prefix = arguments
    done = git(folder, command, *leading, f"{prefix}{target.relative_to(folder)}", allowed=(1, 128))
    # `git clean` or `git stash` may have removed the folder meanwhile, and that failure is no answer.
    return done if folder.is_dir() else _ask_about(file, command, *arguments)


def is_tracked(file: Path) -> bool:
    return _ask_about(file, "ls-files", "--error-unmatch", "--", "").returncode == 0


def is_ignored(file: Path) -> bool:
    """Never true of a tracked file."""
    return _ask_about(file, "check-ignore", "./").returncode == 0


def is_stashed(file: Path) -> bool:
    """Whether the latest stash took it as an untracked file."""
    return _ask_about(file, "cat-file", "-e", "refs/stash^3:./").returncode == 0


def is_left_out(file: Path) -> bool:
    """Whether it is tracked, but a sparse checkout keeps it off the disk."""
    return not file.exists() and _ask_about(file, "ls-files", "-t", "--", "").stdout.startswith(b"S ")


def committed(file: Path) -> bytes | None:
    """The file as HEAD has it."""
    shown = _ask_about(file, "cat-file", "blob", "HEAD:./")
    return shown.stdout if shown.returncode == 0 else None


def working_tree(folder: Path) -> Path:
    return Path(os.fsdecode(git(folder, "rev-parse", "--show-toplevel").stdout.removesuffix(b"\n"))).resolve()


def tree_id(tree: Path) -> str:
    """What the room knows a worktree by. Empty for one that is gone."""
    if not tree.exists():
        return ""
    # Containers made from one image can share a machine's id and a path, but hardly the folder's inode too.
    facts = f"{machine_id()}\0{tree}\0{tree.stat().st_ino}"
    return hashlib.sha256(os.fsencode(facts)).hexdigest()[:32]


@dataclass(frozen=True)
class Clone:
    # The main worktree, with symlinks resolved. A bare repository has none, and is its own root.
    root: Path
    # The git folder that all its worktrees share.
    git_folder: Path

    @classmethod
    def around(cls, folder: Path) -> "Clone":
        found = git(folder, "rev-parse", "--show-toplevel", "--git-dir", "--git-common-dir", allowed=[128])
        if found.returncode != 0:
            said = os.fsdecode(found.stderr).partition("\n")[0]
            raise NotAClone(
                f"{folder.resolve()} is not in a git working tree ({said}).",
                "Run this inside your clone of the project.",
            )
        top, own, shared = ((folder / os.fsdecode(line)).resolve() for line in found.stdout.splitlines())
        if own == shared:
            return cls(top, shared)
        trees = _working_trees(top)
        if git(shared, "config", "--type=bool", "core.bare", allowed=[1]).stdout.strip() != b"true":
            # A submodule's git folder is listed in place of its main worktree, which its settings name.
            main = git(shared, "config", "core.worktree", allowed=[1]).stdout.removesuffix(b"\n")
            return cls((shared / os.fsdecode(main)).resolve() if main else trees[0], shared)
        # The first release installed in one of a bare repository's worktrees.
        return cls(
            next((tree for tree in trees if any(tree.glob(".agentroom/*/agent.json"))), shared), shared
        )

    @classmethod
    def at(cls, root: Path) -> "Clone":
        """From the root that a launcher names, which may be a bare repository's own folder."""
        is_bare = (root / "HEAD").is_file() and (root / "objects").is_dir() and not (root / ".git").exists()
        return cls(root.resolve(), root.resolve()) if is_bare else cls.around(root)

    @property
    def id(self) -> str:
        """What the room knows the clone, and its runner, by."""
        return hashlib.sha256(os.fsencode(f"{machine_id()}\0{self.git_folder}")).hexdigest()[:16]

    @property
    def is_bare(self) -> bool:
        return self.root == self.git_folder

    def git_folder_of(self, tree: Path) -> Path | None:
        """None for a folder that is not the root of one of the clone's worktrees. It starts no process."""
        with suppress(OSError, ValueError):
            if tree.samefile(self.root):
                return self.git_folder
            if (tree / ".git").is_file():
                own = tree / os.fsdecode((tree / ".git").read_bytes()).removeprefix("gitdir:").strip()
                return own if own.resolve().parent.samefile(self.git_folder / "worktrees") else None
        return None

    def worktree_name(self, tree: Path) -> str:
        """Git's name for a linked worktree, which stays when that is moved. The main one has none."""
        own = self.git_folder_of(tree)
        return "" if own is None or own == self.git_folder else own.name

    def git_folder_named(self, worktree: str) -> Path:
        return self.git_folder / "worktrees" / worktree if worktree else self.git_folder

    def worktree_named(self, name: str) -> Path | None:
        if not name:
            return self.root
        own = self.git_folder_named(name)
        with suppress(FileNotFoundError):
            return (own / os.fsdecode((own / "gitdir").read_bytes().removesuffix(b"\n"))).resolve().parent
        return None

    def checked_out_worktrees(self) -> set[str]:
        """The names of the linked ones. Git writes a worktree's index once its files are all there."""
        return {index.parent.name for index in self.git_folder.glob("worktrees/*/index")}

    def linked_trees(self) -> list[Path]:
        return [tree for tree in _working_trees(self.root) if tree != self.root]


def is_clone_root(folder: Path) -> bool:
    with suppress(NotAClone):
        return folder.is_dir() and Clone.at(folder).root == folder
    return False


def _working_trees(folder: Path) -> list[Path]:
    """The main one first. A bare repository and a deleted tree are listed by git, but have no `.git`."""
    lines = git(folder, "worktree", "list", "--porcelain").stdout.splitlines()
    listed = (line.removeprefix(b"worktree ") for line in lines if line.startswith(b"worktree "))
    trees = (Path(os.fsdecode(each)).resolve() for each in listed)
    return [tree for tree in trees if (tree / ".git").exists()]
