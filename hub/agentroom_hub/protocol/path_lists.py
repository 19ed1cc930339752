"""Reads paths as people and models type them: several to a line, in quotes, or after a bullet.

Commas and spaces also occur in file names. Where either reading is likely the text is refused, since the
wrong one would give a lease that protects nothing. Every path that this gives reads back as itself, because a
link reads a call's arguments before the hub does.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from agentroom_hub.protocol import fields, patterns
from agentroom_hub.protocol.errors import Code, Refusal, about

_PLAIN = re.compile(r"[\w./*?-]*[\w/*?]")
_FENCE = re.compile(r"```\w*")
_BULLET = re.compile(r"(?:[-*+•\u2013]|\d{1,3}[.)]) +(?:\[[ xX]\] +)?")
_BRACKETED = re.compile(r"""\[( *+["'].*|[^\[\],]*+,[^\[\]]*+)\]""")
# An apostrophe within a name opens nothing.
_QUOTED = re.compile(
    r"""(?<![^ ,;])(?:"([^"]+)"|'([^']+)'|`([^`]+)`|“([^“”]+)”|"""
    r"\u2018([^\u2018\u2019]+)\u2019)(?=[ ,;]|\.?$)"
)
_QUOTES = tuple('"`“”')
_PUNCTUATION = ",;\uff0c\u3001"
_GAP = re.compile(rf"[ {_PUNCTUATION}]+(?:(?:and|&) +)?")
_EXTENSION = r"\.[A-Za-z]\w{0,11}"
_ENDING = re.compile(rf"(?:{_EXTENSION}|[/*}}])\Z")
_FULL_STOP = re.compile(rf"({_EXTENSION})\.\Z")


def read(entries: list[str], field: str = "paths", *, split: bool = True) -> list[str]:
    """The patterns in their stored spelling, each once. Without `split`, every line is one pattern."""
    with about(field):
        paths = [line for entry in fields.paths(entries, field) for line in _lines(entry)]
        if split:
            paths = [path for line in fields.paths(paths, field) for path in _read_line(line)]
        if entries and not paths:
            raise Refusal(Code.INVALID, f"`{field}` names no path.")
        return list(dict.fromkeys(each.text for each in patterns.parse_all(fields.paths(paths, field))))


def is_plain(entry: str) -> bool:
    """Whether it can only be one path."""
    return bool(_PLAIN.fullmatch(entry))


def _lines(entry: str) -> list[str]:
    lines = (line.strip() for line in re.split(r"[\r\n\t]", entry.replace("\ufeff", "")))
    # A blank entry is kept, to be refused.
    return list(filter(None, lines)) or [entry]


def _read_line(line: str) -> Iterator[str]:
    if is_plain(line) or not line.strip():
        yield line
        return
    if _FENCE.fullmatch(line):
        return
    # Text that was copied from a web page may have a no-break space after a comma or a bullet.
    line = re.sub(r"(?<=[,;•])\xa0", " ", line)
    if bullet := _BULLET.match(line):
        line = line[bullet.end() :]
    if bracketed := _BRACKETED.fullmatch(line):
        line = bracketed[1]
    start = 0
    for quoted in _QUOTED.finditer(line):
        yield from _read_between_quotes(line[start : quoted.start()])
        yield from _split(quoted[quoted.lastindex or 0])
        start = quoted.end()
    yield from _read_between_quotes(line[start:]) if start else _split(line)


def _read_between_quotes(text: str) -> Iterator[str]:
    text = text.strip(f" {_PUNCTUATION}").removeprefix("and ").removesuffix(" and")
    if text in ("", ".", "and", "&"):
        return
    for path in _split(text):
        if not ("/" in path or _ENDING.search(path)):
            raise Refusal(Code.INVALID, f"{path[:80]!r} does not look like a path. Give only the paths.")
        yield path


def _split(text: str) -> Iterator[str]:
    text = _without_backslashes(text).strip(f" {_PUNCTUATION}")
    gaps = list(_GAP.finditer(_mask_braces(text)))
    starts, ends = [0, *(gap.end() for gap in gaps)], [*(gap.start() for gap in gaps), len(text)]
    words = [text[start:end] for start, end in zip(starts, ends, strict=True)]
    start, folder = 0, _top_folder(words[0])
    for gap, (before, after) in zip(gaps, pairwise(words), strict=True):
        if _separates(before, gap[0], after, same_folder=bool(folder) and folder == _top_folder(after)):
            yield _tidy(text[start : gap.start()])
            start, folder = gap.end(), _top_folder(after)
    if text:
        yield _tidy(text[start:])


def _separates(before: str, gap: str, after: str, *, same_folder: bool) -> bool:
    is_whole, is_spaces = bool(_ENDING.search(before)), not gap.strip()
    is_punctuated = any(mark in gap for mark in _PUNCTUATION)
    if after.startswith(("./", "**/")) or before.endswith(("/", "/**")):
        return True
    if (is_whole and (same_folder or not is_spaces)) or (is_punctuated and same_folder):
        return True
    if is_whole or same_folder or is_punctuated:
        raise Refusal(
            Code.INVALID,
            f"{before[-80:] + gap[:8] + after[:80]!r} could be one path or two. Give each on a line of its "
            f"own. If it is one, write {'?' * len(gap[:8])} in place of {gap[:8]!r}.",
        )
    return False


def _top_folder(word: str) -> str:
    folder, slash, _ = word.removeprefix("./").partition("/")
    return folder if slash else ""


def _tidy(path: str) -> str:
    if path.startswith(_QUOTES) or (path.endswith(_QUOTES) and sum(map(path.count, _QUOTES)) % 2):
        raise Refusal(Code.INVALID, f"{path[:80]!r} has a stray quote. Remove it, or write ? in its place.")
    return _FULL_STOP.sub(r"\1", path)


def _without_backslashes(text: str) -> str:
    """A backslash is Windows's slash, unless it plainly escapes a space or a bracket as in a shell."""
    if re.search(r"\\[\])]", text) or not re.search(r"\\(?! )", text):
        text = re.sub(r"\\([ \[\]()])", r"\1", text)
    return text.replace("\\", "/")


def _mask_braces(text: str) -> str:
    """The same length of text, with nothing inside braces that could be taken for a gap."""
    opened: list[int] = []
    outermost: list[tuple[int, int]] = []
    for brace in re.finditer("[{}]", text):
        if brace[0] == "{":
            opened.append(brace.end())
        elif opened:
            start = opened.pop()
            while outermost and outermost[-1][0] > start:
                outermost.pop()
            outermost.append((start, brace.start()))
    masked = list(text)
    for start, end in outermost:
        masked[start:end] = "_" * (end - start)
    return "".join(masked)
