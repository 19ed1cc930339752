"""Short hashes of the lines that a change adds and deletes. They outlast a squash or a rebase."""

import hashlib
import os
from collections.abc import Collection

# Marks travel as hexadecimal digits.
_ADDED, _DELETED = "a", "d"


def marks_of(patch: str) -> set[str]:
    """24 bits tell a file's lines apart, and are too few to give a line away."""
    lines = (line.rstrip() for line in patch.split("\n") if not line.startswith(("+++ ", "--- ")))
    return {
        (_ADDED if line[0] == "+" else _DELETED) + hashlib.sha256(os.fsencode(line[1:])).hexdigest()[:6]
        for line in lines
        if line.startswith(("+", "-")) and line[1:]
    }


def includes(history: set[str], change: Collection[str]) -> bool:
    """A squash leaves no trace of a line that came and went on its branch, so that deletion is not missed."""
    missing = (mark for mark in change if mark not in history)
    return not history.isdisjoint(change) and all(
        mark[0] == _DELETED and _ADDED + mark[1:] not in history for mark in missing
    )
