"""A set of leases that can say which of them cover a path without trying each."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby

from msgspec import Struct

from agentroom_hub.protocol.patterns import Pattern, Segments, alternatives_overlap, fold
from agentroom_hub.protocol.records import Lease

_WILDCARD = re.compile(r"[*?]")
_WILDCARD_OR_SLASH = re.compile(r"[*?/]")


# A book has one of these for each lease, and the garbage collector stops every room while it walks objects.
class _Outline(Struct, gc=False):
    """The plain ends of one alternative. Comparing these rules out most pairs for very little."""

    # All that comes before the first wildcard, and what the file's name has after the last.
    head: str
    tail: str
    wild: bool
    segments: Segments

    @classmethod
    def of(cls, segments: Segments) -> "_Outline":
        head, *rest = _WILDCARD.split("/".join(segments))
        return cls(head, (rest[-1] if rest else head).rpartition("/")[2], bool(rest), segments)


class _Entry(Struct, gc=False):
    outline: _Outline
    lease: Lease


def _unlimited() -> None: ...


class LeaseBook:
    def __init__(self, leases: Iterable[Lease] = ()) -> None:
        self._by_stem: defaultdict[str, dict[int, tuple[_Entry, ...]]] = defaultdict(dict)
        self._prepared: dict[Pattern, list[Lease]] = {}
        for lease in leases:
            self.put(lease)

    def __iter__(self) -> Iterator[Lease]:
        return (entries[0].lease for leases in self._by_stem.values() for entries in leases.values())

    def put(self, lease: Lease) -> None:
        shape = lease.shape
        entries = tuple(_Entry(_Outline.of(each), lease) for each in shape.alternatives)
        self._by_stem[shape.stem][lease.id] = entries
        self._prepared.clear()

    def drop(self, lease: Lease) -> None:
        stem = lease.shape.stem
        self._by_stem[stem].pop(lease.id, None)
        if not self._by_stem[stem]:
            del self._by_stem[stem]
        self._prepared.clear()

    def prepare(self, wanted: Iterable[Pattern], check: Callable[[], None], most: int | None = None) -> None:
        """Works out `covering` for each of these ahead of time, with the `most` oldest of each holder.

        It calls `check` at every step, which may raise to end it.
        """
        for _, (first, *alike) in groupby(sorted(wanted, key=_place), _place):
            near = self._near(first)
            self._prepared |= {each: _covering(each, *near, check, most) for each in (first, *alike)}

    def covering(self, wanted: Pattern) -> list[Lease]:
        """Oldest first."""
        found = self._prepared.get(wanted) if self._by_stem else []
        return _covering(wanted, *self._near(wanted), _unlimited, None) if found is None else found

    def against(self, agent: str, wanted: Pattern) -> list[Lease]:
        """The leases of others that keep `agent` from `wanted`. Where two cover one file, the older wins."""
        covering = self.covering(wanted)
        if wanted.literal and covering and covering[0].holder == agent:
            return []
        return [lease for lease in covering if lease.holder != agent]

    def _near(self, wanted: Pattern) -> tuple[list[_Entry], list[_Entry]]:
        """The plain and the wild alternatives of the leases whose stems allow an overlap."""
        stems = set(wanted.shorter_stems())
        if not wanted.literal:
            stem = wanted.stem
            stems.update(longer for longer in self._by_stem if longer.startswith(stem))
        leases = (each for stem in stems & self._by_stem.keys() for each in self._by_stem[stem].values())
        near = [entry for entries in leases for entry in entries]
        return [each for each in near if not each.outline.wild], [each for each in near if each.outline.wild]


def _place(pattern: Pattern) -> tuple[str, bool]:
    return pattern.stem, pattern.literal


def _covering(
    wanted: Pattern, plain: list[_Entry], wild: list[_Entry], check: Callable[[], None], most: int | None
) -> list[Lease]:
    file = fold(wanted.text) if wanted.single_path else None
    found: dict[int, Lease] = {}
    for ours in map(_Outline.of, wanted.alternatives):
        check()
        counts: Counter[str] = Counter()
        for entry in sorted(_candidates(ours, plain, wild), key=lambda entry: entry.lease.id):
            theirs, lease = entry.outline, entry.lease
            if lease.id in found or counts[lease.holder] == most:
                continue
            check()
            if alternatives_overlap(ours.segments, wanted.literal, theirs.segments, lease.literal) and not (
                file and file in map(fold, lease.given_away)
            ):
                found[lease.id] = lease
                counts[lease.holder] += 1
    return [found[id] for id in sorted(found)]


def _candidates(ours: _Outline, plain: list[_Entry], wild: list[_Entry]) -> list[_Entry]:
    """Leaves out only what cannot overlap. A plain path may be a folder, whose files can end in anything."""
    head, tail = ours.head, ours.tail
    pieces = _WILDCARD_OR_SLASH.split("/".join(ours.segments)) if ours.wild else [head]
    for piece in sorted(set(pieces) - {""}, key=len, reverse=True)[:3]:
        plain = [each for each in plain if piece in (path := each.outline.head) or head.startswith(path)]
    return plain + [
        each
        for each in wild
        if (
            (tail.endswith((theirs := each.outline).tail) or theirs.tail.endswith(tail) or not ours.wild)
            and (head.startswith(theirs.head) or theirs.head.startswith(head))
        )
    ]
