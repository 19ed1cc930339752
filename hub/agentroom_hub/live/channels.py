"""A channel for each room that has listeners here. It gives them every event once, and in order."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import NamedTuple

import msgspec

from agentroom_hub.live.bus import Bus
from agentroom_hub.protocol.errors import Refusal
from agentroom_hub.protocol.events import Event, Frame
from agentroom_hub.protocol.frames import Reset, RoomDeleted, read_frame
from agentroom_hub.room.core import event_log
from agentroom_hub.room.core.database import Database

# Events from two processes often arrive out of order. A missing one gets this long before Postgres is asked.
_OUT_OF_ORDER_SECONDS = 0.01


class EncodedFrame(NamedTuple):
    """A frame with its JSON, made once for all listeners."""

    frame: Frame
    text: str

    @classmethod
    def of(cls, frame: Frame) -> "EncodedFrame":
        return cls(frame, msgspec.json.encode(frame).decode())


# Called in the event loop, and must neither wait nor raise.
Listener = Callable[[EncodedFrame], None]


class Channel:
    def __init__(self, database: Database, room: str, head: int) -> None:
        self.room = room
        # The last event that listeners have been given.
        self.head = head
        self.listeners: set[Listener] = set()
        self._database = database
        self._expected = head
        self._early: dict[int, EncodedFrame] = {}
        self._filling: asyncio.Task[None] | None = None

    def receive(self, encoded: EncodedFrame) -> None:
        if not isinstance(encoded.frame, Event):
            self._deliver(encoded)
        elif (seq := encoded.frame.seq) > self.head:
            self._early[seq] = encoded
            while following := self._early.pop(self.head + 1, None):
                self.head += 1
                self._deliver(following)
            self.expect(seq)

    def expect(self, head: int) -> None:
        """The room has reached `head`. Whatever has not come by itself is read from Postgres."""
        self._expected = max(self._expected, head)
        if self.head < self._expected and (self._filling is None or self._filling.done()):
            self._filling = asyncio.create_task(self._fill_gap())

    async def replay(self, after: int, until: int) -> AsyncIterator[str]:
        while after < until:
            async with self._database.transaction() as sql:
                frames = await event_log.frames(sql, self.room, after, until)
            if not frames:
                return
            after += len(frames)
            for frame in frames:
                yield frame

    def _deliver(self, encoded: EncodedFrame) -> None:
        for listener in list(self.listeners):
            listener(encoded)

    async def _fill_gap(self) -> None:
        await asyncio.sleep(_OUT_OF_ORDER_SECONDS)
        # If Postgres is away too, the next check of the heads tries again.
        with suppress(Refusal):
            while (before := self.head) < self._expected and self.listeners:
                async for text in self.replay(self.head, self._expected):
                    self.receive(EncodedFrame(read_frame(text), text))
                    # Lets sockets drain, so that a long gap does not overflow their queues.
                    await asyncio.sleep(0)
                if self.head == before:
                    return


class Channels:
    def __init__(self, database: Database, bus: Bus | None) -> None:
        self._database = database
        self._bus = bus
        self._open: dict[str, Channel] = {}
        self._epoch: str | None = None

    @contextmanager
    def listen(self, room: str, head: int, listener: Listener) -> Iterator[Channel]:
        """The listener gets every event after the channel's own head, which may be before or after `head`."""
        channel = self._open.get(room) or self._open.setdefault(room, Channel(self._database, room, head))
        channel.listeners.add(listener)
        channel.expect(head)
        try:
            yield channel
        finally:
            channel.listeners.discard(listener)
            if not channel.listeners and self._open.get(room) is channel:
                del self._open[room]

    def subscribe(
        self, room: str, head: int, on_frame: Callable[[Frame], None]
    ) -> AbstractContextManager[Channel]:
        return self.listen(room, head, lambda encoded: on_frame(encoded.frame))

    def publish(self, room: str, frames: list[bytes]) -> None:
        if self._bus:
            self._bus.publish(room, frames)
        self.receive(room, frames)

    def receive(self, room: str, frames: list[bytes]) -> None:
        if channel := self._open.get(room):
            for data in frames:
                channel.receive(EncodedFrame(read_frame(data), data.decode()))

    async def check_heads(self) -> None:
        """Catches the last publish being lost, which no later event would reveal."""
        if not (reached := {channel: channel.head for channel in self._open.values()}):
            self._epoch = None
            return
        async with self._database.transaction() as sql:
            heads, epoch = await event_log.heads(sql, list(self._open)), await event_log.epoch(sql)
        restored, self._epoch = self._epoch not in (None, epoch), epoch
        for channel, head in reached.items():
            if self._open.get(channel.room) is not channel:
                continue
            if channel.room not in heads:
                self._close(channel, RoomDeleted())
            elif restored or heads[channel.room] < head:
                self._close(channel, Reset("The database was restored."))
            else:
                channel.expect(heads[channel.room])

    def _close(self, channel: Channel, why: Frame) -> None:
        del self._open[channel.room]
        channel.receive(EncodedFrame.of(why))
