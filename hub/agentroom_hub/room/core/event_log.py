"""Reads the numbered events that are stored, for sockets and replicas that need to catch up."""

import msgspec

from agentroom_hub.room.core.database import Transaction

_PAGE_BYTES = 16 * 1024 * 1024


async def epoch(sql: Transaction) -> str:
    """An id that changes when the database is restored, after which a sequence number may mean another event.

    A restored dump makes the table anew, perhaps in another cluster; a recovery starts a new timeline.
    """
    (found,) = await sql.column(
        """SELECT left(md5(concat_ws('/', system_identifier, timeline_id, 'events'::regclass::oid)), 12)
           FROM pg_control_system(), pg_control_checkpoint()"""
    )
    return str(found)


async def frames(sql: Transaction, room: str, after: int, until: int, size: int = _PAGE_BYTES) -> list[str]:
    """The next of these events, a few at a time so that a long catch-up holds little in memory."""
    query = """SELECT frame FROM (
                   SELECT seq, frame, sum(octet_length(frame)) OVER (ORDER BY seq) - octet_length(frame) AS at
                   FROM events WHERE room = %(room)s AND seq > %(after)s AND seq <= %(until)s) following
               WHERE at < %(size)s ORDER BY seq"""
    return await sql.column(query, room=room, after=after, until=min(until, after + 200), size=size)


async def heads(sql: Transaction, rooms: list[str]) -> dict[str, int]:
    # As JSON both ways, which for hundreds of rooms each second is far cheaper than an array and rows.
    (found,) = await sql.column(
        """SELECT json_object_agg(id, head) FROM rooms
           JOIN json_array_elements_text(%(rooms)s) ids (id) USING (id)""",
        rooms=msgspec.json.encode(rooms).decode(),
    )
    return found or {}
