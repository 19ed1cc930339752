"""An agent's uncommitted work: telling it from what was there before, and committing it."""

import os
import re
from collections.abc import Callable, Collection
from pathlib import Path

import msgspec

from agentroom_cli.errors import CommandError
from agentroom_cli.files import write_atomically
from agentroom_cli.git.async_process import Git
from agentroom_hub.protocol.quoting import code, listed

_MARKER = re.compile(rb"^(?:<{7}|>{7}) ", re.MULTILINE)
_HOOK_SECONDS = 600
_AFTER_FAILING = (
    "Nothing was submitted. If a hook objects to your work or has rewritten it, check the files and submit "
    "again. If git's settings are at fault, tell your user."
)


async def dirty(git: Git) -> list[str]:
    """Every path that differs from HEAD, but for a repository that lies inside and is no submodule."""
    flags = ("--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=dirty")
    entries = await git.given(GIT_OPTIONAL_LOCKS="0").entries("status", *flags)
    return list(dict.fromkeys(entry[3:] for entry in entries if not entry.endswith("/")))


def stamp(file: Path) -> str:
    """It changes whenever the file is written."""
    try:
        found = file.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return "gone"
    return f"{found.st_size} {found.st_mtime_ns}"


async def _leftovers_file(git: Git) -> Path:
    return Path(await git.text("rev-parse", "--absolute-git-dir")) / "agentroom-leftovers"


async def note_leftovers(git: Git) -> None:
    """Remembers what is uncommitted now, such as what a set-up has left, as not being the agent's work."""
    stamps = {os.fsencode(path): stamp(git.folder / path) for path in await dirty(git)}
    write_atomically(await _leftovers_file(git), msgspec.json.encode(stamps))


async def split(
    git: Git, is_own: Callable[[str], bool | None] = lambda _: None
) -> tuple[list[str], list[str]]:
    """The agent's files, and the rest. Where `is_own` cannot say, it is the agent's unless a leftover."""
    file = await _leftovers_file(git)
    leftovers = msgspec.json.decode(file.read_bytes(), type=dict[bytes, str]) if file.exists() else None

    def is_work(path: str) -> bool:
        if (known := is_own(path)) is not None:
            return known
        return leftovers is not None and leftovers.get(os.fsencode(path)) != stamp(git.folder / path)

    found = {path: is_work(path) for path in await dirty(git)}
    return [path for path in found if found[path]], [path for path in found if not found[path]]


async def commit(git: Git, paths: Collection[str], message: str) -> None:
    """With the repository's hooks, ours among them. It also concludes a merge that is resolved."""
    unmerged = await git.entries("diff", "--name-only", "--diff-filter=U", "-z")
    if marked := [path for path in unmerged if _has_markers(git.folder / path)]:
        raise CommandError(f"{listed(map(code, marked))} still has conflict markers.", "Resolve them first.")
    if not await _commit(git, {*paths, *unmerged}, "--message", message):
        return
    # A formatter in a hook may rewrite a file without staging it.
    if rewritten := set(await dirty(git)).intersection(paths):
        await _commit(git, rewritten, "--amend", "--no-edit", "--allow-empty")


async def _commit(git: Git, paths: Collection[str], *options: str) -> bool:
    """False if there was nothing to commit."""
    await git.run("update-index", "--add", "--remove", "--replace", "-z", "--stdin", input=_joined(paths))
    staged = set(await git.entries("diff", "--cached", "--name-only", "--no-renames", "-z"))
    command, only = ["commit", "--quiet", *options], []
    if not await git.commit_of("MERGE_HEAD"):
        if not staged.intersection(paths):
            return False
        if staged.difference(paths):
            command += ["--only", "--pathspec-from-file=-", "--pathspec-file-nul"]
            only = [f":(literal){path}" for path in staged.intersection(paths)]
    try:
        await (await git.with_identity()).run(*command, input=_joined(only), seconds=_HOOK_SECONDS)
    except CommandError as error:
        raise CommandError(error.problem, _AFTER_FAILING) from None
    return True


def _joined(paths: Collection[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in sorted(paths))


def _has_markers(file: Path) -> bool:
    return file.is_file() and bool(_MARKER.search(file.read_bytes()))
