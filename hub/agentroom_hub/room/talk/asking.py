"""Tells a message that asks for a file or a task from an ordinary one, so that its reader hears at once."""

from msgspec import Struct

from agentroom_hub.protocol.records import Message
from agentroom_hub.room.core.act import Act

# How much of a message, and how many of its readers' leases, are searched for a path.
_CHARACTERS = 1000
_LEASES = 200


class Asked(Struct):
    holder: str
    paths: list[str]


async def concerns_held_work(act: Act, message: Message) -> bool:
    """Whether it passes between an agent that waits and the one that it waits for, or names a held path."""
    (found,) = await act.column(
        """SELECT EXISTS (SELECT FROM waits WHERE room = %(room)s AND (
                      agent = %(me)s AND holder = ANY(%(to)s) OR holder = %(me)s AND agent = ANY(%(to)s)))
               OR EXISTS (SELECT FROM tasks WHERE room = %(room)s AND status IN ('claimed', 'blocked')
                          AND holder = ANY(%(to)s) AND %(me)s = ANY(wanted_by))
               OR EXISTS (SELECT FROM (SELECT split_part(pattern, '*', 1) AS start FROM leases
                                       WHERE room = %(room)s AND holder = ANY(%(to)s) LIMIT %(limit)s) held
                          WHERE length(start) > 2 AND strpos(%(text)s, start) > 0)""",
        me=act.me,
        to=message.to,
        text=message.text[:_CHARACTERS],
        limit=_LEASES,
    )
    return bool(found)


async def mark_asked(act: Act, holders: list[str]) -> list[Asked]:
    """What the caller waits for from these agents, and had not yet asked them for."""
    return await act.rows(
        Asked,
        """WITH new AS (UPDATE waits SET asked = holder
                        WHERE room = %(room)s AND agent = %(me)s AND holder = ANY(%(holders)s)
                          AND asked IS DISTINCT FROM holder RETURNING *)
           SELECT holder, array_agg(pattern ORDER BY id) AS paths FROM new GROUP BY holder ORDER BY holder""",
        me=act.me,
        holders=holders,
    )
