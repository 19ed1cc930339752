"""Merges two commits in memory, touching no worktree and no index."""

import re
from typing import NamedTuple

from agentroom_cli.errors import CommandError
from agentroom_cli.git.async_process import Git

_SINCE = (2, 38)


class Merged(NamedTuple):
    # With conflict markers, if there are conflicts.
    tree: str
    conflicts: list[str]


async def check_version(git: Git) -> None:
    """The older form of `merge-tree` misses conflicts, so it is no substitute."""
    version = re.findall(r"\d+", await git.text("version"))[:2]
    if tuple(map(int, version)) < _SINCE:
        raise CommandError(f"Git {'.'.join(version)} cannot look for conflicts. That needs 2.38 or later.")


async def trial_merge(git: Git, one: str, other: str) -> Merged:
    options = ("--write-tree", "--name-only", "--no-messages", "-z")
    ended = await git.run("merge-tree", *options, one, other, allowed=[1])
    # Status 1 is also that of a commit which git does not have. Only a conflict comes with a tree.
    if not ended.output:
        raise CommandError(f"`git merge-tree` failed: {ended.words}")
    tree, *paths = filter(None, ended.output.decode(errors="replace").split("\0"))
    return Merged(tree, paths or ["a folder that was moved"] * ended.status)
