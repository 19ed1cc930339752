"""Full-text search of a room. A hit has every word asked for, at the start of a word of its own."""

import re

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import fields
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.records import Hit
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.handlers import handles

QUERY_CHARACTERS = 200
_EXCERPT_CHARACTERS = 160
_LEAD_IN = 40
_FOR_A_MODEL = 8


@handles(ops.SEARCH_ROOM)
async def search_room(act: Act, given: takes.SearchRoom) -> gives.Hits:
    return gives.Hits(await find(act, given.query, _FOR_A_MODEL))


async def find(act: Act, words: str, most: int) -> list[Hit]:
    """Up to `most` of each kind, the newest first. A Request is also found by what was agreed."""
    words = fields.line(words, "the search", QUERY_CHARACTERS)
    (query,) = await act.sql.column(
        "SELECT string_agg(quote_literal(lexeme) || ':*', ' & ') FROM unnest(words(%(words)s))", words=words
    )
    if query is None:
        return []
    # Each `words(...)` must be written as it is in its index. Ordering by id alone would tempt the planner
    # to walk every row instead, and to work out the words of each.
    hits = await act.rows(
        Hit,
        """(SELECT 'decision' AS kind, id, by,
                   concat_ws(' · ', status, what, why, nullif(note, '')) AS excerpt
            FROM decisions
            WHERE room = %(room)s AND words(what || ' ' || why || ' ' || note) @@ %(query)s::tsquery
            ORDER BY id + 0 DESC LIMIT %(limit)s)
           UNION ALL
           (SELECT 'task', id, created_by, concat_ws(' · ', title, nullif(description, ''), nullif(note, ''))
            FROM tasks
            WHERE room = %(room)s
              AND words(title || ' ' || description || ' ' || note) @@ %(query)s::tsquery
            ORDER BY id + 0 DESC LIMIT %(limit)s)
           UNION ALL
           (SELECT 'proposal', id, author, concat_ws(' · ', doc, reason, nullif(note, ''))
            FROM proposals
            WHERE room = %(room)s AND words(doc || ' ' || reason || ' ' || note) @@ %(query)s::tsquery
            ORDER BY id + 0 DESC LIMIT %(limit)s)
           UNION ALL
           (SELECT 'message', id, by, concat_ws(' · ', text, nullif(outcome, ''))
            FROM messages
            WHERE room = %(room)s AND NOT notice AND words(text || ' ' || outcome) @@ %(query)s::tsquery
            ORDER BY at DESC, id DESC LIMIT %(limit)s)""",
        query=query,
        limit=most,
    )
    for hit in hits:
        hit.excerpt = _excerpt(" ".join(hit.excerpt.split()), words)
    return hits


def matcher(words: str) -> re.Pattern[str]:
    """Finds the words in a hit's text, for showing where they are."""
    terms = sorted(re.findall(r"[^\W_]+", words), key=len, reverse=True)
    return re.compile(rf"(?<![^\W_])({'|'.join(terms) or '(?!)'})", re.IGNORECASE)


def _excerpt(text: str, words: str) -> str:
    first = matcher(words).search(text)
    start = max(first.start() - _LEAD_IN, 0) if first else 0
    end = start + _EXCERPT_CHARACTERS
    return ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")
