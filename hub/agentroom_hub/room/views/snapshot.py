"""A room's state at an instant, and the events after it: all that a replica needs."""

import msgspec

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.records import Snapshot
from agentroom_hub.room.contract import decisions, documents
from agentroom_hub.room.core import presence
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.database import Transaction
from agentroom_hub.room.core.handlers import handles
from agentroom_hub.room.talk import questions, receipts, requests
from agentroom_hub.room.work import handovers, leases, tasks


async def epoch(sql: Transaction) -> str:
    """Names this line of history. After a restore, old sequence numbers may stand for other events.

    A restored dump makes the table anew, perhaps in another cluster; a recovery starts a new timeline.
    """
    (found,) = await sql.column(
        """SELECT left(md5(concat_ws('/', system_identifier, timeline_id, 'events'::regclass::oid)), 12)
           FROM pg_control_system(), pg_control_checkpoint()"""
    )
    return str(found)


async def frames(sql: Transaction, room: str, after: int, until: int) -> list[str]:
    """The next of these events, a few at a time so that a long catch-up holds little in memory."""
    query = (
        "SELECT frame FROM events WHERE room = %(room)s AND seq > %(after)s AND seq <= %(until)s ORDER BY seq"
    )
    return await sql.column(query, room=room, after=after, until=min(until, after + 200))


@handles(ops.LIST_EVENTS)
async def list_events(act: Act, given: takes.ListEvents) -> gives.Events:
    return gives.Events(list(map(msgspec.Raw, await frames(act.sql, act.room.id, given.after, act.head))))


@handles(ops.HEAD)
async def head(act: Act, _: takes.Nothing) -> gives.Head:
    return gives.Head(await epoch(act.sql), await presence.away(act))


@handles(ops.SNAPSHOT)
async def snapshot(act: Act, _: takes.Nothing) -> Snapshot:
    return Snapshot(
        seq=act.head,
        epoch=await epoch(act.sql),
        you=act.me,
        room=act.room,
        people=list(act.roster.people.values()),
        agents=list(act.roster.agents.values()),
        presence=list((await presence.everyone(act)).values()),
        tasks=await tasks.board(act),
        leases=await leases.all_of(act),
        handovers=await handovers.all_of(act),
        documents=await documents.latest(act),
        proposals=await documents.open_proposals(act),
        requests=await requests.open_ones(act),
        inbox=await receipts.waiting_for(act, act.me) if act.caller.agent else [],
        questions=await questions.open_ones(act),
        decisions=await decisions.log(act),
    )
