"""The base branch, from which work starts and on which it lands."""

import asyncio
import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

from agentroom_cli.errors import CommandError
from agentroom_cli.git.async_process import Git
from agentroom_cli.git.process import git


def answer(folder: Path, *arguments: str) -> str:
    """What git prints. Empty where it says no with status 1, as `rev-parse --quiet` and `config` do."""
    return os.fsdecode(git(folder, *arguments, allowed=[1]).stdout).removesuffix("\n")


def commit_of(root: Path, ref: str) -> str:
    return answer(root, "rev-parse", "--quiet", "--verify", "--end-of-options", f"{ref}^{{commit}}")


def _remote(root: Path, branch: str) -> str:
    remotes = answer(root, "remote").split()
    preferred = answer(root, "config", f"branch.{branch}.remote"), "origin", *remotes
    return next((each for each in preferred if each in remotes), "")


def usual_branch(tree: Path) -> str:
    """The remote's HEAD, else the branch that is checked out."""
    branch = answer(tree, "symbolic-ref", "--quiet", "HEAD").removeprefix("refs/heads/")
    if remote := _remote(tree, branch):
        prefix = f"refs/remotes/{remote}/"
        branch = answer(tree, "symbolic-ref", "--quiet", f"{prefix}HEAD").removeprefix(prefix) or branch
    if not branch:
        raise CommandError("No branch is checked out, so the base branch is unknown.", "Name it with --base.")
    return branch


@dataclass(frozen=True)
class Base:
    root: Path
    branch: str
    # Empty where there is none.
    remote: str
    # For a crew's branch: the project's base branch, which stands in for it until something lands there.
    origin: "Base | None" = None

    @classmethod
    def named(cls, root: Path, branch: str) -> "Base":
        """The name may come from the hub, so it must be nothing but a branch's."""
        if (
            branch.startswith("-")
            or git(root, "check-ref-format", f"refs/heads/{branch}", allowed=[1]).returncode
        ):
            raise CommandError(
                f"{branch!r} cannot be the name of a branch.", "Name the base branch with --base."
            )
        return cls(root, branch, _remote(root, branch))

    def for_crew(self, branch: str) -> "Base":
        """With no name, this one."""
        return replace(self, branch=branch, origin=self) if branch else self

    @property
    def _local(self) -> str:
        return f"refs/heads/{self.branch}"

    @property
    def _fetched(self) -> str:
        return f"refs/remotes/{self.remote}/{self.branch}"

    @property
    def label(self) -> str:
        """As a person would name it to git."""
        return f"{self.remote}/{self.branch}" if self.remote else self.branch

    async def reachable_by(self, git: Git) -> Git:
        """Git looks for a remote such as `../shop.git` from the worktree in which it runs."""
        if not self.remote or git.folder == self.root:
            return git
        keys = rf"^remote\.{re.escape(self.remote)}\.(push)?url$"
        found = await git.entries("config", "-z", "--get-regexp", keys, allowed=[1])
        addresses = (each.partition("\n")[2] for each in found)
        relative = [each for each in addresses if not each.startswith("/") and (self.root / each).is_dir()]
        return git.setting(*(f"url.{self.root / each}.insteadOf={each}" for each in relative))

    async def fetch(self, using: Git) -> None:
        if self.origin:
            await self.origin.fetch(using)
        if self.remote:
            using = await self.reachable_by(using)
            # A pattern may match nothing, as it does until a crew's first landing.
            star = "*" if self.origin else ""
            refspec = f"+{self._local}{star}:{self._fetched}{star}"
            try:
                await using.fetch(self.remote, refspec)
            except CommandError as error:
                # Another fetch in this clone has moved the same ref just now.
                if "lock ref" not in error.problem and "update local ref" not in error.problem:
                    raise
                await using.fetch(self.remote, refspec)

    async def tip(self) -> str:
        """Where changes land, as this clone last saw it."""
        return (await asyncio.to_thread(self.tips))[0]

    def tips(self) -> list[str]:
        """The remote's first. The branch must exist there or here."""
        refs = [self._fetched, self._local] if self.remote else [self._local]
        tips = [commit for ref in refs if (commit := commit_of(self.root, ref))]
        if tips or self.origin:
            return tips + (self.origin.tips() if self.origin else [])
        raise CommandError(
            f"The base branch {self.branch} has no commit in this clone.",
            "Commit on it or fetch it, or name another with `agentroom up --base`.",
        )

    def has(self, commit: str) -> bool:
        return not answer(self.root, "rev-list", "-1", commit, "--not", *self.tips())

    def unpushed(self) -> int:
        """How many commits of the local branch the remote's lacks."""
        tips = (self.origin or self).tips()
        return int(answer(self.root, "rev-list", "--count", f"{tips[0]}..{tips[-1]}"))
