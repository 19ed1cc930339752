"""Work whose size a caller chooses runs in a thread, so that the event loop goes on serving other rooms."""

import asyncio
import time
from collections.abc import Callable, Hashable
from typing import ParamSpec, TypeVar
from weakref import WeakValueDictionary

from agentroom_hub.protocol.errors import Code, Refusal

P = ParamSpec("P")
T = TypeVar("T")

# Input up to this long is read on the event loop. Braces can make it 64 times longer.
SHORT_TEXT = 2048

# Postgres ends a transaction that has been idle for a little longer.
_BUSY_SECONDS = 4

_turns: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()


async def run(owner: str, work: Callable[P, T], /, *arguments: P.args, **named: P.kwargs) -> T:
    """An owner, such as a room, gets one thread for each function, so it cannot take them all."""
    turn = _turns.setdefault((owner, work), asyncio.Lock())
    await turn.acquire()
    running = asyncio.ensure_future(asyncio.to_thread(work, *arguments, **named))
    # A thread cannot be cancelled, so the turn lasts until it ends, even if the caller has gone.
    running.add_done_callback(lambda _: turn.release())
    try:
        return await asyncio.shield(running)
    finally:
        # An error's traceback leads here. The cycle would keep all that `work` built until a full collection.
        del running


def time_limit(seconds: float, message: str) -> Callable[[], None]:
    """Gives a check that refuses once this thread has computed for that long."""
    started, by_the_processor = time.monotonic(), time.thread_time() + seconds

    def check() -> None:
        # The clock is far cheaper to read, and never runs behind the processor's time.
        if (waited := time.monotonic() - started) > seconds and time.thread_time() > by_the_processor:
            raise Refusal(Code.TOO_LARGE, message)
        if waited > _BUSY_SECONDS:
            raise Refusal(Code.UNAVAILABLE, "The hub is too busy for so large a call. Try again shortly.")

    return check
