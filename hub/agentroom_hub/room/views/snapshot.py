"""A room's state at an instant, and the events after it: all that a replica needs."""

import msgspec

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.records import Snapshot, Task
from agentroom_hub.room.contract import decisions, documents
from agentroom_hub.room.core import event_log, presence
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.handlers import handles
from agentroom_hub.room.hiring import bases
from agentroom_hub.room.talk import questions, receipts, requests
from agentroom_hub.room.work import changes, handovers, leases, tasks


@handles(ops.LIST_EVENTS)
async def list_events(act: Act, given: takes.ListEvents) -> gives.Events:
    return gives.Events(
        list(map(msgspec.Raw, await event_log.frames(act.sql, act.room.id, given.after, act.head)))
    )


@handles(ops.HEAD)
async def head(act: Act, _: takes.Nothing) -> gives.Head:
    return gives.Head(await event_log.epoch(act.sql), await presence.away(act))


@handles(ops.SNAPSHOT)
async def snapshot(act: Act, given: takes.Nothing) -> Snapshot:
    return msgspec.structs.replace(
        await brief_snapshot(act, given),
        tasks=await tasks.board(act),
        documents=await documents.latest(act),
        proposals=await documents.open_proposals(act),
        decisions=await decisions.log(act),
    )


@handles(ops.BRIEF_SNAPSHOT)
async def brief_snapshot(act: Act, _: takes.Nothing) -> Snapshot:
    held = "SELECT * FROM tasks WHERE room = %(room)s AND status IN ('claimed', 'blocked') ORDER BY id"
    return Snapshot(
        seq=act.head,
        epoch=await event_log.epoch(act.sql),
        you=act.me,
        room=act.room,
        people=list(act.roster.people.values()),
        agents=list(act.roster.agents.values()),
        presence=list((await presence.everyone(act)).values()),
        tasks=await act.rows(Task, held),
        leases=await leases.all_of(act),
        handovers=await handovers.all_of(act),
        documents=[],
        proposals=[],
        requests=await requests.open_ones(act),
        inbox=await receipts.waiting_for(act, act.me) if act.caller.agent else [],
        questions=await questions.open_ones(act),
        bases=await bases.all_of(act),
        changes=await changes.open_ones(act),
    )
