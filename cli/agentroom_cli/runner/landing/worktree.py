"""The detached worktree in which the queue merges and tests. It is wiped before each use."""

import asyncio
from pathlib import Path

from agentroom_cli.changes import files
from agentroom_cli.errors import CommandError
from agentroom_cli.git.async_process import Git
from agentroom_cli.runner.landing.context import Landing
from agentroom_cli.runner.worktrees import making
from agentroom_hub.protocol.changes import Change
from agentroom_hub.protocol.quoting import code, listed

# No agent's worktree has an underscore in its name.
_NAME = "_queue"
_SUBMITTED = "Submitted-commit"


class Conflicts(Exception):
    """Its words go on from "It conflicts with the base branch"."""


def _listed(paths: list[str]) -> str:
    return listed((code(files.shown(each)) for each in paths), 8)


class QueueWorktree:
    def __init__(self, landing: Landing) -> None:
        self._landing = landing
        self._machine = landing.machine
        # The commit that it holds, if nothing else has been written there.
        self._pristine = ""

    @property
    def path(self) -> Path:
        return making.folder_for(self._machine.clone, self._machine.folder.id) / _NAME

    @property
    def _git(self) -> Git:
        # A hook may be a file of the change, which must not run before it is approved for testing.
        # Git LFS writes its own hooks into this folder, so it cannot be /dev/null.
        no_hooks = f"core.hooksPath={self._machine.folder.path / 'no-hooks'}"
        git = self._landing.git.at(self.path).setting(
            no_hooks, "rerere.enabled=false", "submodule.recurse=false"
        )
        return git if self._landing.exchange.project.lfs else git.setting(*making.NO_LFS)

    async def check_out(self, commit: str) -> None:
        if commit == self._pristine:
            return
        self._pristine, clone = "", self._machine.clone
        if not making.is_worktree(clone, self.path):
            async with self._machine.locks["git"]:
                await asyncio.to_thread(making.remove_if_listed, clone, self.path)
                options = ("--quiet", "--lock", "--detach", "--no-checkout")
                await self._git.at(clone.root).run("worktree", "add", *options, str(self.path), commit)
        # Nothing else works here, so a lock is one that a killed git has left.
        for lock in ("index.lock", "HEAD.lock"):
            (clone.git_folder_named(clone.worktree_name(self.path)) / lock).unlink(missing_ok=True)
        await self._git.run("checkout", "--quiet", "--force", "--detach", commit)
        # Ignored files go too, since a stale build or cache could make a test pass that should fail.
        await self._git.run("clean", "--quiet", "-ffdx")
        self._pristine = commit

    async def ready_for_commands(self, commit: str) -> None:
        await self.check_out(commit)
        self._pristine = ""
        if (self.path / ".gitmodules").exists():
            await self._git.run("submodule", "update", "--quiet", "--init", "--recursive", "--force")
            await self._git.run("submodule", "foreach", "--quiet", "--recursive", "git clean --quiet -ffdx")
        await asyncio.to_thread(making.copy_included, Path(self._machine.settings.tree), self.path)

    async def add(self, onto: str, change: Change) -> str:
        """The commit that has the change on top of `onto`. That is `onto` itself if it changes nothing."""
        await self.check_out(onto)
        git = await self._git.with_identity()
        await git.fork_point(onto, change.commit)
        if change.fork_point and not await git.is_in(change.fork_point, onto):
            label = self._landing.base.for_crew(change.crew_branch).label
            raise Conflicts(
                "by bringing back commits that were forced off that branch. Rebase onto it with "
                f"`git rebase --onto {label} {change.fork_point}`."
            )
        tree = await self._merged_tree(git, onto, change)
        await self._check_squashed(git, onto, change, tree)
        is_new = tree != await git.text("rev-parse", f"{onto}^{{tree}}")
        commit = await self._commit(git, tree, onto, change) if is_new else onto
        await git.run("checkout", "--quiet", "--force", "--detach", commit)
        self._pristine = commit
        return commit

    async def _merged_tree(self, git: Git, onto: str, change: Change) -> str:
        await self.check_out(onto)
        self._pristine = ""
        options = ("--no-ff", "--no-commit", "--no-autostash", "--no-verify-signatures")
        ended = await git.run("merge", *options, change.commit, allowed=[1])
        if not ended.status:
            return await git.text("write-tree")
        if paths := await git.entries("diff", "--name-only", "--diff-filter=U", "-z"):
            raise Conflicts(f"in {_listed(paths)}. Merge that in.")
        # A folder that was split in two conflicts in no file. Any other such failure is this machine's.
        if await git.commit_of("MERGE_HEAD"):
            raise Conflicts(f"in no single file. Merge that in. Git says: {ended.words}")
        raise CommandError(f"`git merge` failed: {ended.words}")

    async def _check_squashed(self, git: Git, onto: str, change: Change, tree: str) -> None:
        """Git cannot see that a squash has landed part of a branch, and so drops an edit that undoes it."""
        log = ("log", "--no-show-signature", f"--format=%(trailers:key={_SUBMITTED},valueonly)")
        landed = set((await git.text(*log, f"{change.commit}..{onto}")).split())
        own = (await git.text("rev-list", f"{onto}..{change.commit}")).split()
        landed.discard(change.commit)
        if parents := [word for each in own if each in landed for word in ("-p", each)]:
            as_merged = await git.text("commit-tree", f"{onto}^{{tree}}", "-p", onto, *parents)
            meant = await self._merged_tree(git, as_merged, change)
            if paths := await git.entries("diff-tree", "-r", "--name-only", "-z", tree, meant):
                raise Conflicts(
                    f"in {_listed(paths)}, where part of it has been squashed. Merge that in, and then "
                    "check those files, since git may bring back what you undid."
                )

    async def _commit(self, git: Git, tree: str, onto: str, change: Change) -> str:
        parents, subject = ["-p", onto, "-p", change.commit], f"Merge change {change.id}: {change.title}"
        if self._landing.rules.land == "squash" and not change.crew_branch:
            author = ("log", "-1", "--no-merges", "--no-show-signature", "--format=%an%n%ae")
            name, _, email = (await git.text(*author, f"{onto}..{change.commit}")).partition("\n")
            git = git.given(GIT_AUTHOR_NAME=name, GIT_AUTHOR_EMAIL=email) if name else git
            parents, subject = parents[:2], change.title
        trailers = [f"Submitted-by: {change.author}", f"{_SUBMITTED}: {change.commit}"]
        trailers += (f"Approved-by: {each}" for each in (*change.approved_by, change.agent_approval) if each)
        message = "\n\n".join(filter(None, [subject, change.description, "\n".join(trailers)]))
        # Unlike `git commit`, this command does not read the setting by itself.
        signs = await git.text("config", "--type=bool", "commit.gpgSign", allowed=[1]) == "true"
        return await git.text("commit-tree", tree, *parents, *["-S"] * signs, input=f"{message}\n".encode())
