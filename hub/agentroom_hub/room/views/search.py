"""Searches a room. A hit has every word asked for, each at the start of one of its own."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import get_args

import msgspec
from msgspec import Struct

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import fields
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.records import Hit, HitKind, OtherHit
from agentroom_hub.room.core import threads
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.handlers import handles
from agentroom_hub.room.search import index, words
from agentroom_hub.room.search.entries import Kind

QUERY_CHARACTERS = 200
KINDS: tuple[Kind, ...] = get_args(Kind)
_EXCERPT_CHARACTERS = 160
_LEAD_IN = 40
_FOR_A_MODEL = 8
# A common word is in enough of this many newest entries of a kind, and its other places are never read.
_RECENT = 300

# Each gives `found`: the keys of matching entries, one for each record, and its main text if that matches.
_AMONG_THE_RECENT = """WITH found AS (
    SELECT e.* FROM unnest(%(kinds)s::text[], %(queries)s::tsquery[]) k (kind, query), LATERAL (
        SELECT DISTINCT ON (id) kind, id, part, chunk FROM (
            SELECT * FROM search_entries WHERE room = %(room)s AND kind = k.kind
            ORDER BY id DESC LIMIT %(recent)s) recent
        WHERE words @@ k.query ORDER BY id DESC, part, chunk LIMIT %(most)s) e)"""
# Materialized, so that the words' index is used, and the planner is not tempted to walk the whole room.
_AMONG_ALL = """WITH matching AS MATERIALIZED (
        SELECT room, kind, id, part, chunk, seq FROM search_entries WHERE words @@ %(query)s::tsquery),
    found AS (
        SELECT DISTINCT ON (kind, id) * FROM matching WHERE room = %(room)s AND kind = ANY(%(kinds)s)
        ORDER BY kind, id DESC, part, chunk)"""
# A task's parts are lines of the feed. Those of other records are shown with the record.
_WHOLE = """LATERAL (
    SELECT kind, id, part, label, by, at, text AS excerpt, coalesce(
        (SELECT seq FROM search_entries
         WHERE (room, kind, id, part, chunk) = (e.room, e.kind, e.id, '', 0) AND kind <> 'task'), seq) AS seq
    FROM search_entries e WHERE room = %(room)s AND (kind, id, part, chunk) = (f.kind, f.id, f.part, f.chunk)
    OFFSET 0) whole"""


class Result(Struct):
    kind: Kind
    id: int
    part: str
    label: str
    by: str
    at: datetime
    excerpt: str
    # The event at which the feed shows it.
    seq: int


class Results(Struct):
    results: list[Result]
    # False while the room's past is still being indexed.
    complete: bool = True
    # How many there are of each kind, on all pages.
    counts: dict[Kind, int] = {}


@handles(ops.SEARCH_ROOM)
async def search_room(act: Act, given: takes.SearchRoom) -> gives.Hits:
    found = await newest(act, given.query, _FOR_A_MODEL, [kind for kind in KINDS if kind != "tool"])
    rows = [msgspec.structs.asdict(each) for each in found.results]
    return gives.Hits(
        msgspec.convert([row for row in rows if row["kind"] in get_args(HitKind)], list[Hit]),
        msgspec.convert([row for row in rows if row["kind"] not in get_args(HitKind)], list[OtherHit]),
        found.complete,
    )


async def newest(act: Act, query: str, most: int, kinds: Sequence[Kind] = KINDS) -> Results:
    """Up to `most` of each kind, the newest first."""
    if not (wanted := _words_of(query)):
        return Results([])
    complete = await index.catch_up(act, tool_calls="tool" in kinds)
    found = await act.rows(
        Result,
        f"{_AMONG_THE_RECENT} SELECT whole.* FROM found f, {_WHOLE}",
        kinds=list(kinds),
        queries=[index.tsquery(act.room.id, kind, wanted) for kind in kinds],
        recent=_RECENT,
        most=most,
    )
    counts = Counter(each.kind for each in found)
    if scarce := [kind for kind in kinds if counts[kind] < most]:
        found = [each for each in found if each.kind not in scarce] + await act.rows(
            Result,
            f"""{_AMONG_ALL} SELECT whole.* FROM (
                    SELECT *, row_number() OVER (PARTITION BY kind ORDER BY id DESC) AS place FROM found) f,
                {_WHOLE} WHERE place <= %(most)s""",
            kinds=scarce,
            query=_in_any(act, scarce, wanted),
            most=most,
        )
    found.sort(key=lambda each: (KINDS.index(each.kind), -each.id))
    return Results(await _with_excerpts(act, found, query), complete)


async def page(act: Act, query: str, kind: Kind | None, most: int, offset: int) -> Results:
    """One page of all the results, or of one kind's, the newest first."""
    if not query.strip() or not (wanted := _words_of(query)):
        return Results([])
    complete = await index.catch_up(act, tool_calls=True)
    (row,) = await act.fetch(
        f"""{_AMONG_ALL} SELECT
               (SELECT coalesce(json_object_agg(kind, count), '{{}}')
                FROM (SELECT kind, count(*) FROM found GROUP BY kind) kinds) AS counts,
               ARRAY(SELECT to_json(whole) FROM (
                         SELECT * FROM found WHERE kind = coalesce(%(kind)s, kind)
                         ORDER BY seq DESC, kind DESC, id DESC LIMIT %(most)s OFFSET %(offset)s) f, {_WHOLE}
                     ORDER BY f.seq DESC, f.kind DESC, f.id DESC) AS results""",
        kinds=list(KINDS),
        query=_in_any(act, KINDS, wanted),
        kind=kind,
        most=most,
        offset=offset,
    )
    found = msgspec.convert(row, Results)
    return Results(await _with_excerpts(act, found.results, query), complete, found.counts)


def _words_of(query: str) -> set[str]:
    return words.of_query(fields.line(query, "the search", QUERY_CHARACTERS))


def _in_any(act: Act, kinds: Sequence[Kind], wanted: set[str]) -> str:
    return " | ".join(index.tsquery(act.room.id, kind, wanted) for kind in kinds)


async def _with_excerpts(act: Act, found: list[Result], query: str) -> list[Result]:
    if sum(len(each.excerpt) for each in found) < 10 * threads.SHORT_TEXT:
        return _shorten(found, query)
    return await threads.run(act.room.id, _shorten, found, query)


def _shorten(found: list[Result], query: str) -> list[Result]:
    for each in found:
        text = " ".join(each.excerpt.split())
        first, _ = next(words.places(text, query), (0, 0))
        start = max(first - _LEAD_IN, 0)
        end = start + _EXCERPT_CHARACTERS
        each.excerpt = ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")
    return found
