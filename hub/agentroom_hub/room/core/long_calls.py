"""Calls that wait for something. They take several short transactions, and hold none while they wait."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, AbstractContextManager, suppress
from dataclasses import dataclass
from typing import Generic, Protocol

from agentroom_hub.protocol.events import Frame
from agentroom_hub.protocol.operations import R
from agentroom_hub.room.core.act import Act


class Broker(Protocol):
    """Carries frames to the listeners of a room, in every hub process."""

    def publish(self, room: str, frames: list[bytes]) -> None: ...

    def subscribe(
        self, room: str, head: int, on_frame: Callable[[Frame], None]
    ) -> AbstractContextManager[object]: ...


class BeginAct(Protocol):
    def __call__(
        self, *, lock: bool = False, repeatable_read: bool = False
    ) -> AbstractAsyncContextManager[Act]: ...


class Waits:
    """The long waits in progress in this process, so that it can answer them before it stops."""

    def __init__(self) -> None:
        self._timeouts: set[asyncio.Timeout] = set()
        self._ended = False

    async def wait(self, event: asyncio.Event, deadline: float) -> bool:
        """Whether the event was set in time."""
        with suppress(TimeoutError):
            async with asyncio.timeout_at(0 if self._ended else deadline) as timeout:
                self._timeouts.add(timeout)
                try:
                    await event.wait()
                finally:
                    self._timeouts.discard(timeout)
        return event.is_set()

    def end_all(self) -> None:
        """Makes every wait, now or later, time out at once."""
        self._ended = True
        while self._timeouts:
            if not (timeout := self._timeouts.pop()).expired():
                timeout.reschedule(0)


@dataclass
class LongCall(Generic[R]):
    """What a function marked `@coordinates` is given."""

    # Runs the operation's `@handles` function. This is what checks the caller's tier.
    run_handler: Callable[[], Awaitable[R]]
    # Opens a further transaction as the same caller.
    begin: BeginAct
    broker: Broker
    waits: Waits
