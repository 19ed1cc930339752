"""The board: every task, and every change that has no task, in a column, a page of each at a time."""

from datetime import datetime
from typing import LiteralString, NamedTuple

from msgspec import Struct

from agentroom_hub.protocol.changes import OPEN, WAITING, Change
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.landing import access
from agentroom_hub.room.views import landing
from agentroom_hub.room.views.landing import Landing, Progress
from agentroom_hub.room.views.overview import WAITS_FOR, BoardTask
from agentroom_hub.room.work import changes

CARDS = 30
_OLDEST_FIRST = "task, change"
_LATEST_FIRST = "moved_at DESC NULLS LAST, task DESC, change DESC"
# A row for each card. Its status is a task's, or "review" while its change waits.
_PLACES = f"""(
    SELECT t.id AS task, c.id AS change, t.moved_at,
           CASE WHEN c.id IS NULL THEN t.status ELSE 'review' END AS status
    FROM tasks t LEFT JOIN changes c ON (c.room, c.task) = (t.room, t.id) AND c.stage IN {WAITING}
    WHERE t.room = %(room)s
    UNION ALL
    SELECT NULL, id, moved_at, CASE stage WHEN 'returned' THEN 'claimed' WHEN 'landed' THEN 'done'
                                          WHEN 'withdrawn' THEN 'cancelled' ELSE 'review' END
    FROM changes WHERE room = %(room)s AND task IS NULL) places"""


class Column(NamedTuple):
    key: LiteralString
    title: str
    # Both in SQL, over `_PLACES`.
    condition: LiteralString
    order: LiteralString
    # Otherwise it is a link until someone asks for it.
    always_shown: bool = True


_TO_DO = Column("todo", "To do", "status = 'open'", _OLDEST_FIRST)
_WORKING = Column(
    "working", "Working", "status IN ('claimed', 'blocked')", f"status <> 'blocked', {_OLDEST_FIRST}"
)
_REVIEW = Column("review", "Review", "status = 'review'", "change")
_DONE = Column("done", "Done", "status = 'done'", _LATEST_FIRST)
_CANCELLED = Column("cancelled", "Cancelled", "status = 'cancelled'", _LATEST_FIRST, always_shown=False)

COLUMNS = (_TO_DO, _WORKING, _DONE, _CANCELLED)
COLUMNS_WITH_LANDING = (_TO_DO, _WORKING, _REVIEW, _DONE._replace(title="Landed"), _CANCELLED)


class MovedTask(BoardTask, kw_only=True):
    moved_at: datetime | None


class Card(Struct):
    """It has one of the two, or both."""

    task: MovedTask | None
    progress: Progress | None


class ColumnPage(Struct):
    column: Column
    total: int
    shown: bool
    offset: int = 0
    cards: list[Card] = []


class Board(Struct):
    pages: list[ColumnPage]
    # The projects whose changes the reader can review.
    reviews_in: set[str]


class _Place(Struct):
    task: int | None
    change: int | None


async def read(act: Act, chosen: str, offset: int) -> Board:
    """The chosen column, if any, starts at `offset`, and the others at their top."""
    state = await landing.read(act)
    columns = COLUMNS_WITH_LANDING if landing.bases_in_use(act, state) else COLUMNS
    keys = [column.key for column in columns]
    if chosen and chosen not in keys:
        raise Refusal(Code.NOT_FOUND, f"The board has no such column. It has {', '.join(keys)}.")
    counts = ", ".join(f'count(*) FILTER (WHERE {each.condition}) AS "{each.key}"' for each in columns)
    (totals,) = await act.fetch(f"SELECT {counts} FROM {_PLACES}")
    pages = [ColumnPage(each, totals[each.key], each.always_shown or each.key == chosen) for each in columns]
    for page in pages:
        # The column may have shrunk since its address was made.
        if page.column.key == chosen:
            page.offset = min(offset, max(page.total - 1, 0) // CARDS * CARDS)
        if page.shown and page.total:
            page.cards = await _cards(act, state, page.column, page.offset)
    return Board(pages, {each for each in state.bases if act.me in access.readers(act, each, state.machines)})


async def _cards(act: Act, state: Landing, column: Column, offset: int) -> list[Card]:
    places = await act.rows(
        _Place,
        f"""SELECT task, change FROM {_PLACES} WHERE {column.condition}
            ORDER BY {column.order} LIMIT %(limit)s OFFSET %(offset)s""",
        limit=CARDS,
        offset=offset,
    )
    found = await act.rows(
        MovedTask,
        f"SELECT t.*, {WAITS_FOR} AS waits_for FROM tasks t WHERE room = %(room)s AND id = ANY(%(ids)s)",
        ids=[each.task for each in places if each.task],
    )
    tasks = {task.id: task for task in found}
    related = await _changes(act, places)
    cards = []
    for place in places:
        task = tasks[place.task] if place.task else None
        change = next((each for each in related if _belongs(each, place, task)), None)
        cards.append(Card(task, state.progress(change) if change else None))
    return cards


async def _changes(act: Act, places: list[_Place]) -> list[Change]:
    """Open ones first, and then the latest."""
    if "change" not in act.counters:
        return []
    return await act.rows(
        Change,
        f"""SELECT * FROM changes WHERE room = %(room)s AND (id = ANY(%(ids)s) OR task = ANY(%(tasks)s))
            ORDER BY {changes.IS_OPEN} DESC, id DESC""",
        ids=[each.change for each in places if each.change],
        tasks=[each.task for each in places if each.task],
    )


def _belongs(change: Change, place: _Place, task: MovedTask | None) -> bool:
    if task is None:
        return change.id == place.change
    # What landed before a task was reopened says nothing of it now.
    is_current = change.stage in OPEN or (change.stage == "landed" and task.status == "done")
    return change.task == task.id and is_current
