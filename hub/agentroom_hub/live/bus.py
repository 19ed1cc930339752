"""Redis pub/sub between hub processes. It only makes things fast: a lost event is read from Postgres."""

import asyncio
import logging
import random
from collections.abc import Callable
from itertools import groupby
from typing import Any

from redis.asyncio import Redis
from redis.exceptions import RedisError

from agentroom_hub.protocol.frames import PRIVATE

log = logging.getLogger(__name__)

_PREFIX = "agentroom:"
# During a deploy, the first release would pass these on to every socket. It has no room of such a name.
_PRIVATE_SUFFIX = ":private"
_PRIVATE_FRAME = f'{{"kind":"{PRIVATE}'.encode()
_TIMEOUT_SECONDS = 2
_PING_SECONDS = 5
_BACKLOG = 1000
_SELF_SIGNED = " If its certificate is self-signed, as on Heroku, set HUB_REDIS_SELF_SIGNED=true."


class Bus:
    """Two connections: one subscribed to every room, and one that publishes off the path of any request."""

    def __init__(self, url: str, process: str, *, self_signed: bool = False) -> None:
        # A plain connection refuses to be given options of TLS.
        over_tls = url.startswith("rediss:")
        unchecked: dict[str, Any] = {"ssl_cert_reqs": "none"} if self_signed and over_tls else {}
        self._redis = Redis.from_url(
            url, socket_timeout=_TIMEOUT_SECONDS, socket_connect_timeout=_TIMEOUT_SECONDS, **unchecked
        )
        self._process = process.encode()
        self._outgoing: asyncio.Queue[tuple[str, bytes]] = asyncio.Queue(_BACKLOG)
        self.connected = False

    def publish(self, room: str, frames: list[bytes]) -> None:
        for is_private, run in groupby(frames, key=lambda frame: frame.startswith(_PRIVATE_FRAME)):
            if not self._outgoing.full():
                channel = _PREFIX + room + (_PRIVATE_SUFFIX if is_private else "")
                # Encoded JSON never holds a line break.
                self._outgoing.put_nowait((channel, b"\n".join([self._process, *run])))

    async def run(self, receive: Callable[[str, list[bytes]], None]) -> None:
        try:
            await asyncio.gather(self._keep_publishing(), self._keep_listening(receive))
        finally:
            await self._redis.aclose()

    async def _keep_publishing(self) -> None:
        while True:
            pipeline = self._redis.pipeline(transaction=False)
            pipeline.publish(*await self._outgoing.get())
            while not self._outgoing.empty():
                pipeline.publish(*self._outgoing.get_nowait())
            try:
                await pipeline.execute()
            except (RedisError, OSError) as error:
                log.debug("A publish was lost: %s", error)

    async def _keep_listening(self, receive: Callable[[str, list[bytes]], None]) -> None:
        warned = False
        while True:
            try:
                await self._listen(receive)
            except (RedisError, OSError) as error:
                if self.connected or not warned:
                    cure = _SELF_SIGNED if "CERTIFICATE_VERIFY_FAILED" in str(error) else ""
                    log.warning("Redis is away, so events from other processes come late: %s%s", error, cure)
                self.connected, warned = False, True
            await asyncio.sleep(random.uniform(0.5, 1.5))

    async def _listen(self, receive: Callable[[str, list[bytes]], None]) -> None:
        async with self._redis.pubsub() as subscription:
            await subscription.psubscribe(_PREFIX + "*")
            pinged = False
            while True:
                message = await subscription.get_message(timeout=_PING_SECONDS)
                if message is None:
                    # A connection can die without closing, and would then look merely quiet.
                    if pinged:
                        raise TimeoutError("no answer to a ping")
                    await subscription.ping()
                elif message["type"] == "pmessage":
                    self._pass_on(message["channel"], message["data"], receive)
                elif message["type"] == "psubscribe":
                    self.connected = True
                    log.info("Listening to Redis.")
                pinged = message is None

    def _pass_on(self, channel: bytes, data: bytes, receive: Callable[[str, list[bytes]], None]) -> None:
        sender, *frames = data.split(b"\n")
        if sender != self._process:
            try:
                receive(channel.decode().removeprefix(_PREFIX).removesuffix(_PRIVATE_SUFFIX), frames)
            except Exception as error:
                # Another version may be publishing, and one odd frame must not make this process deaf.
                log.warning("A publish could not be read: %r", error)
