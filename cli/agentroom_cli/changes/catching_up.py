"""Brings the base branch into a hired agent's worktree, which the agent's own sandbox may not allow."""

from collections.abc import Awaitable, Callable

from agentroom_cli.changes import uncommitted
from agentroom_cli.errors import CommandError
from agentroom_cli.git.async_process import Git
from agentroom_hub.protocol.quoting import code, listed

# Asks the hub whether a change of that commit has landed. After a squash, git alone cannot tell.
HasLanded = Callable[[str], Awaitable[bool]]


async def _is_behind_and_clean(git: Git, tip: str) -> bool:
    if await git.is_in(tip, "HEAD") or not await git.branch() or await git.commit_of("MERGE_HEAD"):
        return False
    return not (await uncommitted.split(git))[0]


async def start_afresh(git: Git, base: str, tip: str, has_landed: HasLanded) -> str:
    """Only if it has no work that `tip` lacks. Gives what the agent should know, if anything was done."""
    if not await _is_behind_and_clean(git, tip):
        return ""
    # A commit that has landed is pinned, so moving the branch off it loses nothing.
    if not (await git.is_in("HEAD", tip) or await has_landed(await git.commit_of("HEAD"))):
        return ""
    await git.run("reset", "--quiet", "--keep", tip)
    return f"Your worktree has been moved to the latest {code(base)}."


async def merge_base(git: Git, base: str, tip: str) -> str:
    """Leaves any conflicts in the files. Gives what the agent should know, if anything was done."""
    if not await _is_behind_and_clean(git, tip):
        return ""
    options = ("--quiet", "--no-ff", "--no-verify", "--no-autostash", "--message", f"Merge {base}")
    ended = await (await git.with_identity()).run("merge", *options, tip, allowed=[1])
    merged = f"The latest {code(base)} has been merged into your worktree"
    if not ended.status:
        return f"{merged}."
    conflicts = await git.entries("diff", "--name-only", "--diff-filter=U", "-z")
    if not conflicts:
        return ""
    return (
        f"{merged}, with conflicts in {listed(map(code, conflicts))}. Edit the markers away, and submit: "
        "that concludes the merge."
    )


async def include(git: Git, base: str, tip: str) -> None:
    """Unlike the two above, it fails unless HEAD then has `tip`."""
    options = ("--quiet", "--ff", "--no-verify", "--no-autostash", "--message", f"Merge {base}")
    if (ended := await (await git.with_identity()).run("merge", *options, tip, allowed=[1, 2])).status:
        raise CommandError(
            f"{code(base)} could not be merged into your worktree: {ended.words}",
            "Edit away any conflict markers, and call again.",
        )
