"""One open socket's queue, so that a broadcast never waits for its slowest reader."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from functools import lru_cache

from agentroom_hub.live.closing import BEHIND, GONE, CloseReason
from agentroom_hub.protocol import limits, quoting

# Cached, because a broadcast measures the same text once for each socket.
_size = lru_cache(maxsize=4)(quoting.size)


class Senders:
    """One task drains many queues in turn, since a task for each queue would add half to the cost of sending.

    Each task starts a spare one, which takes over the remaining queues if a slow reader blocks the first.
    """

    def __init__(self) -> None:
        self._due: deque[SendQueue] = deque()
        self._starting = False
        self._running: set[asyncio.Task[None]] = set()

    def schedule(self, queue: "SendQueue") -> None:
        self._due.append(queue)
        self._spawn()

    def _spawn(self) -> None:
        if not self._starting:
            self._starting = True
            self._running.add(sender := asyncio.create_task(self._drain_all()))
            sender.add_done_callback(self._running.discard)

    async def _drain_all(self) -> None:
        self._starting = False
        if len(self._due) > 1:
            self._spawn()
        while self._due:
            await self._due.popleft().drain()


class SendQueue:
    """Holds what is pushed until `open`, so that a catch-up can go out first."""

    def __init__(self, send: Callable[[str], Awaitable[None]], senders: Senders) -> None:
        self.ended: asyncio.Future[CloseReason] = asyncio.get_running_loop().create_future()
        self._send = send
        self._texts: deque[str] = deque()
        self._bytes = 0
        self._allowance = 0
        self._open = False
        self._senders = senders
        self._due = False
        self._sender: asyncio.Task[None] | None = None

    def push(self, text: str) -> None:
        if self.ended.done():
            return
        if self._bytes > limits.SOCKET_QUEUE_BYTES + self._allowance:
            self.end(BEHIND)
            return
        size = _size(text)
        if not self._texts:
            self._allowance = 0
        if size > limits.SOCKET_QUEUE_BYTES // 2:
            # One large text, such as a long page, is no sign of a slow reader.
            self._allowance = max(self._allowance, size)
        self._texts.append(text)
        self._bytes += size
        self._schedule()

    def open(self) -> None:
        self._open = True
        self._schedule()

    def end(self, reason: CloseReason) -> None:
        if not self.ended.done():
            self.ended.set_result(reason)
            self._texts.clear()
            if self._sender:
                self._sender.cancel()

    def _schedule(self) -> None:
        if self._open and self._texts and not self._due:
            self._due = True
            self._senders.schedule(self)

    async def drain(self) -> None:
        self._sender = asyncio.current_task()
        try:
            while self._texts:
                text = self._texts.popleft()
                self._bytes -= _size(text)
                await self._send(text)
        except Exception:
            # Servers differ in what they raise for a socket that has gone.
            self._sender = None
            self.end(GONE)
        finally:
            self._sender, self._due = None, False
