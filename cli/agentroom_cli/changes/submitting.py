"""Readies the checked-out commit for the hub: pinned, and pushed if there is a remote."""

from contextlib import suppress
from pathlib import Path

from agentroom_cli.changes import files, pins
from agentroom_cli.errors import CommandError
from agentroom_cli.git.async_process import Git
from agentroom_cli.git.base import Base
from agentroom_cli.git.clone import Clone
from agentroom_hub.protocol import limits, quoting
from agentroom_hub.protocol.landing import Submission


class NothingToSubmit(CommandError): ...


async def check_at_rest(git: Git) -> None:
    own = Path(await git.text("rev-parse", "--absolute-git-dir"))
    if any(own.joinpath(note).exists() for note in ("rebase-merge", "rebase-apply", "BISECT_START")):
        raise CommandError("A rebase or a bisection is under way here.", "Finish or abort it first.")


async def prepare(git: Git, clone: Clone, base: Base) -> Submission:
    branch, commit = await git.branch(), await git.commit_of("HEAD")
    if not commit:
        raise CommandError(f"{branch} has no commit yet.")
    if branch in ("", base.branch):
        where = f"on the base branch {branch}" if branch else "on no branch"
        raise CommandError(f"This worktree is {where}.", "Run `git switch -c NAME`, and submit that branch.")
    # A remote that is away fails the push, with better words.
    with suppress(CommandError):
        await base.fetch(git)
    tip = await base.tip()
    fork_point = await git.fork_point(tip, commit)
    changed = await files.changed(git, fork_point, commit)
    if not changed:
        raise NothingToSubmit(f"{branch} changes nothing that {base.label} lacks.")
    await pins.pin(git, commit)
    if base.remote:
        try:
            await pins.push(await base.reachable_by(git), base.remote, branch, commit)
        except CommandError as error:
            cure = "Nothing was submitted, and the commit is safe here. Submit again when that is put right."
            raise CommandError(error.problem, cure) from None
    # After a merge of the base branch, the latest commit may be someone else's.
    own = f"{tip}..{commit}"
    subject = await git.text("log", "-1", "--no-merges", "--no-show-signature", "--format=%s", own)
    return Submission(
        branch=files.shown(branch),
        commit=commit,
        fork_point=fork_point,
        clone=clone.id,
        pushed=bool(base.remote),
        subject=quoting.shorten(
            quoting.defuse(" ".join(files.shown(subject).split())), limits.TITLE_CHARACTERS
        ),
        files=len(changed),
        added=sum(each.added for each in changed),
        removed=sum(each.removed for each in changed),
        sensitive=files.sensitive_among(changed),
    )
