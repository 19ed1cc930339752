"""A delivery on its poster's machine. Git makes the patch there, so what is read is what is applied."""

import asyncio
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from agentroom_cli.changes import files as changed_files
from agentroom_cli.errors import CommandError
from agentroom_cli.files import write_atomically
from agentroom_cli.git.async_process import Git
from agentroom_cli.git.checkout import Checkout
from agentroom_cli.git.process import git
from agentroom_hub.protocol.diffs import ChangedFile
from agentroom_hub.protocol.quoting import inline
from agentroom_market.client import folders, sandbox, warnings
from agentroom_market.client.parcels import BadParcel, Delivery, File, Tests
from agentroom_market.client.posted import Posted
from agentroom_market.protocol import limits

TRIAL_SECONDS = 15
_PATCH = ("diff-tree", "-p", "--binary", "--no-renames", "--no-ext-diff", "--no-textconv")


@dataclass(frozen=True)
class Received:
    root: Path
    # The commit that was sent, with the delivery applied.
    tree: str
    patch: Path
    changes: list[ChangedFile]
    # By path.
    warnings: dict[str, list[str]]

    def with_tests(self, tests: Tests) -> dict[str, File]:
        return _tree_with_tests(self.root, self.tree, tests)


def receive(posted: Posted, delivery: Delivery) -> Received:
    root = posted.clone()
    tree = _build_tree(root, posted.commit, delivery)
    patch = posted.folder / "delivery.patch"
    write_atomically(patch, git(root, *_PATCH, posted.commit, tree).stdout, mode=0o600)
    changes = asyncio.run(changed_files.changed(Git(root), posted.commit, tree))
    found = {
        each.path: remarks
        for each in changes
        if (
            remarks := list(
                warnings.about(each, delivery.files.get(each.path), posted.brief.files, posted.named)
            )
        )
    }
    for path in sorted(_ignored(root, [each.path for each in changes if each.status == "added"])):
        found.setdefault(path, []).append("is ignored here, so `git status` will not show it")
    return Received(root, tree, patch, changes, found)


def _ignored(root: Path, new: list[str]) -> set[str]:
    """Git would fail for a path that leads through a link."""
    real = root.resolve()
    plain = [each for each in new if (real / each).parent.resolve() == (real / each).parent]
    return asyncio.run(Checkout(root).ignored(plain))


def _build_tree(root: Path, commit: str, delivery: Delivery) -> str:
    """It touches neither the clone's index nor its files."""
    with tempfile.TemporaryDirectory() as aside:
        index, copies = Path(aside, "index"), [Path(aside, str(each)) for each in range(len(delivery.files))]
        for copy, file in zip(copies, delivery.files.values(), strict=True):
            copy.write_bytes(file.content)
        names = b"".join(os.fsencode(each) + b"\n" for each in copies)
        blobs = (
            git(root, "hash-object", "-w", "--no-filters", "--stdin-paths", input=names)
            .stdout.decode()
            .split()
        )
        entries = [f"0 {'0' * len(commit)}\t{path}" for path in delivery.deleted]
        entries += (
            f"{file.mode} {blob}\t{path}"
            for (path, file), blob in zip(delivery.files.items(), blobs, strict=True)
        )
        git(root, "read-tree", commit, index=index)
        listing = "".join(f"{each}\0" for each in entries).encode()
        git(root, "update-index", "-z", "--index-info", input=listing, index=index)
        tree = git(root, "write-tree", index=index).stdout.decode().strip()
    # Git passes over a path that it will not have, and does not fail.
    if missing := delivery.files.keys() - folders.listed_in(root, tree).keys():
        raise BadParcel(f"Git will not take its path {inline(min(missing))}.")
    return tree


def try_without(root: Path, commit: str, tests: Tests) -> sandbox.Outcome:
    """Runs the tests for a few seconds on the commit that was sent."""
    return sandbox.run(_tree_with_tests(root, commit, tests), tests, seconds=TRIAL_SECONDS)


def _tree_with_tests(root: Path, tree: str, tests: Tests) -> dict[str, File]:
    """The tests replace all that is in their folder, and any file or link that stands in its way."""
    folder = PurePosixPath(tests.folder)
    entries = {
        path: entry
        for path, entry in folders.listed_in(root, tree).items()
        if not (PurePosixPath(path).is_relative_to(folder) or folder.is_relative_to(path))
    }
    if (size := sum(each.size for each in entries.values())) > limits.TREE_BYTES:
        raise CommandError(
            f"The commit has {size // limits.MIB:,} MiB of files, and tests run on at most "
            f"{limits.TREE_BYTES // limits.MIB}."
        )
    return folders.read_blobs(root, entries) | tests.files
