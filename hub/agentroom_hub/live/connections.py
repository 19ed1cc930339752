"""Who has a socket open to this process, and the presence that follows from it."""

from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from agentroom_hub.protocol.errors import Refusal
from agentroom_hub.room.core import presence
from agentroom_hub.room.core.act import Caller
from agentroom_hub.room.dispatch import Bearer, Rooms


class Connections:
    def __init__(self, rooms: Rooms, process: str) -> None:
        self.sockets: Counter[tuple[str, str]] = Counter()
        self._rooms = rooms
        self._process = process

    @asynccontextmanager
    async def track(
        self, bearer: Bearer, caller: Caller, hung_up: Callable[[], bool] = lambda: False
    ) -> AsyncIterator[int]:
        """Yields the room's head. Subscribe first: this checks the secret again, so no removal is missed."""
        name = caller.machine or caller.name
        member = caller.room, name
        self.sockets[member] += 1
        try:
            async with self._rooms.as_bearer(bearer) as act:
                await presence.connect(act, name, self._process)
            yield act.head
        finally:
            self.sockets[member] -= 1
            if not self.sockets[member]:
                del self.sockets[member]
                # If this cannot be recorded, it lapses by itself.
                with suppress(Refusal):
                    async with self._rooms.as_hub(caller.room) as act:
                        await presence.disconnect(act, name, self._process, hung_up=hung_up())

    async def heartbeat(self) -> None:
        async with self._rooms.database.transaction() as sql:
            presence.heartbeat(sql, list(self.sockets), self._process)
