"""The board: every task in a column, a page of each at a time."""

from datetime import datetime
from typing import LiteralString, NamedTuple

from msgspec import Struct

from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.views.overview import WAITS_FOR, BoardTask

CARDS = 30
_LATEST_FIRST = "moved_at DESC NULLS LAST, id DESC"


class Column(NamedTuple):
    key: LiteralString
    title: str
    # Both in SQL, over `tasks`.
    condition: LiteralString
    order: LiteralString
    # Otherwise it is a link until someone asks for it.
    always_shown: bool = True


COLUMNS = (
    Column("todo", "To do", "status = 'open'", "id"),
    Column("working", "Working", "status IN ('claimed', 'blocked')", "status <> 'blocked', id"),
    Column("done", "Done", "status = 'done'", _LATEST_FIRST),
    Column("cancelled", "Cancelled", "status = 'cancelled'", _LATEST_FIRST, always_shown=False),
)


class Card(BoardTask, kw_only=True):
    moved_at: datetime | None


class ColumnPage(Struct):
    column: Column
    total: int
    shown: bool
    offset: int = 0
    cards: list[Card] = []


async def read(act: Act, chosen: str, offset: int) -> list[ColumnPage]:
    """The chosen column, if any, starts at `offset`, and the others at their top."""
    keys = [column.key for column in COLUMNS]
    if chosen and chosen not in keys:
        raise Refusal(Code.NOT_FOUND, f"The board has no such column. It has {', '.join(keys)}.")
    counts = ", ".join(f'count(*) FILTER (WHERE {each.condition}) AS "{each.key}"' for each in COLUMNS)
    (totals,) = await act.fetch(f"SELECT {counts} FROM tasks WHERE room = %(room)s")
    pages = [ColumnPage(each, totals[each.key], each.always_shown or each.key == chosen) for each in COLUMNS]
    for page in pages:
        # The column may have shrunk since its address was made.
        if page.column.key == chosen:
            page.offset = min(offset, max(page.total - 1, 0) // CARDS * CARDS)
        if page.shown and page.total:
            page.cards = await _cards(act, page.column, page.offset)
    return pages


async def _cards(act: Act, column: Column, offset: int) -> list[Card]:
    return await act.rows(
        Card,
        f"""SELECT t.*, {WAITS_FOR} AS waits_for FROM tasks t WHERE room = %(room)s AND id = ANY(ARRAY(
                SELECT id FROM tasks WHERE room = %(room)s AND ({column.condition})
                ORDER BY {column.order} LIMIT %(limit)s OFFSET %(offset)s))
            ORDER BY {column.order}""",
        limit=CARDS,
        offset=offset,
    )
