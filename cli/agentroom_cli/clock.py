"""A clock that never goes back and that counts a laptop's sleep."""

import time

# On macOS the monotonic clock counts sleep; on Linux only this one does.
_CLOCK = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)


def now() -> float:
    return time.clock_gettime(_CLOCK)
