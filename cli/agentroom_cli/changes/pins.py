"""Keeps each submitted commit under a ref of ours, so that no moved or deleted branch can lose it."""

from contextlib import suppress

from agentroom_cli.errors import CommandError
from agentroom_cli.git.async_process import NETWORK_SECONDS, Git
from agentroom_hub.protocol.changes import SHORT_COMMIT

# In the clone that submitted it, and at the remote.
_SUBMITTED = "refs/agentroom/changes/"
_FETCHED = "refs/agentroom/fetched/"


class Gone(CommandError):
    """The remote answered, and does not have the commit."""


async def pin(git: Git, commit: str) -> None:
    await git.run("update-ref", _SUBMITTED + commit, commit)


async def push(git: Git, remote: str, branch: str, commit: str) -> None:
    """It replaces the remote's branch only if that is at a commit which was submitted from this clone."""
    ref, options = f"refs/heads/{branch}", ["--quiet", "--no-follow-tags"]
    listed = (await git.run("ls-remote", "--", remote, ref, seconds=NETWORK_SECONDS)).output.decode()
    theirs = next((line.split()[0] for line in listed.splitlines() if line.endswith(f"\t{ref}")), "")
    if theirs and await git.commit_of(_SUBMITTED + theirs) and not await git.is_in(theirs, commit):
        options.append(f"--force-with-lease={ref}:{theirs}")
    await git.run("push", *options, "--", remote, f"{commit}:{ref}", seconds=5 * NETWORK_SECONDS)
    # In a single-branch clone git keeps no note of the push, and the work would be told as not pushed.
    with suppress(CommandError):
        await git.run("update-ref", f"refs/remotes/{remote}/{branch}", commit)
    # Some remotes take only branches. The queue then has the branch alone to fetch from.
    with suppress(CommandError):
        refspec = f"{commit}:{_SUBMITTED}{commit}"
        await git.run("push", *options[:2], "--no-verify", "--", remote, refspec, seconds=NETWORK_SECONDS)


async def fetch(git: Git, remote: str, branch: str, commit: str) -> bool:
    """Returns once this clone has the commit, pinned. False if it had already."""
    if await git.text("for-each-ref", _SUBMITTED + commit, _FETCHED + commit):
        return False
    if remote and not await git.commit_of(commit):
        wanted = (_SUBMITTED + commit, f"refs/heads/{branch}")
        listed = await git.run("ls-remote", "--", remote, *wanted, seconds=NETWORK_SECONDS)
        there = listed.output.decode(errors="replace").split()
        if source := next((ref for ref in wanted if ref in there), None):
            await git.fetch(remote, source)
    if not await git.commit_of(commit):
        missing = Gone if remote else CommandError
        raise missing(f"Its commit {commit[:SHORT_COMMIT]} is not {f'on {remote}' if remote else 'here'}.")
    await git.run("update-ref", _FETCHED + commit, commit)
    return True


async def fetch_branch(git: Git, remote: str, branch: str) -> str:
    """The commit of someone's branch that is still being worked on."""
    ref = f"refs/remotes/{remote}/{branch}"
    await git.fetch(remote, f"+refs/heads/{branch}:{ref}")
    return await git.commit_of(ref)
