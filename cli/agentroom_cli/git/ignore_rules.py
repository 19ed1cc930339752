"""Whether a path matches an ignore rule. Git stays running, as starting it costs as much as a hook."""

import asyncio
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from agentroom_cli.git import process

_ARGUMENTS = ("check-ignore", "--stdin", "-z", "--no-index", "--verbose", "--non-matching")


class IgnoreRules:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._git: asyncio.subprocess.Process | None = None
        # Git reads each file of rules once, so it is replaced when one that it may have read has changed.
        self._read: dict[str, object] = {}
        self._busy = asyncio.Lock()

    async def may_match(self, path: str, sources: Mapping[str, object]) -> bool:
        """False is certain. `sources` has a stamp for each file that holds rules for the path."""
        async with self._busy:
            if any(self._read.get(file, stamp) != stamp for file, stamp in sources.items()):
                self.close()
            self._read |= sources
            try:
                return await self._ask(path)
            except (asyncio.IncompleteReadError, ConnectionError):
                # It exits at a path that it cannot judge. The caller's own run of git will say why.
                self.close()
                return True
            except asyncio.CancelledError:
                # Its answer would be taken for that of the next path.
                self.close()
                raise

    async def _ask(self, path: str) -> bool:
        if self._git is None:
            pipe, command = asyncio.subprocess.PIPE, process.command(self._root, _ARGUMENTS)
            self._git = await asyncio.create_subprocess_exec(
                *command, stdin=pipe, stdout=pipe, stderr=asyncio.subprocess.DEVNULL, **process.options()
            )
        assert self._git.stdin
        assert self._git.stdout
        self._git.stdin.write(os.fsencode(f"./{path}\0"))
        # The file, the line and the pattern that matched, and then the path.
        fields = [await self._git.stdout.readuntil(b"\0") for _ in range(4)]
        return fields[2] != b"\0"

    def close(self) -> None:
        """Without this it still ends with the link, when its input closes."""
        if self._git:
            with suppress(ProcessLookupError):
                self._git.kill()
        self._git, self._read = None, {}
