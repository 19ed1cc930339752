"""Where each agent stands with each message: sent, seen, acknowledged."""

from collections.abc import Iterable
from typing import Literal, LiteralString

from agentroom_hub.protocol import events
from agentroom_hub.protocol.records import HUB, Delivery, Message, Receipt
from agentroom_hub.room.core.act import Act


class Response(Receipt, kw_only=True):
    """A receipt as the room's history has it, which outlives the agent."""

    has_left: bool
    # The agent has sent a message in reply, which acknowledging alone is not.
    replied: bool


def address(act: Act, message: Message, agents: list[str]) -> None:
    if agents:
        act.write(
            """INSERT INTO receipts (room, message, agent, state, note, at, waiting, caused_by)
               SELECT %(room)s, %(message)s, unnest(%(agents)s::text[]), 'sent', '', %(now)s, true,
                      nullif(%(cause)s, %(hub)s)""",
            cause=message.by if message.by_kind == "person" else act.caller.person,
            hub=HUB,
            message=message.id,
            agents=agents,
            now=act.now,
        )


async def of(act: Act, messages: Iterable[int]) -> list[Receipt]:
    query = "SELECT * FROM receipts WHERE room = %(room)s AND message = ANY(%(ids)s) ORDER BY message, agent"
    return await act.rows(Receipt, query, ids=ids) if (ids := list(messages)) else []


async def responses_to(act: Act, messages: list[int], noted: Iterable[int] = ()) -> list[Response]:
    """As `of`, with the acknowledgements of agents that have left. For `noted`, only those with a note."""
    query = """
        SELECT message, agent, state, note, at, left_at < 'infinity' AS has_left, EXISTS (
                   SELECT FROM messages m WHERE m.room = %(room)s AND m.reply_to = r.message
                     AND m.by = r.agent AND NOT m.notice AND m.at <= left_at) AS replied
        FROM (SELECT message, agent, state, note, at, timestamptz 'infinity' AS left_at FROM receipts
              WHERE room = %(room)s AND message = ANY(%(ids)s)
              UNION ALL
              SELECT message, agent, 'acknowledged', note, at, left_at FROM former_receipts
              WHERE room = %(room)s AND message = ANY(%(ids)s)) r
        WHERE message = ANY(%(whole)s) OR note <> '' ORDER BY message, agent, left_at"""
    ids = list({*messages, *noted})
    return await act.rows(Response, query, ids=ids, whole=messages) if ids else []


async def waiting_for(
    act: Act, agent: str, most: int | None = None, only: LiteralString = "true"
) -> list[Delivery]:
    """The unseen first, and among those the most urgent, and then those that name their readers."""
    return await act.rows(
        Delivery,
        f"""SELECT to_json(m) AS message, r.state <> 'sent' AS seen
           FROM receipts r JOIN messages m ON (m.room, m.id) = (r.room, r.message)
           WHERE r.room = %(room)s AND r.agent = %(agent)s AND r.waiting AND ({only})
           ORDER BY seen, array_position(ARRAY['request', 'urgent', 'question', 'normal'], m.kind),
                    cardinality(m."to") = 0 AND m.kind = 'normal', m.id
           LIMIT %(limit)s""",
        agent=agent,
        limit=most,
    )


async def see(act: Act, messages: Iterable[int]) -> None:
    if not (ids := list(messages)):
        return
    seen = await act.rows(
        Receipt,
        """UPDATE receipts r SET state = 'seen', at = %(now)s, waiting = m.kind IN ('urgent', 'request')
           FROM messages m WHERE (m.room, m.id) = (r.room, r.message)
             AND r.room = %(room)s AND r.agent = %(me)s AND r.message = ANY(%(ids)s) AND r.state = 'sent'
           RETURNING r.*""",
        now=act.now,
        me=act.me,
        ids=ids,
    )
    if seen:
        act.emit(events.MessagesSeen(seen))


async def close(
    act: Act, message: int, state: Literal["acknowledged", "waived"], agents: Iterable[str], note: str = ""
) -> None:
    closed = await act.rows(
        Receipt,
        """UPDATE receipts SET state = %(state)s, note = %(note)s, at = %(now)s, waiting = false
           WHERE room = %(room)s AND message = %(message)s AND agent = ANY(%(agents)s)
             AND state IN ('sent', 'seen') RETURNING *""",
        state=state,
        note=note,
        now=act.now,
        message=message,
        agents=list(agents),
    )
    if closed:
        act.emit(
            events.MessagesAcknowledged(closed) if state == "acknowledged" else events.MessagesWaived(closed)
        )
