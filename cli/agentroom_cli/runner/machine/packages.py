"""Installs a package from npm, once for the machine, at the version that is tested."""

import asyncio
import shutil
import subprocess
from collections.abc import Awaitable, Callable
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from agentroom_cli.errors import CommandError
from agentroom_cli.home import FOLDER

# Without the first two, each ACP adapter brings its own copy of the host, at 350 MB.
_OPTIONS = ("--omit=optional", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=http")


class Package(NamedTuple):
    name: str
    version: str

    @property
    def folder(self) -> Path:
        return Path.home() / FOLDER / "adapters" / f"{self.name.rpartition('/')[2]}-{self.version}"

    def command(self, script: str) -> list[str]:
        return [node(), str(self.folder / "node_modules" / self.name / script)]

    async def install(self, run: Callable[[list[str], Path], Awaitable[None]]) -> None:
        """It is built aside and renamed, so that an interrupted install leaves nothing that looks whole."""
        if (npm := shutil.which("npm")) is None:
            raise CommandError(
                f"`npm` is not on the PATH, and installs {self.name}.", "Install Node with npm."
            )
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=self.folder.parent, prefix=".draft-") as around:
            (draft := Path(around, "adapter")).mkdir()
            await run([npm, "install", f"--prefix={draft}", *_OPTIONS, f"{self.name}@{self.version}"], draft)
            # Another clone's runner may have installed it meanwhile.
            if not self.folder.exists():
                await asyncio.to_thread(draft.rename, self.folder)


def node() -> str:
    return shutil.which("node") or "node"


def lack_of_node(oldest: int) -> str:
    """Empty if this machine's Node will do."""
    if (version := _version_of(shutil.which("node"))) >= oldest:
        return ""
    has = f"this machine has Node {version}" if version else "`node` is not on the PATH"
    return f"needs Node {oldest}, and {has}."


@cache
def _version_of(program: str | None) -> int:
    said = subprocess.run([program, "--version"], capture_output=True, text=True).stdout if program else ""
    major = said.removeprefix("v").partition(".")[0]
    return int(major) if major.isdecimal() else 0
