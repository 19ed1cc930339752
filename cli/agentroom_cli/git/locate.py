"""Where in git an agent's changes to its files are: on which branch, in which commit, and how far out."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from msgspec import Struct

from agentroom_cli.git.checkout import Checkout
from agentroom_hub.protocol import limits
from agentroom_hub.protocol.arguments import FileVersion, HandOver
from agentroom_hub.protocol.records import Reach

_BRANCH_CHARACTERS = 255


class Base(Struct, frozen=True):
    """Where a tree stood before the agent changed something in it, and when, in seconds since 1970."""

    tree: str
    commit: str
    at: int = 0


class _Found(NamedTuple):
    commit: str
    file: FileVersion


async def describe(
    checkout: Checkout, bases: dict[str, Base], always: Collection[str] = ()
) -> list[HandOver]:
    """A report for each commit that holds work. A file as its base had it is left out, unless in `always`."""
    bases = dict(sorted(bases.items())[: limits.PATTERNS_IN_A_CLAIM])
    head, dirty = await checkout.head(), await checkout.dirty()
    aside = await _set_aside(checkout, {path: base for path, base in bases.items() if path not in dirty})
    here = {path: base for path, base in bases.items() if path not in aside}
    files = defaultdict(list)
    for commit, file in aside.values():
        files[commit].append(file)
    for file in await _checked_out(checkout, here, dirty, always):
        files[head].append(file)
    return [await locate(checkout, commit, theirs) for commit, theirs in files.items()]


async def locate(checkout: Checkout, commit: str, files: list[FileVersion]) -> HandOver:
    """Names the branch on which a teammate will find the commit."""
    branch = await checkout.branch()
    if commit != await checkout.head():
        branch = _preferring(branch, await checkout.branches_with(commit))
    if files and all(file.reach == "pushed" for file in files):
        # The branch may have moved on since the push, and may have another name on the remote.
        commit = await checkout.last_commit_to([file.path for file in files], commit) or commit
        branch = _preferring(branch, await checkout.remote_branches_with(commit))
    return HandOver(branch.encode(errors="replace").decode()[:_BRANCH_CHARACTERS], commit, files)


async def _checked_out(
    checkout: Checkout, bases: dict[str, Base], dirty: set[str], always: Collection[str]
) -> list[FileVersion]:
    unpushed = await checkout.unpushed(bases)
    blobs = await checkout.blobs_at("HEAD", bases) | await checkout.blobs_on_disk(dirty.intersection(bases))
    starts = {base.commit for base in bases.values()}
    before = {commit: await checkout.blobs_at(commit, bases) for commit in starts}
    files = []
    for path, base in bases.items():
        blob = blobs.get(path, "")
        if blob != before[base.commit].get(path, "") or path in always:
            reach: Reach = "uncommitted" if path in dirty else "unpushed" if path in unpushed else "pushed"
            marks = [] if path in dirty else await _marks(checkout, base, "HEAD", path)
            files.append(FileVersion(path, reach, blob, marks))
    return files


async def _set_aside(checkout: Checkout, bases: dict[str, Base]) -> dict[str, _Found]:
    """Work that is not in the worktree, because the agent has since stashed it or switched branch."""
    found = {}
    since = min((base.at for base in bases.values()), default=0)
    for path, (commit, at) in (await checkout.committed_aside(bases, since)).items():
        if path not in bases or at < bases[path].at:
            continue
        blob = (await checkout.blobs_at(commit, [path])).get(path, "")
        marks = await _marks(checkout, bases[path], commit, path)
        if not await checkout.has_had(path, blob, marks):
            found[path] = _Found(commit, FileVersion(path, await _reach(checkout, commit), blob, marks))
    return found


async def _reach(checkout: Checkout, commit: str) -> Reach:
    if await checkout.remote_branches_with(commit):
        return "pushed"
    # On no branch, it is a stash.
    return "unpushed" if await checkout.branches_with(commit) else "uncommitted"


async def _marks(checkout: Checkout, base: Base, commit: str, path: str) -> list[str]:
    marks = await checkout.marks_between(base.commit, commit, path) if base.commit else set()
    return sorted(marks)[: limits.MARKS_OF_A_CHANGE]


def _preferring(branch: str, candidates: list[str]) -> str:
    return branch if branch in candidates or not candidates else candidates[0]
