"""Agents' calls that wait for the same room share a transaction: one lock, one read of it, one commit.

A busy room thus gets through more calls the busier it is, and holds one connection, not the whole pool.
Each call keeps its own outcome, and is answered only after the commit.
"""

import asyncio
import logging
import time
from collections import OrderedDict, deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from agentroom_hub.protocol.errors import Refusal
from agentroom_hub.room.core.act import Act, Caller
from agentroom_hub.room.core.database import Database
from agentroom_hub.room.core.entering import enter_for_agents, unauthorized

T = TypeVar("T")

log = logging.getLogger(__name__)

# Postgres slows down once a transaction has more than 64 savepoints.
_BATCH_SIZE = 32
_PAUSE_SECONDS = 0.02
_REMEMBERED_TOKENS = 20_000


@dataclass
class _Call:
    digest: str
    key: str | None
    work: Callable[[Act], Awaitable[Any]]
    answer: asyncio.Future[Any]

    def settle(self, outcome: object) -> None:
        if self.answer.cancelled():
            return
        if isinstance(outcome, Exception):
            self.answer.set_exception(outcome)
        else:
            self.answer.set_result(outcome)


class Batcher:
    def __init__(self, database: Database, publish: Callable[[str, list[bytes]], None]) -> None:
        self._database = database
        self._publish = publish
        # Only a hint at which queue to join. Every transaction checks the token afresh.
        self._callers: OrderedDict[str, Caller] = OrderedDict()
        self._waiting: dict[str, deque[_Call]] = {}
        self._serving: set[asyncio.Task[None]] = set()

    def learn(self, caller: Caller) -> None:
        self._callers[caller.digest] = caller
        if len(self._callers) > _REMEMBERED_TOKENS:
            self._callers.popitem(last=False)

    def forget(self, digest: str) -> None:
        self._callers.pop(digest, None)

    def room_of(self, digest: str) -> str | None:
        """The room in which this token was last found good."""
        return self._callers[digest].room if digest in self._callers else None

    def knows(self, digest: str) -> bool:
        """Whether it is an agent's token, which can join a batch."""
        return digest in self._callers and self._callers[digest].kind == "agent"

    async def run(self, digest: str, work: Callable[[Act], Awaitable[T]], key: str | None = None) -> T:
        """`work` must not change the roster or the tokens, which are read once for the whole batch."""
        room = self._callers[digest].room
        call = _Call(digest, key, work, asyncio.get_running_loop().create_future())
        if room not in self._waiting:
            self._waiting[room] = deque()
            self._serving.add(task := asyncio.create_task(self._serve(room)))
            task.add_done_callback(self._serving.discard)
        self._waiting[room].append(call)
        result: T = await call.answer
        return result

    async def _serve(self, room: str) -> None:
        queue = self._waiting[room]
        while queue:
            calls = [queue.popleft() for _ in range(min(len(queue), _BATCH_SIZE))]
            try:
                await self._commit(room, calls)
            except Refusal as unavailable:
                # The queued calls would each wait as long, and then fail in the same way.
                while calls or queue:
                    (calls or queue).pop().settle(Refusal(unavailable.code, unavailable.message))
        del self._waiting[room]

    async def _commit(self, room: str, calls: list[_Call]) -> None:
        try:
            outcomes, frames = await self._transact(room, calls)
        except Refusal:
            raise
        except Exception as fault:
            # The whole batch was rolled back. Run each call alone, so that only the faulty one fails.
            if len(calls) == 1:
                calls.pop().settle(fault)
            while calls:
                await self._commit(room, calls[:1])
                del calls[0]
        else:
            try:
                if frames:
                    self._publish(room, frames)
            except Exception:
                # The calls stand, and if this task died, the room's queue would never move again.
                log.exception("Committed events could not be published.")
            for call, outcome in zip(calls, outcomes, strict=True):
                call.settle(outcome)

    async def _transact(self, room: str, calls: list[_Call]) -> tuple[list[object], list[bytes]]:
        outcomes: list[object] = []
        frames: list[bytes] = []
        async with self._database.transaction() as sql:
            entered = await enter_for_agents(sql, room, [(call.digest, call.key) for call in calls])
            if entered is None:
                return [unauthorized() for _ in calls], []
            act, callers = entered
            pause_at = time.monotonic() + _PAUSE_SECONDS
            for call in calls:
                if time.monotonic() > pause_at:
                    # Calls that read nothing would otherwise run as one, with no other room's in between.
                    await sql.send()
                    pause_at = time.monotonic() + _PAUSE_SECONDS
                if call.digest not in callers:
                    self.forget(call.digest)
                if call.digest not in callers or call.answer.cancelled():
                    outcomes.append(unauthorized())
                    continue
                own = replace(act, caller=callers[call.digest], counters=dict(act.counters), frames=[])
                try:
                    with sql.undoable():
                        outcomes.append(await call.work(own))
                except Refusal as refusal:
                    # Its traceback would keep all that the call had read until a full garbage collection.
                    outcomes.append(refusal.with_traceback(None))
                else:
                    act = own
                    frames += own.frames
            act.close()
        return outcomes, frames
