"""Moves a local branch forward, and with it the files of the worktree that has it checked out."""

from pathlib import Path

from agentroom_cli.git.async_process import Git


async def fast_forward(git: Git, branch: str, commit: str) -> None:
    """It fails, and changes nothing, if uncommitted work or an ignored file is in the way."""
    if tree := await _checkout_of(git, branch):
        options = (
            "--quiet",
            "--ff-only",
            "--no-autostash",
            "--no-overwrite-ignore",
            "--no-verify-signatures",
        )
        await git.at(tree).run("merge", *options, commit)
    else:
        # Unlike `update-ref`, this refuses a branch that is being rebased or bisected.
        await git.fetch(".", f"{commit}:refs/heads/{branch}")


async def _checkout_of(git: Git, branch: str) -> Path | None:
    for worktree in (await git.text("worktree", "list", "--porcelain")).split("\n\n"):
        path, *facts = worktree.splitlines()
        if f"branch refs/heads/{branch}" in facts:
            return Path(path.removeprefix("worktree "))
    return None
