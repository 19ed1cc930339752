"""Lease patterns, and whether two of them can name the same file.

A pattern is a few alternatives (from its braces). An alternative is a run of segments in which `**`
stands for any number of them, and a segment is a run of characters in which `*` does the same. The
two levels have one shape, so one function, `_meet`, decides both.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import groupby, product

from agentroom_hub.protocol import limits
from agentroom_hub.protocol.errors import Code, Refusal

Segments = tuple[str, ...]
Agree = Callable[[str, str], bool]

_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_ROOTED = re.compile(r"/|~/|[A-Za-z]:/")
_LEADING_DOTS = re.compile(r"^(\./+)+")
# Stems are indexed in Postgres, which bounds the size of an index entry.
_STEM_CHARACTERS = 200
# Patterns differ in size by thousands of times, so their cache is bounded in characters and not in entries.
_CACHED_CHARACTERS = 3_000_000
_CHARACTERS_FOR_AN_ENTRY = 40


@dataclass(frozen=True, slots=True)
class Pattern:
    text: str
    # The path of an edited file: `*` and braces in it are plain characters, and it is never a folder.
    literal: bool
    alternatives: tuple[Segments, ...]
    # The leading plain segments. Patterns can overlap only if one's stem starts with the other's.
    stem: str = field(init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "stem", _stem(self.alternatives))

    @property
    def single_path(self) -> bool:
        return len(self.alternatives) == 1 and not any(map(_is_wild, self.alternatives[0]))

    @property
    def size(self) -> int:
        """About how many characters it has with its braces spelled out."""
        return sum(len("/".join(each)) for each in self.alternatives)

    def shorter_stems(self) -> list[str]:
        """The stems of every pattern that could contain this one, its own included."""
        return ["", *(slash.string[: slash.end()] for slash in re.finditer("/", self.stem))]

    def overlaps(self, other: "Pattern") -> bool:
        return any(
            alternatives_overlap(ours, self.literal, theirs, other.literal)
            for ours, theirs in product(self.alternatives, other.alternatives)
        )


def _stem(alternatives: tuple[Segments, ...]) -> str:
    stem = ""
    for segment, *others in zip(*alternatives, strict=False):
        shared = all(other == segment for other in others)
        if not shared or _is_wild(segment) or len(stem) + len(segment) > _STEM_CHARACTERS:
            break
        stem += segment + "/"
    return stem


def alternatives_overlap(ours: Segments, ours_literal: bool, theirs: Segments, theirs_literal: bool) -> bool:
    return (
        _paths_meet(ours, theirs)
        or (not ours_literal and _is_folder_of(ours, theirs))
        or (not theirs_literal and _is_folder_of(theirs, ours))
    )


def fold(text: str) -> str:
    """The form in which paths and names are compared: file systems ignore case and Unicode form."""
    # Normalising a run of accents takes quadratic time, and no path or name is that long.
    if text.isascii() or len(text) > 4 * limits.PATTERN_CHARACTERS:
        return text.casefold()
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", text).casefold())


class _Cache(dict[tuple[str, bool], Pattern]):
    characters = 0

    def __missing__(self, key: tuple[str, bool]) -> Pattern:
        if self.characters > _CACHED_CHARACTERS:
            self.clear()
            self.characters = 0
        pattern = self[key] = _parse(*key)
        self.characters += len(key[0]) + pattern.size + _CHARACTERS_FOR_AN_ENTRY * len(pattern.alternatives)
        return pattern


_parsed = _Cache()


def parse(text: str, *, literal: bool = False) -> Pattern:
    return _parsed[text, literal]


def parse_all(texts: Iterable[str]) -> list[Pattern]:
    """Refuses as soon as they are too large together."""
    parsed, size = [], 0
    for pattern in map(parse, texts):
        parsed.append(pattern)
        if (size := size + pattern.size) > limits.SPELLED_OUT_CHARACTERS:
            raise Refusal(
                Code.TOO_LARGE,
                "With their braces spelled out, the patterns of one call can have at most "
                f"{limits.SPELLED_OUT_CHARACTERS:,} characters. Give fewer.",
            )
    return parsed


def _parse(text: str, literal: bool) -> Pattern:
    if len(text) > limits.PATTERN_CHARACTERS:
        raise Refusal(Code.TOO_LARGE, f"A path can have at most {limits.PATTERN_CHARACTERS:,} characters.")
    if literal:
        segments = _resolve(text, text)
        if not segments:
            raise Refusal(Code.INVALID, f"The path {text!r} names no file.")
        # Control characters never occur in a pattern, so they can stand in for the two wildcards.
        plain = tuple(fold(segment).translate({ord("*"): 1, ord("?"): 2}) for segment in segments)
        return Pattern("/".join(segments), True, (plain,))

    written = text.strip().replace("\\", "/")
    if not written or _CONTROL.search(written):
        raise Refusal(Code.INVALID, f"The pattern {text!r} is empty or holds a control character.")
    spellings = list(dict.fromkeys("/".join(_spell_out(each, text)) for each in _expand(written, text)))
    alternatives = tuple(_with_a_file_name(tuple(fold(each).split("/"))) for each in spellings)
    if spellings[1:] or "{" in written:
        # What `..` or `//` means inside braces depends on the alternative, so those stay as written.
        shown = _LEADING_DOTS.sub("", written) + "**" * written.endswith("/")
    else:
        shown = spellings[0]
    # The text is what gets stored, so it must read back as itself.
    return Pattern(shown, False, alternatives) if shown == text else parse(shown)


def _expand(written: str, text: str) -> list[str]:
    spellings, start = [""], 0
    # For each open brace, the spellings of what came before it and the choices that it has offered so far.
    opened: list[tuple[list[str], list[str]]] = []
    for mark in _marks_of_choice(written):
        finished = [each + written[start:mark] for each in spellings]
        spellings, start = [""], mark + 1
        if written[mark] == "{":
            opened.append((finished, []))
        else:
            opened[-1][1].extend(map(str.strip, finished))
        if written[mark] == "}":
            before, choices = opened.pop()
            spellings = list(dict.fromkeys(map("".join, product(before, dict.fromkeys(choices)))))
        if len(spellings) > limits.PATTERN_ALTERNATIVES:
            raise Refusal(
                Code.TOO_LARGE,
                f"The braces in {text[:80]!r} give more than {limits.PATTERN_ALTERNATIVES} alternatives.",
            )
    return [each + written[start:] for each in spellings]


def _marks_of_choice(written: str) -> list[int]:
    """Where the braces and commas that offer a choice are. Others, as in `{{name}}/setup.py`, are plain."""
    marks: list[int] = []
    opened: list[list[int]] = []
    for found in re.finditer("[{,}]", written):
        if found[0] == "{":
            opened.append([found.start()])
        elif opened and found[0] == ",":
            opened[-1].append(found.start())
        elif opened and len(brace_and_commas := opened.pop()) > 1:
            marks += [*brace_and_commas, found.start()]
    return sorted(marks)


def _spell_out(alternative: str, text: str) -> Segments:
    if _ROOTED.match(alternative):
        raise Refusal(Code.INVALID, f"{text!r} is an absolute path. Give it relative to the repository root.")
    segments = _resolve(alternative, text)
    names_a_folder = alternative.rpartition("/")[2] in ("", ".", "..")
    return (*segments, "**") if names_a_folder and segments[-1:] != ("**",) else segments


def _resolve(path: str, text: str) -> Segments:
    segments: list[str] = []
    for position, segment in enumerate(path.split("/")):
        leaves = not segments and (segment == ".." or (position == 0 and path.startswith("/")))
        if leaves:
            raise Refusal(Code.INVALID, f"{text!r} leaves the repository. Give a path inside its root.")
        if segment == "..":
            if segments.pop() == "**":
                raise Refusal(Code.INVALID, f"In {text!r}, '..' after '**' could mean any folder.")
        elif segment not in ("", "."):
            segments.append(segment)
    return tuple(segments)


def _with_a_file_name(segments: Segments) -> Segments:
    """`lib/**` means what is in `lib`, and not a file called `lib`."""
    return (*segments, "*") if segments[-1] == "**" else segments


def _is_wild(segment: str) -> bool:
    return "*" in segment or "?" in segment


def _is_folder_of(folder: Segments, inner: Segments) -> bool:
    return inner[: len(folder)] == folder and not any(map(_is_wild, folder))


def _paths_meet(ours: Segments, theirs: Segments) -> bool:
    return _meet(_runs(ours), _runs(theirs), _segments_meet)


def _runs(segments: Segments) -> Sequence[Segments]:
    """Splits at `**` as `str.split` does, with an empty run where one stands first or last."""
    if "**" not in segments:
        return [segments]
    runs = [tuple(run) for stars, run in groupby(segments, "**".__eq__) if not stars]
    return [(), *runs] if segments[0] == "**" else runs


@lru_cache(maxsize=4096)
def _segments_meet(ours: str, theirs: str) -> bool:
    return ours == theirs or _meet(ours.split("*"), theirs.split("*"), _characters_meet)


def _characters_meet(ours: str, theirs: str) -> bool:
    return ours == theirs or ours == "?" or theirs == "?"


def _meet(ours: Sequence[Sequence[str]], theirs: Sequence[Sequence[str]], agree: Agree) -> bool:
    """Whether one sequence can match both sides, each given as the runs between its stars."""

    def start_alike(a: Sequence[str], b: Sequence[str]) -> bool:
        return a == b or all(map(agree, a, b))

    if len(ours) == 1:
        ours, theirs = theirs, ours
    if len(ours) == 1:
        return len(ours[0]) == len(theirs[0]) and start_alike(ours[0], theirs[0])
    if not (start_alike(ours[0], theirs[0]) and start_alike(ours[-1][::-1], theirs[-1][::-1])):
        return False
    if len(theirs) > 1:
        # Each side's stars can swallow all of the other's middle, so only the ends can disagree.
        return True
    whole = theirs[0]
    position = len(ours[0])
    for run in ours[1:-1]:
        # Bit n stands for the run starting n places on, so that all places are tried at once.
        fits = ~0
        places = _places(whole, agree)
        for step, item in enumerate(run, position):
            fits &= places(item) >> step
        if not fits:
            return False
        # The leftmost fit, which is the lowest bit, leaves the most room for the runs that follow.
        position += (fits & -fits).bit_length() - 1 + len(run)
    return position <= len(whole) - len(ours[-1])


@lru_cache(maxsize=256)
def _places(whole: Sequence[str], agree: Agree) -> Callable[[str], int]:
    """Gives, for an item, a bit for each place in `whole` that agrees with it."""
    return cache(lambda item: sum(1 << place for place, other in enumerate(whole) if agree(item, other)))
