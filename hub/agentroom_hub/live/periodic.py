"""The chores that every hub process runs on a timer. Each is safe to run on all of them at once."""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable

from agentroom_hub.protocol.errors import Refusal
from agentroom_hub.room.core import activity, idempotency, presence, tokens
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.database import Transaction
from agentroom_hub.room.dispatch import Rooms
from agentroom_hub.room.landing import claims
from agentroom_hub.room.members import deaths, waiting_room
from agentroom_hub.room.search import index
from agentroom_hub.room.talk import approvals, requests

log = logging.getLogger(__name__)


async def every(seconds: float, chore: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            await chore()
        except Refusal:
            # Postgres is away, which has been logged, or the room has just been deleted.
            pass
        except Exception:
            log.exception("A chore failed, and will run again.")
        await asyncio.sleep(seconds)


async def record_uptime(rooms: Rooms) -> None:
    async with rooms.database.transaction() as sql:
        presence.discount_downtime(sql)


async def _in_each_room(
    rooms: Rooms, find: Callable[[Transaction], Awaitable[list[str]]], mend: Callable[[Act], Awaitable[None]]
) -> None:
    """Only the rooms that `find` names are locked, one at a time."""
    async with rooms.database.transaction() as sql:
        affected = await find(sql)
    for room in affected:
        async with rooms.as_hub(room, lock=True) as act:
            await mend(act)


async def declare_deaths(rooms: Rooms) -> None:
    await _in_each_room(rooms, deaths.rooms_with_lost_links, deaths.declare_lost_links)


async def replace_unfit_leads(rooms: Rooms) -> None:
    await _in_each_room(rooms, requests.rooms_with_unfit_leads, requests.replace_unfit_leads)


async def free_lapsed_queues(rooms: Rooms) -> None:
    await _in_each_room(rooms, claims.rooms_with_lapsed_claims, claims.free_lapsed)


async def index_for_search(rooms: Rooms) -> None:
    """A batch of each room in turn, so that one with a long past keeps no other waiting."""
    async with rooms.database.transaction() as sql:
        behind = deque(await index.rooms_behind(sql))
    while behind:
        async with rooms.as_hub(room := behind.popleft()) as act:
            if not await index.index_batch(act):
                behind.append(room)


async def sweep(rooms: Rooms, activity_days: int) -> None:
    async with rooms.database.transaction() as sql:
        sql.set_timeout(60)
        if activity_days:
            activity.delete_old(sql, activity_days)
            index.delete_old_tool_calls(sql, activity_days)
        tokens.delete_expired(sql)
        waiting_room.delete_expired(sql)
        approvals.delete_expired(sql)
        idempotency.delete_expired(sql)
