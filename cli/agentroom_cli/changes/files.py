"""The files that differ between two commits, and which of them need a person's review."""

import os
import re
from pathlib import PurePosixPath

from agentroom_cli.git.async_process import Git
from agentroom_hub.protocol import limits
from agentroom_hub.protocol.diffs import ChangedFile

# They decide what runs on people's machines, or what counts as tested. Case is ignored, as some disks do.
_SENSITIVE = re.compile(
    r"""(?:^|/)(?:
        agentroom\.toml | \.agentroom | \.worktreeinclude | \.gitmodules | \.envrc
      | \.husky | \.githooks | \.?lefthook(?:-local)?(?:\.\w+)? | \.pre-commit-config\.ya?ml
      | \.claude | \.codex | \.cursor | \.gemini | \.opencode | \.agents | opencode\.jsonc? | \.?mcp\.json
      | \.github/(?:hooks|workflows|copilot|extensions)
    )(?:/|$)""",
    re.IGNORECASE | re.VERBOSE,
)
_STATUSES = {"A": "added", "D": "deleted", "R": "renamed"}
_KINDS = {"120000": "a symbolic link", "160000": "a submodule"}
# Git takes a larger file for binary, and so never holds a diff of it in memory.
SMALL_DIFFS = "core.bigFileThreshold=8m"


def shown(path: str) -> str:
    """A path that is not UTF-8 cannot travel as it is."""
    return os.fsencode(path).decode(errors="replace")


async def changed(git: Git, before: str, after: str) -> list[ChangedFile]:
    """With paths as git has them. It runs no diff tool and no filter."""
    listing = ("diff-tree", "-r", "-z", "-M", "--raw", "--numstat", "--ignore-submodules=none")
    entries = iter(await git.setting(SMALL_DIFFS).entries(*listing, before, after))
    files: list[ChangedFile] = []
    counted = 0
    for entry in entries:
        if entry.startswith(":"):
            old_mode, new_mode, _, _, letter = entry[1:].split()
            old_path = next(entries) if letter.startswith("R") else ""
            status, remark = _STATUSES.get(letter[0], "changed"), _remark(old_mode, new_mode)
            files.append(ChangedFile(path=next(entries), old_path=old_path, status=status, remark=remark))
            continue
        added, removed, path = entry.split("\t", 2)
        if not path:
            # A rename's two paths follow.
            next(entries), next(entries)
        file, counted = files[counted], counted + 1
        file.binary = added == "-"
        file.added, file.removed = (0, 0) if file.binary else (int(added), int(removed))
    hooks = await git.text("config", "core.hooksPath", allowed=[1])
    for file in files:
        file.sensitive = any(is_sensitive(path, hooks) for path in (file.path, file.old_path))
    return files


def _remark(old_mode: str, new_mode: str) -> str:
    if kind := _KINDS.get(new_mode) or _KINDS.get(old_mode):
        return kind
    if old_mode == new_mode or "100755" not in (old_mode, new_mode) or not int(new_mode):
        return ""
    return "made executable" if new_mode == "100755" else "no longer executable"


def is_sensitive(path: str, hooks_folder: str = "") -> bool:
    in_hooks = bool(path and hooks_folder) and PurePosixPath(path).is_relative_to(hooks_folder)
    return in_hooks or bool(_SENSITIVE.search(path))


def sensitive_among(files: list[ChangedFile]) -> list[str]:
    found = [shown(file.path)[: limits.PATTERN_CHARACTERS] for file in files if file.sensitive]
    return found[: limits.FILES_NAMED]
