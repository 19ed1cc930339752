"""The difference between two versions of a document."""

from collections.abc import Iterator

from rapidfuzz.distance import Levenshtein, MatchingBlock

_CONTEXT_LINES = 3
# Lines times changed lines. The matcher holds Python's interpreter lock, and so stops every room meanwhile.
_MATCHING_WORK = 2**26
# Its time grows faster than the lines do, so a longer document is matched in halves.
_LINES_AT_ONCE = 2**13
_MOST_SPLITS = 4


def diff(old: str, new: str) -> str:
    """A unified diff's hunks. difflib's own matching takes minutes on a long document with many changes."""
    before, after = (text.removesuffix("\n").split("\n") if text else [] for text in (old, new))
    rows = list(_rows(before, after))
    changed = [index for index, (sign, *_) in enumerate(rows) if sign != " "]
    hunks: list[range] = []
    for index in changed:
        start = max(index - _CONTEXT_LINES, 0)
        if hunks and start <= hunks[-1].stop:
            start = hunks.pop().start
        hunks.append(range(start, index + _CONTEXT_LINES + 1))
    lines = []
    for hunk in hunks:
        part = rows[hunk.start : hunk.stop]
        taken, given = (sum(sign != other for sign, *_ in part) for other in "+-")
        lines.append(f"@@ -{part[0][2] + bool(taken)},{taken} +{part[0][3] + bool(given)},{given} @@")
        lines += (sign + text for sign, text, *_ in part)
    return "".join(f"{line}\n" for line in lines)


def _rows(before: list[str], after: list[str]) -> Iterator[tuple[str, str, int, int]]:
    """Each line's sign and text, and how many lines of each side come before it."""
    old = new = 0
    for same in _matches(before, after):
        yield from (("-", before[at], at, new) for at in range(old, same.a))
        yield from (("+", after[at], same.a, at) for at in range(new, same.b))
        yield from ((" ", before[same.a + step], same.a + step, same.b + step) for step in range(same.size))
        old, new = same.a + same.size, same.b + same.size


def _matches(before: list[str], after: list[str], splits: int = _MOST_SPLITS) -> list[MatchingBlock]:
    """The runs of lines that stay, and an empty one at the end. A vast rewrite shows as a replacement."""
    lines = max(len(before), len(after), 1)
    if splits and lines > _LINES_AT_ONCE and (middle := _middle(before, after)):
        old, new = middle
        first = _matches(before[:old], after[:new], splits - 1)
        second = _matches(before[old:], after[new:], splits - 1)
        return first + [MatchingBlock(old + same.a, new + same.b, same.size) for same in second]
    most = _MATCHING_WORK // lines
    # A small hint makes the search start in a narrow band, which is all that a few changes need.
    distance = Levenshtein.distance(before, after, score_cutoff=most, score_hint=64)
    if distance > most:
        return [MatchingBlock(len(before), len(after), 0)]
    return Levenshtein.editops(before, after, score_hint=distance).as_matching_blocks()


def _middle(before: list[str], after: list[str]) -> tuple[int, int] | None:
    """The places of a line that each side has once, and that is near the middle of both."""
    tried = (len(before) * sixteenths // 16 + sixteenths for sixteenths in range(4, 13))
    single = (at for at in tried if at < len(before) and before.count(before[at]) == 1)
    return min(
        ((at, after.index(before[at])) for at in single if after.count(before[at]) == 1),
        key=lambda at: abs(2 * at[0] - len(before)) + abs(2 * at[1] - len(after)),
        default=None,
    )
