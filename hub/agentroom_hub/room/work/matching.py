"""Matches patterns against leases: in a thread when there are many, and never for long."""

import re
from collections.abc import Iterable

import msgspec

from agentroom_hub.protocol import limits
from agentroom_hub.protocol.leasebook import LeaseBook
from agentroom_hub.protocol.patterns import Pattern, Segments
from agentroom_hub.protocol.records import Lease
from agentroom_hub.room.core import threads
from agentroom_hub.room.core.act import Act

# Enough of each holder's leases for a refusal to name, or for a wait to choose from.
A_FEW = 50
# Characters on one side times characters on the other. Below this, a thread costs more than it saves.
_SMALL = 50_000
_MOST_CLUES = 16
# Past this many stems, it is cheaper to read every lease of the room.
_MOST_LOOKUPS = 4000
_TOO_SLOW = (
    f"Matching these paths against the room's leases takes more than {limits.MATCHING_SECONDS} s, which is "
    "the limit for one call. Give fewer patterns, or start them with a folder."
)


async def read_near(act: Act, wanted: list[Pattern]) -> list[Lease]:
    """The leases whose stems allow an overlap, less the plain paths that lack what the patterns spell out."""
    if sum(each.stem.count("/") for each in wanted) > _MOST_LOOKUPS:
        return await act.rows(Lease, "SELECT * FROM leases WHERE room = %(room)s")
    # Only the index of stems gives this order unsorted. With any other, which the planner may choose for a
    # room that has only just grown, each lookup would scan the whole room.
    act.sql.write("SET LOCAL enable_sort = off")
    found = await act.rows(
        Lease,
        """SELECT l.* FROM json_array_elements_text(%(outer)s) AS shorter, LATERAL (
               SELECT * FROM leases WHERE room = %(room)s AND stem >= shorter AND stem <= shorter
               ORDER BY stem OFFSET 0) l
           UNION ALL
           SELECT l.* FROM unnest(%(inner)s::text[], %(ends)s::text[]) AS span (low, high), LATERAL (
               SELECT * FROM leases WHERE room = %(room)s AND stem > low AND stem < high
                   AND (stem LIKE ANY(%(clues)s::text[]) OR stem <> lower(pattern COLLATE "C") || '/')
               ORDER BY stem OFFSET 0) l""",
        **_search(wanted),
    )
    act.sql.write("SET LOCAL enable_sort = on")
    return found


def _search(wanted: list[Pattern]) -> dict[str, object]:
    outer = {stem for pattern in wanted for stem in pattern.shorter_stems()}
    wide = [pattern for pattern in wanted if not pattern.literal]
    inner: list[str] = []
    for stem in sorted({pattern.stem for pattern in wide}):
        if not (inner and stem.startswith(inner[-1])):
            inner.append(stem)
    few = sum(len(pattern.alternatives) for pattern in wide) <= _MOST_CLUES
    return {
        "outer": msgspec.json.encode(outer).decode(),
        "inner": inner,
        # A stem ends in "/", and "0" is the next character, so each range holds the stems that start with it.
        "ends": [stem[:-1] + "0" if stem else chr(0x10FFFF) for stem in inner],
        "clues": [_clue(pattern.stem, each) for pattern in wide for each in pattern.alternatives]
        if few
        else ["%"],
    }


def _clue(stem: str, alternative: Segments) -> str:
    """A LIKE pattern for every plain path below the stem that can overlap the alternative."""
    rest = "/".join(alternative)[len(stem) :]
    if not re.match("[^/]*[*?]", rest):
        # A lease on the folder that comes next would overlap, whatever follows.
        return "%"
    longest: str = max(re.split(r"[*?/%_\\]", rest), key=len)
    return f"%{longest}%"


async def book_for(
    act: Act, leases: list[Lease], wanted: list[Pattern], most: int | None = None
) -> LeaseBook:
    """A book of these leases that answers at once for each of `wanted`."""
    if not leases:
        return LeaseBook()
    if _size(each.pattern for each in leases) * max(_size(each.text for each in wanted), 50) < _SMALL:
        return _match(leases, wanted, most)
    return await threads.run(act.room.id, _match, leases, wanted, most)


def _size(patterns: Iterable[str]) -> int:
    return sum(len(each) * (limits.PATTERN_ALTERNATIVES if "{" in each else 1) for each in patterns)


def _match(leases: list[Lease], wanted: list[Pattern], most: int | None) -> LeaseBook:
    book, check = LeaseBook(), threads.time_limit(limits.MATCHING_SECONDS, _TOO_SLOW)
    for lease in leases:
        check()
        book.put(lease)
    book.prepare(wanted, check, most)
    return book
