"""A budget of so many a minute for each key, counted within one hub process."""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from agentroom_hub.protocol import limits
from agentroom_hub.protocol.errors import Code, Refusal

_MINUTE = 60


class Throttle:
    def __init__(self, per_minute: int, what: str, setting: str = "") -> None:
        self._per_minute = per_minute
        self._cure = f" The hub's operator can raise {setting}." if setting else ""
        self._what = what
        # When each key's minute ends and what it has spent, in the order in which the minutes began.
        self._spent: dict[str, tuple[float, float]] = {}

    def check(self, key: str) -> None:
        now = time.monotonic()
        while self._spent and self._spent[oldest := next(iter(self._spent))][0] <= now:
            del self._spent[oldest]
        ends, spent = self._spent.get(key, (now, 0))
        if spent >= self._per_minute > 0:
            raise Refusal(
                Code.RATE_LIMITED,
                f"The limit is {self._per_minute:,} {self._what} a minute. "
                f"Try again in {math.ceil(ends - now)} s.{self._cure}",
            )

    def spend(self, key: str, amount: float = 1) -> None:
        ends, spent = self._spent.get(key, (time.monotonic() + _MINUTE, 0))
        self._spent[key] = ends, spent + amount

    def count(self, key: str, amount: float = 1) -> None:
        self.check(key)
        self.spend(key, amount)


class Guesses:
    """Wrong guesses at a short secret.

    They are counted by the connection's own address, since a forwarded one could be made up afresh for each,
    and in all, since some have many addresses.
    """

    def __init__(self, what: str) -> None:
        self._by_address = Throttle(limits.WRONG_GUESSES_PER_MINUTE, what)
        self._in_all = Throttle(10 * limits.WRONG_GUESSES_PER_MINUTE, what)
        # Without this limit, a thousand guesses sent at once would pass the check before one was found wrong.
        self._slots = asyncio.Semaphore(4)

    @asynccontextmanager
    async def guess(self, peer: str) -> AsyncIterator[None]:
        async with self._slots:
            self._by_address.check(peer)
            self._in_all.check("")
            try:
                yield
            except Refusal as refusal:
                if refusal.code == Code.UNAUTHORIZED:
                    self._by_address.spend(peer)
                    self._in_all.spend("")
                raise
