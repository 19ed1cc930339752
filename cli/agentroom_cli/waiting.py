"""Waits that can always be cancelled.

In Python 3.11, `asyncio.wait_for` drops a cancellation that comes just as its wait ends, and `TaskGroup` one
that comes just as a task fails. A loop around either then runs on, and its process never stops.
"""

import asyncio
from collections.abc import Awaitable, Coroutine
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")


async def within(work: Awaitable[T], seconds: float | None) -> T:
    async with asyncio.timeout(seconds):
        return await work


async def is_set_within(event: asyncio.Event, seconds: float | None) -> bool:
    with suppress(TimeoutError):
        await within(event.wait(), seconds)
    return event.is_set()


async def until_one_ends(*work: Coroutine[Any, Any, object]) -> None:
    """Cancels the rest, and raises the error of the one that ended, if it failed."""
    tasks = list(map(asyncio.create_task, work))
    try:
        ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    next(task for task in tasks if task in ended).result()


class Signal:
    """Wakes all who wait. A waiter takes `next()` before it looks at the state, and so misses nothing."""

    def __init__(self) -> None:
        self._event = asyncio.Event()

    def send(self) -> None:
        self._event.set()
        self._event = asyncio.Event()

    def next(self) -> asyncio.Event:
        return self._event
