"""Makes entries and pages that are small and plain enough to cross the hub."""

import difflib
import re
from collections.abc import Iterable

import msgspec

from agentroom_hub.protocol import limits, quoting
from agentroom_hub.protocol.conversations import Entry, FileDiff

# Colours and cursor movements, which commands print for a terminal.
_ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_LEFT_OUT = "\n[… the middle is left out …]\n"
_TITLE_BYTES = 4 * limits.KIB
_FILES = 50
# difflib takes quadratic time, so beyond this many lines a change shows as a replacement.
_LINES_MATCHED = 2000


def sendable(text: str) -> str:
    """JSON cannot hold half a surrogate pair, and the hub refuses a NUL."""
    return _ESCAPES.sub("", text.encode(errors="replace").decode()).replace("\0", "\ufffd")


def both_ends(text: str, budget: int = limits.ENTRY_BYTES) -> str:
    """A command says what it does first, and how it ended last."""
    if len(data := sendable(text).encode()) <= budget:
        return data.decode()
    half = (budget - quoting.size(_LEFT_OUT)) // 2
    return data[:half].decode(errors="ignore") + _LEFT_OUT + data[-half:].decode(errors="ignore")


def bounded(entry: Entry) -> Entry:
    entry.text, entry.title = both_ends(entry.text), both_ends(entry.title, _TITLE_BYTES)
    diffs = entry.diffs[:_FILES]
    share = limits.ENTRY_BYTES // max(len(diffs), 1)
    entry.diffs = [FileDiff(both_ends(each.path, 500), both_ends(each.diff, share)) for each in diffs]
    entry.steps = entry.steps[:_FILES]
    for step in entry.steps:
        step.text = both_ends(step.text, 400)
    return entry


def one_page(entries: Iterable[Entry]) -> list[Entry]:
    """As many of the first as fit. It takes no more from `entries` than that."""
    page, size = [], 0
    for entry in entries:
        page.append(entry)
        size += len(msgspec.json.encode(entry))
        if len(page) == limits.ENTRIES_IN_A_PAGE or size > limits.CONVERSATION_PAGE_BYTES:
            break
    return page


def diff_of(path: str, old: str, new: str) -> FileDiff:
    before, after = old.splitlines(), new.splitlines()
    same = next((at for at, pair in enumerate(zip(before, after, strict=False)) if pair[0] != pair[1]), 0)
    skipped = max(same - 3, 0)
    before, after = before[skipped:], after[skipped:]
    while len(before) > 3 and len(after) > 3 and before[-4:] == after[-4:]:
        del before[-1], after[-1]
    if max(len(before), len(after)) > _LINES_MATCHED:
        lines = ["@@", *(f"-{line}" for line in before), *(f"+{line}" for line in after)]
    else:
        lines = list(difflib.unified_diff(before, after, lineterm=""))[2:]
    return FileDiff(path, "".join(f"{line}\n" for line in lines))
