"""What git says of one worktree. Nothing here changes it, or takes a lock that the agent's git needs."""

import asyncio
import os
import re
from collections.abc import Collection, Container
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from agentroom_cli.git import process
from agentroom_cli.git.line_hashes import includes, marks_of
from agentroom_cli.git.process import GitFailed
from agentroom_cli.waiting import within
from agentroom_hub.protocol import limits

_SECONDS = 30
# How far back in a file's history a version is looked for.
_COMMITS = "--max-count=300"
_RAW_BLOB = re.compile(r"^:\d+ \d+ \w+ (\w+) ", re.MULTILINE)
_PLAIN_DIFF = ("--unified=0", "--no-color", "--no-ext-diff", "--no-textconv", "--no-renames")
# A user's settings can have a log check signatures and follow renames. A new repository has no HEAD yet.
_PLAIN_LOG = ("--ignore-missing", "--no-renames", "--no-show-signature", "--no-follow")
_BLOBS = (_COMMITS, "--format=", "--raw", "--no-abbrev", "-m", *_PLAIN_LOG)


class _Commit(NamedTuple):
    name: str
    at: int
    parent: str
    paths: list[str]


@dataclass(frozen=True)
class Checkout:
    root: Path

    async def _run(self, *arguments: str, input: str = "", allowed: Container[int] = ()) -> tuple[bool, str]:
        """Whether git succeeded, and what it printed. Any status but 0 and those `allowed` raises."""
        pipe, command = asyncio.subprocess.PIPE, process.command(self.root, arguments)
        try:
            git = await asyncio.create_subprocess_exec(
                *command, stdin=pipe, stdout=pipe, stderr=pipe, **process.options()
            )
        except OSError as error:
            raise GitFailed(arguments, str(error)) from None
        try:
            printed, said = await within(git.communicate(os.fsencode(input)), _SECONDS)
        except TimeoutError:
            raise GitFailed(arguments, f"no answer in {_SECONDS} s") from None
        finally:
            with suppress(ProcessLookupError):
                git.kill()
        process.check_status(arguments, git.returncode, said, allowed)
        return git.returncode == 0, os.fsdecode(printed)

    async def _line(self, *arguments: str, allowed: Container[int] = ()) -> str:
        return (await self._run(*arguments, allowed=allowed))[1].strip()

    async def _entries(
        self, command: str, *arguments: str, input: str = "", allowed: Container[int] = ()
    ) -> list[str]:
        _, printed = await self._run(command, "-z", *arguments, input=input, allowed=allowed)
        return list(filter(None, printed.split("\0")))

    async def _resolve(self, name: str) -> str:
        """Empty for a commit that this clone lacks."""
        return await self._line("rev-parse", "--verify", "--quiet", f"{name}^{{commit}}", allowed=[1])

    async def _fork_point(self, base: str, commit: str) -> str:
        """Empty if the two share no history here, as in a shallow clone or before the first commit."""
        if not (base and await self._resolve(base) and await self._resolve(commit)):
            return ""
        return await self._line("merge-base", base, commit, allowed=[1])

    async def head(self) -> str:
        """Empty before the first commit."""
        return await self._resolve("HEAD")

    async def branch(self) -> str:
        return await self._line("symbolic-ref", "--short", "--quiet", "HEAD", allowed=[1]) or "HEAD"

    async def ignored(self, paths: Collection[str]) -> set[str]:
        # A tracked file is never ignored, but a large index is slow to read, so it is asked only on a match.
        matching = await self._check_ignore(paths, "--no-index")
        # With the index, git refuses a path inside a submodule. That one then counts as shared.
        return await self._check_ignore(matching, allowed=(1, 128)) if matching else set()

    async def _check_ignore(
        self, paths: Collection[str], *flags: str, allowed: Container[int] = (1,)
    ) -> set[str]:
        # The "./" keeps a leading colon from being read as pathspec magic.
        asked = "".join(f"./{path}\0" for path in paths)
        found = await self._entries("check-ignore", "--stdin", *flags, input=asked, allowed=allowed)
        return {path.removeprefix("./") for path in found}

    async def dirty(self) -> set[str]:
        """Every path that differs from HEAD, staged or not."""
        flags = ("--porcelain", "--untracked-files=all", "--no-renames", "--ignore-submodules=all")
        return {entry[3:] for entry in await self._entries("status", *flags) if not entry.endswith("/")}

    async def unmerged(self) -> set[str]:
        return {entry.partition("\t")[2] for entry in await self._entries("ls-files", "--unmerged")}

    async def blobs_at(self, commit: str, paths: Collection[str]) -> dict[str, str]:
        """The files at or under these paths."""
        try:
            entries = await self._entries("ls-tree", "-r", commit, "--", *paths) if paths and commit else []
        except GitFailed:
            if await self._resolve(commit):
                raise
            return {}
        return {path: about.split()[2] for about, _, path in (entry.partition("\t") for entry in entries)}

    async def blobs_on_disk(self, paths: Collection[str]) -> dict[str, str]:
        """A file that is gone has an empty blob."""
        present = [path for path in paths if (self.root / path).is_file()]
        hashed = (await self._line("hash-object", "--", *present)).split() if present else []
        return dict.fromkeys(paths, "") | dict(zip(present, hashed, strict=False))

    async def changed_since(self, commit: str) -> set[str]:
        return await self._changed_between(await self._fork_point(commit, "HEAD"), "HEAD")

    async def _changed_between(self, base: str, commit: str) -> set[str]:
        return set(
            await self._entries("diff", "--name-only", "--no-renames", base, commit, "--") if base else []
        )

    async def unpushed(self, paths: Collection[str]) -> set[str]:
        commits = await self._log("HEAD", "--not", "--remotes", "--", *paths) if paths else []
        return {path for commit in commits for path in commit.paths}

    async def committed_since(self, seconds: int) -> dict[str, str]:
        """The files of the commits that `git commit` made here, each with the parent of its first."""
        made_here = (
            "--walk-reflogs",
            "--basic-regexp",
            "--grep-reflog=^commit:",
            "--grep-reflog=^commit (amend):",
        )
        commits = await self._log(*made_here, f"--max-age={seconds}", "HEAD", "--")
        return {path: commit.parent for commit in commits for path in commit.paths}

    async def committed_aside(self, paths: Collection[str], seconds: int) -> dict[str, tuple[str, int]]:
        """Each file's latest commit, and its time, in a stash or on a local branch other than this one."""
        aside = ("--branches", "--glob=refs/stas[h]", "--not", "HEAD")
        commits = await self._log("-m", f"--max-age={seconds}", *aside, "--", *paths) if paths else []
        return {path: (commit.name, commit.at) for commit in reversed(commits) for path in commit.paths}

    async def _log(self, *arguments: str) -> list[_Commit]:
        """Newest first."""
        commits = []
        # No path starts with a slash.
        for entry in await self._entries(
            "log", "--format=/%H %ct %P", "--name-only", *_PLAIN_LOG, *arguments
        ):
            if entry.startswith("/"):
                name, at, *parents = entry[1:].split()
                commits.append(_Commit(name, int(at), parents[0] if parents else "", []))
            else:
                commits[-1].paths.append(entry.removeprefix("\n"))
        return commits

    async def remote_tips(self) -> str:
        return await self._line("for-each-ref", "--format=%(objectname)", "refs/remotes")

    async def remote_branches_with(self, commit: str) -> list[str]:
        if not commit:
            return []
        found = await self._line(
            "for-each-ref", "--format=%(refname:lstrip=3)", f"--contains={commit}", "refs/remotes"
        )
        return [branch for branch in found.splitlines() if branch != "HEAD"]

    async def branches_with(self, commit: str) -> list[str]:
        listing = ("for-each-ref", "--format=%(refname:lstrip=2)", f"--contains={commit}", "refs/heads")
        return (await self._line(*listing)).splitlines()

    async def last_commit_to(self, paths: Collection[str], tip: str) -> str:
        return await self._line("rev-list", "-1", tip, "--", *paths) if tip else ""

    async def has_commit(self, commit: str, tip: str = "HEAD") -> bool:
        if not (await self.knows(commit) and await self._resolve(tip)):
            return False
        return (await self._run("merge-base", "--is-ancestor", commit, tip, allowed=[1]))[0]

    async def knows(self, commit: str) -> bool:
        """Whether the commit is in this clone at all, on any branch."""
        return bool(commit and await self._resolve(commit))

    async def base_branches(self, crew_branch: str = "") -> list[str]:
        """The crew's branch, this branch's upstream, and then the default branch on each remote and here."""
        listing = ("for-each-ref", "--format=%(refname:short)")
        upstream = await self._line(
            "for-each-ref", "--format=%(upstream)", f"refs/heads/{await self.branch()}"
        )
        usual = ("refs/remotes/*/main", "refs/remotes/*/master", "refs/heads/main", "refs/heads/master")
        of_crew = (f"refs/remotes/*/{crew_branch}", f"refs/heads/{crew_branch}")
        found = [
            await self._line(*listing, *of_crew) if crew_branch else "",
            await self._line(*listing, *upstream.split()) if upstream else "",
            await self._line("for-each-ref", "--format=%(symref:short)", "refs/remotes/*/HEAD"),
            await self._line(*listing, *usual),
        ]
        return list(dict.fromkeys(" ".join(found).split()))

    async def marks_between(self, base: str, commit: str, path: str) -> set[str]:
        start = await self._fork_point(base, commit)
        return marks_of(await self._line("diff", *_PLAIN_DIFF, start, commit, "--", path) if start else "")

    async def has_had(self, path: str, blob: str, marks: Collection[str], tip: str = "HEAD") -> bool:
        """Whether this branch has had that version of the file, or the same change made to another."""
        if blob in map(_blob, _RAW_BLOB.findall(await self._line("log", *_BLOBS, tip, "--", path))):
            return True
        # In a partial clone this stops at the first version that was never fetched, having printed the newer.
        log = await self._line("log", *_BLOBS, "--patch", *_PLAIN_DIFF, tip, "--", path, allowed=[128])
        return includes(await asyncio.to_thread(marks_of, log), marks)

    async def versions_elsewhere(self, paths: list[str]) -> set[tuple[str, str]]:
        """Each path with each blob that it has in a commit or stash that this branch lacks."""
        elsewhere = ("--all", "--reflog", "--not", "HEAD")
        fields = await self._entries("log", *_BLOBS, *elsewhere, "--", *paths[: limits.PATTERNS_IN_A_CLAIM])
        return {
            (path, _blob(change.split()[3])) for change, path in zip(fields[::2], fields[1::2], strict=True)
        }

    async def being_merged(self) -> set[str]:
        """The paths that an unfinished merge, rebase, cherry-pick or revert touches."""
        folder = Path(await self._line("rev-parse", "--absolute-git-dir"))
        rebasing = (folder / "rebase-merge").exists() or (folder / "rebase-apply").exists()
        # Asked of git, since a reftable repository does not keep these as files.
        picks = ["CHERRY_PICK_HEAD", "REVERT_HEAD", *["REBASE_HEAD"] * rebasing]
        spans = [(await self._resolve(f"{pick}^"), pick) for pick in picks]
        for note, commits in (("MERGE_HEAD", r"(?m)^(\w+)$"), ("SQUASH_MSG", r"\A.*\n\ncommit (\w+)")):
            with suppress(FileNotFoundError):
                text = (folder / note).read_text(errors="replace")
                spans += [(await self._fork_point("HEAD", each), each) for each in re.findall(commits, text)]
        paths = await self.unmerged()
        for base, commit in spans:
            paths |= await self._changed_between(base, commit)
        return paths


def _blob(name: str) -> str:
    return name if name.strip("0") else ""
