"""One open socket's queue, so that a broadcast never waits for its slowest reader."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from functools import lru_cache
from typing import NamedTuple

from agentroom_hub.protocol import events, limits, quoting
from agentroom_hub.protocol.events import Frame
from agentroom_hub.protocol.frames import Reset, RoomDeleted
from agentroom_hub.room.core.act import Caller


class Ending(NamedTuple):
    """A websocket close code and its reason. Clients come back after any but 1008."""

    code: int
    reason: str


GONE = Ending(1001, "")
BEHIND = Ending(1013, "Too far behind. Resume from your last seq.")
RESTORED = Ending(1012, "The database was restored.")


def ending_for(frame: Frame, caller: Caller) -> Ending | None:
    """Whether this frame means that the caller's socket must not stay open."""
    match frame:
        # First, since this is asked for every socket and is nearly always the answer.
        case events.MessageSent():
            return None
        case RoomDeleted():
            return Ending(1008, "The room has been deleted.")
        case events.PersonRemoved(person=person) if person.name == caller.person:
            return Ending(1008, "You have been removed from the room.")
        case events.AgentRemoved(agent=agent) if agent.name == caller.agent:
            return Ending(1008, "This agent has been removed from the room.")
        case events.AgentRejoined(agent=agent) if agent.name == caller.agent:
            return Ending(1008, "This agent has joined again with a new token.")
        case events.SignedOut() if frame.by == caller.person and caller.kind == "browser":
            return Ending(1008, "This browser has been signed out.")
        case Reset():
            return RESTORED
    return None


# Every socket of a broadcast asks about the same text.
_size = lru_cache(maxsize=4)(quoting.size)


class Couriers:
    """Empties lines one after another, since a task for each would cost half as much again as the sending.

    Each courier calls a stand-in, who finds nothing left to do unless a slow reader holds the first up.
    """

    def __init__(self) -> None:
        self._due: deque[Line] = deque()
        self._coming = False
        self._out: set[asyncio.Task[None]] = set()

    def call_at(self, line: "Line") -> None:
        self._due.append(line)
        self._call()

    def _call(self) -> None:
        if not self._coming:
            self._coming = True
            self._out.add(courier := asyncio.create_task(self._go_round()))
            courier.add_done_callback(self._out.discard)

    async def _go_round(self) -> None:
        self._coming = False
        if len(self._due) > 1:
            self._call()
        while self._due:
            await self._due.popleft().drain()


class Line:
    """Holds what is pushed until `open`, so that a catch-up can go out first."""

    def __init__(self, send: Callable[[str], Awaitable[None]], couriers: Couriers) -> None:
        self.ended: asyncio.Future[Ending] = asyncio.get_running_loop().create_future()
        self._send = send
        self._queue: deque[str] = deque()
        self._queued = 0
        self._open = False
        self._couriers = couriers
        self._due = False
        self._sender: asyncio.Task[None] | None = None

    def push(self, text: str) -> None:
        if self.ended.done():
            return
        if self._queued > limits.SOCKET_QUEUE_BYTES:
            self.end(BEHIND)
            return
        self._queue.append(text)
        self._queued += _size(text)
        self._start()

    def open(self) -> None:
        self._open = True
        self._start()

    def end(self, ending: Ending) -> None:
        if not self.ended.done():
            self.ended.set_result(ending)
            self._queue.clear()
            if self._sender:
                self._sender.cancel()

    def _start(self) -> None:
        if self._open and self._queue and not self._due:
            self._due = True
            self._couriers.call_at(self)

    async def drain(self) -> None:
        self._sender = asyncio.current_task()
        try:
            while self._queue:
                text = self._queue.popleft()
                self._queued -= _size(text)
                await self._send(text)
        except Exception:
            # Servers differ in what they raise for a socket that has gone.
            self._sender = None
            self.end(GONE)
        finally:
            self._sender, self._due = None, False
