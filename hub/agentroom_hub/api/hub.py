"""One hub process: its parts, its background tasks, and the rate limits on every call."""

import asyncio
import gc
import hmac
import secrets
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

import msgspec

from agentroom_hub import open_files, quotas
from agentroom_hub.api.metrics import Metrics
from agentroom_hub.api.throttle import Guesses, Throttle
from agentroom_hub.live import periodic
from agentroom_hub.live.bus import Bus
from agentroom_hub.live.channels import Channels
from agentroom_hub.live.connections import Connections
from agentroom_hub.live.send_queue import Senders
from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.fields import A, read_arguments
from agentroom_hub.protocol.operations import Operation, R
from agentroom_hub.room.core import presence, threads
from agentroom_hub.room.core.database import Database
from agentroom_hub.room.core.tokens import digest
from agentroom_hub.room.dispatch import Bearer, Precondition, Rooms
from agentroom_hub.settings import Settings

_BYTES_NOT_COUNTED = 1024


class Hub:
    def __init__(self, settings: Settings) -> None:
        assert settings.database_url is not None
        process = secrets.token_hex(6)
        self.settings = settings
        self.database = Database(settings.database_url, settings.quotas)
        self.bus = None
        if settings.redis_url:
            self.bus = Bus(settings.redis_url, process, self_signed=settings.redis_self_signed)
        self.channels = Channels(self.database, self.bus)
        self.senders = Senders()
        self.rooms = Rooms(self.database, self.channels, settings.client_source)
        self.connections = Connections(self.rooms, process)
        self._writes = Throttle(settings.rate_limit, "writes", "HUB_RATE_LIMIT")
        limited = bool(settings.rate_limit)
        self._text = Throttle(limited * settings.quotas.mib_per_minute, "MiB written", "HUB_MIB_PER_MINUTE")
        self._new_rooms = Throttle(
            limited * settings.quotas.rooms_per_minute, "new rooms", "HUB_ROOMS_PER_MINUTE"
        )
        self._codes = Guesses("wrong codes")
        self._keys = Guesses("wrong admin keys")
        self.metrics = Metrics()
        self.metrics.watch("sockets", "Open websockets.", self.connections.sockets.total)
        self.metrics.watch(
            "redis_up", "1 while Redis answers.", lambda: bool(self.bus and self.bus.connected)
        )
        waiting = "Calls that are waiting for a Postgres connection."
        self.metrics.watch(
            "postgres_queue", waiting, lambda: self.database.pool.get_stats()["requests_waiting"]
        )

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        # The event loop waits this long for a busy thread after each system call. Python's default is 5 ms.
        sys.setswitchinterval(0.0005)
        # A full collection stops every room, and most of what it would walk is the program itself.
        gc.freeze()
        async with self.database.pool:
            # Before any call can find an agent away because the hub was.
            await periodic.record_uptime(self.rooms)
            work = [
                periodic.every(1, self.channels.check_heads),
                periodic.every(2, open_files.warn_if_used_up),
                periodic.every(presence.HEARTBEAT_SECONDS, self.connections.heartbeat),
                periodic.every(presence.HEARTBEAT_SECONDS, partial(periodic.record_uptime, self.rooms)),
                periodic.every(2, partial(periodic.declare_deaths, self.rooms)),
                periodic.every(5, partial(periodic.replace_unfit_leads, self.rooms)),
                periodic.every(5, partial(periodic.free_lapsed_queues, self.rooms)),
                periodic.every(5, partial(periodic.index_for_search, self.rooms)),
                periodic.every(60, partial(periodic.sweep, self.rooms, self.settings.activity_days)),
                *([self.bus.run(self.channels.receive)] if self.bus else []),
            ]
            tasks = [asyncio.create_task(each) for each in work]
            try:
                yield
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.wait(tasks, timeout=5)

    def wind_down(self) -> None:
        """Ends each wait for messages as if its time were up, or the server would cut it off unanswered."""
        self.rooms.waits.end_all()

    async def check_admin_key(self, key: str, peer: str) -> None:
        if self.settings.admin_key is None:
            return
        async with self._keys.guess(peer):
            if not hmac.compare_digest(digest(key), digest(self.settings.admin_key)):
                raise Refusal(
                    Code.UNAUTHORIZED,
                    "This hub needs its admin key (HUB_ADMIN_KEY) for that. It is missing or wrong.",
                    field="key",
                )

    async def create_room(
        self, given: takes.CreateRoom, newcomer: Bearer, *, key: str, peer: str, retry_key: str | None = None
    ) -> gives.Founded:
        await self.check_admin_key(key, peer)
        self._writes.count(peer)
        self._new_rooms.count(peer)
        async with self.database.transaction() as sql:
            (rooms,) = await sql.column("SELECT count(*) FROM rooms")
        if rooms >= (most := self.settings.quotas.max_rooms) > 0:
            raise quotas.exceeded("max_rooms", f"This hub can have {most:,} rooms. Delete one.")
        return await self.rooms.create(given, newcomer, retry_key)

    async def join(
        self, given: takes.Join, newcomer: Bearer, *, peer: str, retry_key: str | None = None
    ) -> gives.Seated | gives.Waiting:
        held = given.ticket or given.seat
        self._writes.count(digest(held) if held else peer)
        if given.ticket or (given.seat and not given.pair):
            # A ticket or a seat cannot be used to guess codes, so the limit on wrong guesses does not apply.
            return await self.rooms.join(given, newcomer, retry_key)
        async with self._codes.guess(peer):
            return await self.rooms.join(given, newcomer, retry_key)

    async def read(self, bearer: Bearer, operation: Operation[A, R], data: bytes) -> A:
        """Reads a call's arguments. That can take a while, so the caller must be known first."""
        room = await self.rooms.room_of(bearer)
        if len(data) <= threads.SHORT_TEXT:
            return read_arguments(data, operation.arguments)
        return await threads.run(room, read_arguments, data, operation.arguments)

    async def call(
        self,
        bearer: Bearer,
        operation: Operation[A, R],
        given: A,
        key: str | None = None,
        precondition: Precondition | None = None,
    ) -> R:
        with self.metrics.call(operation.name, timed=not operation.waits):
            if not operation.reads:
                self._writes.count(writer := digest(bearer.secret))
                # Small calls are not counted, so that a writer who is over the limit can still claim and ack.
                if (size := len(msgspec.json.encode(given))) > _BYTES_NOT_COUNTED:
                    self._text.count(writer, size / quotas.MIB)
            return await self.rooms.perform(bearer, operation, given, key, precondition)
