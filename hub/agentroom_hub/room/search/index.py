"""Keeps the search index up with a room's events and tool calls.

It follows the stored events, and not the calls that cause them. So no write pays for it, it takes no room's
lock, and it covers whatever an older hub stored or is still storing.
"""

import base64
import hashlib
import time
from collections.abc import Iterable, Iterator

import msgspec

from agentroom_hub.protocol.events import Event
from agentroom_hub.protocol.frames import read_frame
from agentroom_hub.protocol.records import Activity
from agentroom_hub.room.core import event_log, threads
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.database import Transaction
from agentroom_hub.room.search import entries, words
from agentroom_hub.room.search.entries import Entry, Kind

# A search indexes this many events or tool calls by itself, so the chore leaves a room alone until then.
_BATCH = 200
_BATCH_CHARACTERS = 200_000
# Keeps the words of any chunk below the 1 MB that a tsvector holds.
_CHUNK_CHARACTERS = 40_000
# No query is longer, so a word or phrase that is cut in one chunk is whole in the next.
_OVERLAP = 200
_CATCH_UP_SECONDS = 1

_UNINDEXED_TOOL_CALLS = """FROM activity a
    WHERE room = %(room)s AND id > coalesce((SELECT tool_call FROM search_progress WHERE room = %(room)s), 0)
      AND NOT EXISTS (SELECT FROM search_entries WHERE (room, kind, id) = (a.room, 'tool', a.id) OFFSET 0)"""


def tsquery(room: str, kind: Kind, wanted: Iterable[str]) -> str:
    tag = _tag(room, kind)
    return " & ".join(f"'{tag}{word}':*" for word in wanted)


def _tag(room: str, kind: Kind) -> str:
    """Starts each indexed word, so that a word which is common elsewhere costs nothing here."""
    return base64.urlsafe_b64encode(hashlib.sha256(f"{room} {kind}".encode()).digest()[:3]).decode()


async def catch_up(act: Act, *, tool_calls: bool) -> bool:
    """Indexes what is new, unless that takes too long. Returns whether the index is now complete.

    It ends the caller's transaction, which must hold no lock, and leaves a new one open.
    """
    (is_current,) = await act.column(
        f"""SELECT EXISTS (SELECT FROM search_progress WHERE room = %(room)s AND seq >= %(head)s)
               AND NOT (%(tool_calls)s AND EXISTS (SELECT {_UNINDEXED_TOOL_CALLS}))""",
        head=act.head,
        tool_calls=tool_calls,
    )
    deadline = time.monotonic() + _CATCH_UP_SECONDS
    while not is_current and time.monotonic() < deadline:
        # A repeatable read could not update what another search has just indexed.
        _start_anew(act.sql)
        is_current = await index_batch(act, tool_calls=tool_calls)
        _start_anew(act.sql)
    return bool(is_current)


def _start_anew(sql: Transaction) -> None:
    sql.write("COMMIT")
    sql.begin()


async def rooms_behind(sql: Transaction) -> list[str]:
    return await sql.column(
        """SELECT r.id FROM rooms r LEFT JOIN search_progress p ON p.room = r.id
           WHERE r.head > coalesce(p.seq, 0) + %(batch)s
              OR EXISTS (SELECT FROM activity WHERE room = r.id AND id > coalesce(p.tool_call, 0)
                         OFFSET %(batch)s)""",
        batch=_BATCH,
    )


