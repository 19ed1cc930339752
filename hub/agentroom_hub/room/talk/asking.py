"""Tells a message that asks for a file or a task from an ordinary one, so that its reader hears at once."""

import re

from msgspec import Struct

from agentroom_hub.protocol.patterns import fold
from agentroom_hub.protocol.records import Message
from agentroom_hub.room.core.act import Act

# How much of a message is searched for a path.
_CHARACTERS = 1000
# A path that is a word of its own is looked up. Only this many leases are looked for inside longer words.
_LEASES = 200
_WORD = re.compile(r"""[^\s`'"(),;:?!]+""")


class Asked(Struct):
    holder: str
    paths: list[str]
    away: bool
    submits: bool


async def concerns_held_work(act: Act, message: Message) -> bool:
    """Whether it passes between an agent that waits and the one that it waits for, or names a held path."""
    text = fold(message.text[:_CHARACTERS])
    (found,) = await act.column(
        """SELECT EXISTS (SELECT FROM waits WHERE room = %(room)s AND (
                      agent = %(me)s AND holder = ANY(%(to)s) OR holder = %(me)s AND agent = ANY(%(to)s)))
               OR EXISTS (SELECT FROM tasks WHERE room = %(room)s AND status IN ('claimed', 'blocked')
                          AND holder = ANY(%(to)s) AND %(me)s = ANY(wanted_by))
               OR EXISTS (SELECT FROM unnest(%(stems)s::text[]) AS word, LATERAL (
                              SELECT * FROM leases WHERE room = %(room)s AND stem >= word AND stem <= word
                              ORDER BY stem OFFSET 0) l
                          WHERE holder = ANY(%(to)s) AND pattern !~ '[*?{]')
               OR EXISTS (SELECT FROM (SELECT lower(split_part(pattern, '*', 1)) AS start FROM leases
                                       WHERE room = %(room)s AND holder = ANY(%(to)s) LIMIT %(limit)s) held
                          WHERE length(start) > 2 AND start ~ '[/.]' AND strpos(%(text)s, start) > 0)""",
        me=act.me,
        to=message.to,
        text=text,
        stems=list(_stems(text)),
        limit=_LEASES,
    )
    return bool(found)


def _stems(text: str) -> set[str]:
    """Each word as a path, and its first folder."""
    words = [word.rstrip("./") for word in _WORD.findall(text)]
    return {f"{path}/" for word in words for path in (word, word.partition("/")[0])}


async def mark_asked(act: Act, holders: list[str]) -> list[Asked]:
    """What the caller waits for from these agents, and had not yet asked them for."""
    return await act.rows(
        Asked,
        """WITH new AS (UPDATE waits SET asked = holder
                        WHERE room = %(room)s AND agent = %(me)s AND holder = ANY(%(holders)s)
                          AND asked IS DISTINCT FROM holder RETURNING *)
           SELECT holder, array_agg(pattern ORDER BY id) AS paths,
                  EXISTS (SELECT FROM presence WHERE room = %(room)s AND name = holder AND away) AS away,
                  EXISTS (SELECT FROM agents JOIN base_branches USING (room, project)
                          WHERE room = %(room)s AND name = holder
                            AND (runner <> '' OR rules @> '{"configured": true}')) AS submits
           FROM new GROUP BY holder ORDER BY holder""",
        me=act.me,
        holders=holders,
    )
