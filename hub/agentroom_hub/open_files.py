"""Each socket is an open file, and a process starts with few allowed: 256 on macOS."""

import errno
import logging
import os
import resource
from contextlib import suppress

log = logging.getLogger(__name__)

# macOS reports no hard limit, yet may refuse more than the second.
_WANTED = (65_536, 10_240)


def raise_limit() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for wanted in _WANTED:
        allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        with suppress(ValueError, OSError):
            if soft != resource.RLIM_INFINITY and soft < allowed:
                resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
            return


async def warn_if_used_up() -> None:
    """The event loop drops the connections that it has no file for, and says nothing."""
    try:
        os.close(os.open(os.devnull, os.O_RDONLY))
    except OSError as error:
        if error.errno not in (errno.EMFILE, errno.ENFILE):
            raise
        log.error(
            "The hub has used all of its %d open files, and is dropping new connections. "
            "Raise the hard limit (ulimit -Hn), and restart it.",
            resource.getrlimit(resource.RLIMIT_NOFILE)[0],
        )
