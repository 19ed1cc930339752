"""Installs a host's ACP adapter from npm, once for the machine, at the version that is tested."""

import asyncio
import shutil
from collections.abc import Awaitable, Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from agentroom_cli.errors import CommandError
from agentroom_cli.home import FOLDER
from agentroom_cli.runner.machine.hosts import Host

# Without the first two, each adapter brings its own copy of the host, at 350 MB.
_OPTIONS = ("--omit=optional", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=http")


def _folder(host: Host) -> Path:
    return Path.home() / FOLDER / "adapters" / f"{host.package.rpartition('/')[2]}-{host.version}"


def command(host: Host) -> list[str]:
    script = _folder(host) / "node_modules" / host.package / "dist/index.js"
    return host.command or [shutil.which("node") or "node", str(script)]


def is_missing(host: Host) -> bool:
    return not (host.command or _folder(host).exists())


async def install(host: Host, run: Callable[[list[str], Path], Awaitable[None]]) -> None:
    """It is built aside and renamed, so that an interrupted install leaves nothing that looks whole."""
    if (npm := shutil.which("npm")) is None:
        raise CommandError("`npm` is not on the PATH, and installs the adapter.", "Install Node with npm.")
    folder = _folder(host)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent, prefix=".draft-") as around:
        (draft := Path(around, "adapter")).mkdir()
        await run([npm, "install", f"--prefix={draft}", *_OPTIONS, f"{host.package}@{host.version}"], draft)
        # Another clone's runner may have installed it meanwhile.
        if not folder.exists():
            await asyncio.to_thread(draft.rename, folder)
