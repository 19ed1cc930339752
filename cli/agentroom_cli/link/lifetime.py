"""When a link should end. Whoever needs one next starts another."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from agentroom_cli import clock
from agentroom_cli.link.session.sessions import Sessions

# How long a link stays with no session open and nothing asked of it.
_LINGER_SECONDS = 600


class Lifetime:
    def __init__(
        self, sessions: Sessions, watched_files: list[Path], session_dropped: Callable[[], None]
    ) -> None:
        """It ends as soon as one of the files in `foundations` is replaced or removed."""
        self._sessions = sessions
        self._watched_files = watched_files
        self._session_dropped = session_dropped
        self._asked_at = clock.now()

    def extend(self) -> None:
        self._asked_at = clock.now()

    async def run(self, stopping: asyncio.Event) -> None:
        started_on = self._inodes()
        while self._inodes() == started_on and self._is_wanted():
            await asyncio.sleep(1)
            if self._sessions.drop_dead():
                self._session_dropped()
        stopping.set()

    def _is_wanted(self) -> bool:
        return bool(self._sessions) or clock.now() - self._asked_at < _LINGER_SECONDS

    def _inodes(self) -> list[int] | None:
        with suppress(OSError):
            return [file.stat().st_ino for file in self._watched_files]
        return None
