"""How a worktree differs from its last commit, new files included. It runs no diff tool."""

import re
from pathlib import Path

from agentroom_cli.conversations.entries import sendable
from agentroom_cli.git.process import git
from agentroom_cli.git.scratch_index import scratch_index
from agentroom_hub.protocol import limits
from agentroom_hub.protocol.conversations import FileDiff, Uncommitted

# JSON spells a control character with six bytes, and even a diff of nothing else must fit a frame.
_MOST_BYTES = 160 * limits.KIB
_HEADING = re.compile(r"^diff --git (.*)\n", re.MULTILINE)
_PLAIN = ("--no-ext-diff", "--no-textconv", "--no-color", "--no-renames", "--no-prefix", "--submodule=short")


def read(tree: Path) -> Uncommitted:
    with scratch_index(tree) as index:
        # Status 1: a repository inside this one has no commit yet.
        git(tree, "add", "--intent-to-add", "--ignore-errors", ".", index=index, allowed=[1])
        output = index.with_name("diff")
        settings = ("-c", "core.quotePath=false", "-c", "core.bigFileThreshold=1m")
        git(tree, *settings, "diff", *_PLAIN, f"--output={output}", "HEAD", "--", index=index)
        with output.open("rb") as file:
            text, cut = sendable(file.read(_MOST_BYTES).decode(errors="replace")), bool(file.read(1))
    headings = list(_HEADING.finditer(text))
    ends = [each.start() for each in headings[1:]] + [len(text)]
    files = [
        _file(heading[1], text[heading.end() : end]) for heading, end in zip(headings, ends, strict=False)
    ]
    return Uncommitted(files=files, cut=cut)


def _file(both_names: str, rest: str) -> FileDiff:
    _, mark, hunks = rest.partition("\n@@")
    return FileDiff(both_names[: len(both_names) // 2], (mark + hunks).removeprefix("\n"))
