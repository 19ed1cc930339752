"""Matches patterns against leases: in a thread when there are many, and never for long."""

from collections.abc import Iterable

from agentroom_hub.protocol import limits
from agentroom_hub.protocol.leasebook import LeaseBook
from agentroom_hub.protocol.patterns import Pattern
from agentroom_hub.protocol.records import Lease
from agentroom_hub.room.core import threads
from agentroom_hub.room.core.act import Act

# Enough of each holder's leases for a refusal to name, or for a wait to choose from.
A_FEW = 50
# Characters on one side times characters on the other. Below this, a thread costs more than it saves.
_SMALL = 50_000
_TOO_SLOW = (
    f"Matching these paths against the room's leases takes more than {limits.MATCHING_SECONDS} s, which is "
    "the limit for one call. Give fewer patterns, or start them with a folder."
)


async def book_for(
    act: Act, leases: list[Lease], wanted: list[Pattern], most: int | None = None
) -> LeaseBook:
    """A book of these leases that answers at once for each of `wanted`."""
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