async def index_batch(act: Act, *, tool_calls: bool = True) -> bool:
    """Returns whether that was the last. Hub processes take turns by the lock on the room's progress."""
    # One event may bring a document of the largest size, to this batch or to the one that has the lock.
    act.sql.set_timeout(20)
    act.write("INSERT INTO search_progress (room) VALUES (%(room)s) ON CONFLICT DO NOTHING")
    (seq,) = await act.column("SELECT seq FROM search_progress WHERE room = %(room)s FOR NO KEY UPDATE")
    found, seq = await _next_events(act, seq)
    calls = await _next_tool_calls(act) if tool_calls else []
    rows = await threads.run(
        act.room.id, _as_json, act.room.id, found + list(map(entries.of_tool_call, calls))
    )
    # A record keeps its first place in the feed. Settings have none, and chunks may have become fewer.
    act.write(
        """DELETE FROM search_entries WHERE ctid = ANY(ARRAY(
               SELECT e.ctid FROM json_to_recordset(%(keys)s) k (kind text, id bigint, part text), LATERAL (
                   SELECT ctid FROM search_entries
                   WHERE room = %(room)s AND (kind, id, part) = (k.kind, k.id, k.part)
                     AND (chunk > 0 OR kind = 'settings') OFFSET 0) e));
           INSERT INTO search_entries
           SELECT %(room)s, kind, id, part, chunk, seq, at, by, label, text,
                  array_to_tsvector(string_to_array(words, ' '))
           FROM json_to_recordset(%(rows)s) r (kind text, id bigint, part text, chunk int, seq bigint,
                                               at timestamptz, by text, label text, text text, words text)
           ON CONFLICT ON CONSTRAINT search_entries_pkey
           DO UPDATE SET text = excluded.text, words = excluded.words""",
        keys=msgspec.json.encode([_key(each) for each in found]).decode(),
        rows=rows,
    )
    # Tool calls are stored without the room's lock, so a lower id may be committed a little after a higher.
    act.write(
        """UPDATE search_progress p SET seq = %(seq)s, tool_call = coalesce((
               SELECT max(id) FROM activity WHERE room = p.room AND id > p.tool_call AND id <= %(last)s
                   AND at < now() - interval '1 minute'), tool_call)
           WHERE room = %(room)s""",
        seq=seq,
        last=0 if not tool_calls else calls[-1].id if len(calls) == _BATCH else 2**62,
    )
    return seq >= act.head and len(calls) < _BATCH


async def _next_events(act: Act, seq: int) -> tuple[list[Entry], int]:
    """Their entries, and the sequence number of the last."""
    found: list[Entry] = []
    size = 0
    for frame in await event_log.frames(act.sql, act.room.id, seq, act.head, _BATCH_CHARACTERS):
        if size > _BATCH_CHARACTERS:
            break
        if isinstance(event := read_frame(frame), Event):
            found += (new := await entries.of_event(act, event))
            size += sum(len(each.source.text) for each in new)
            seq = event.seq
    return found, seq


async def _next_tool_calls(act: Act) -> list[Activity]:
    return await act.rows(
        Activity, f"SELECT * {_UNINDEXED_TOOL_CALLS} ORDER BY id LIMIT %(most)s", most=_BATCH
    )


def _key(entry: Entry) -> dict[str, object]:
    return {"kind": entry.source.kind, "id": entry.source.id, "part": entry.source.part}


def _as_json(room: str, found: list[Entry]) -> str:
    latest: dict[tuple[str, int, str], Entry] = {}
    for entry in found:
        key = entry.source.kind, entry.source.id, entry.source.part
        first = entry if entry.source.kind == "settings" else latest.get(key, entry)
        latest[key] = msgspec.structs.replace(first, source=entry.source)
    return msgspec.json.encode([row for entry in latest.values() for row in _rows(room, entry)]).decode()


def _rows(room: str, entry: Entry) -> Iterator[dict[str, object]]:
    source, tag = entry.source, _tag(room, entry.source.kind)
    # Settings would otherwise be found by the name of whoever saved them, even when they are empty.
    names = [] if source.kind == "settings" else [entry.by, *source.names]
    shared = _key(entry) | {"seq": entry.seq, "at": entry.at, "by": entry.by, "label": source.label}
    for chunk, start in enumerate(range(0, len(source.text) or 1, _CHUNK_CHARACTERS)):
        text = source.text[start : start + _CHUNK_CHARACTERS + _OVERLAP]
        found = words.of_text(" ".join([text, *filter(None, names)]))
        yield shared | {"chunk": chunk, "text": text, "words": " ".join(tag + word for word in found)}


def delete_old_tool_calls(sql: Transaction, days: int) -> None:
    sql.write(
        """DELETE FROM search_entries WHERE ctid = ANY(ARRAY(
               SELECT ctid FROM search_entries
               WHERE kind = 'tool' AND at < now() - make_interval(days => %(days)s)
               LIMIT 20000 FOR UPDATE SKIP LOCKED))""",
        days=min(days, 36500),
    )
