"""A running agent's browsers: an MCP server for each profile, and the sockets to our script in each."""

import asyncio
import hashlib
import json
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from agentroom_cli import clock
from agentroom_cli.files import write_atomically
from agentroom_cli.runner.browser import playwright
from agentroom_cli.runner.toml_files import BrowserSettings
from agentroom_cli.waiting import within
from agentroom_hub.protocol import limits, quoting
from agentroom_hub.protocol.browsing import ADDRESS_CHARACTERS, BrowserPage, BrowserPages

_LOOK_SECONDS = 0.5
_ANSWER_SECONDS = 2


class Visit(Struct):
    profile: str
    address: str
    can_wait: bool


# It gives the page to show in place of the visit, or nothing to let that go ahead.
SiteCheck = Callable[[Visit], Awaitable[str]]


class _Look(Struct):
    address: str
    picture: bytes = b""


class Browsers:
    def __init__(self, folder: Path, sockets: Path, profiles: list[str]) -> None:
        self._folder, self._sockets = folder, sockets
        # The first is the agent's own.
        self.profiles = ["", *profiles]
        self._pages, self._looked_at = list[BrowserPage](), float("-inf")
        self._looking = asyncio.Lock()

    def commands(self, settings: BrowserSettings, output: Path) -> dict[str, list[str]]:
        """By the name of each server."""
        shared = [
            *playwright.PACKAGE.command("cli.js"),
            "--headless",
            f"--executable-path={playwright.find_chromium(settings)}",
            "--sandbox" if playwright.has_sandbox(settings) else "--no-sandbox",
            f"--init-page={playwright.SCRIPTS / 'page_script.cjs'}",
            f"--output-dir={output}",
            f"--output-max-size={50 * 1024 * 1024}",
            # A page could otherwise add tools of its own, and a worker could answer for a site unchecked.
            *("--no-webmcp", "--block-service-workers"),
        ]
        return {playwright.server_name(each): self._command(each, shared) for each in self.profiles}

    def _command(self, profile: str, shared: list[str]) -> list[str]:
        # Hosts differ in which variables they pass on.
        variables = {
            "AGENTROOM_SITES": self._sockets / "sites",
            "AGENTROOM_PICTURES": self._pictures(profile),
            "AGENTROOM_PROFILE": profile,
            "AGENTROOM_PICTURE_BYTES": limits.PICTURE_BYTES,
        }
        storage = (
            ["--isolated", f"--storage-state={self._folder / profile}.json"]
            if profile
            else [f"--user-data-dir={self._folder / 'storage'}"]
        )
        return ["/usr/bin/env", *(f"{name}={value}" for name, value in variables.items()), *shared, *storage]

    def _pictures(self, profile: str) -> Path:
        return self._sockets / f"pictures-{profile}"

    async def pages(self) -> list[BrowserPage]:
        """However many people watch, it looks at most twice a second."""
        async with self._looking:
            if clock.now() - self._looked_at >= _LOOK_SECONDS:
                self._pages = list(filter(None, await asyncio.gather(*map(self._look, self.profiles))))
                self._looked_at = clock.now()
            return self._pages

    async def _look(self, profile: str) -> BrowserPage | None:
        """None until the agent has opened a page, since only that starts our script."""
        earlier = next((each for each in self._pages if each.profile == profile), None)
        try:
            reader, writer = await asyncio.open_unix_connection(self._pictures(profile))
        except OSError:
            return None
        with closing(writer), suppress(OSError, TimeoutError, msgspec.DecodeError):
            if (
                look := msgspec.json.decode(await within(reader.read(), _ANSWER_SECONDS), type=_Look | None)
            ) is None:
                return None
            address = quoting.shorten(look.address, ADDRESS_CHARACTERS)
            # A page that waits to leave gives no picture, and still looks as it did.
            same = earlier.picture if earlier and earlier.address == address else b""
            return BrowserPage(profile, address, look.picture or same)
        return earlier


async def follow(current: Callable[[], Browsers | None], since: str | None) -> BrowserPages:
    """Waits a few seconds for a version other than `since`."""
    deadline = clock.now() + limits.FOLLOW_SECONDS - _LOOK_SECONDS
    while True:
        pages = await browsers.pages() if (browsers := current()) else []
        version = hashlib.blake2s(msgspec.json.encode(pages), digest_size=8).hexdigest()
        if version != since:
            return BrowserPages(version, pages)
        if clock.now() > deadline:
            return BrowserPages(version)
        await asyncio.sleep(_LOOK_SECONDS)


@asynccontextmanager
async def serve(folder: Path, sign_ins: dict[str, bytes], check: SiteCheck) -> AsyncIterator[Browsers]:
    """The agent gets copies of the sign-ins, so that nothing which it does reaches the person's profiles."""

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        # With no answer, our script blocks the page.
        with closing(writer), suppress(OSError, msgspec.DecodeError):
            visit = msgspec.json.decode(await reader.read(), type=Visit)
            writer.write(json.dumps({"refusal": await check(visit)}).encode())

    await asyncio.to_thread(folder.mkdir, mode=0o700, exist_ok=True)
    for profile, state in sign_ins.items():
        write_atomically(folder / f"{profile}.json", state, mode=0o600)
    # Not in the agent's folder, since a socket's path may have only about 100 bytes.
    with tempfile.TemporaryDirectory(prefix="agentroom-") as sockets:
        try:
            with closing(await asyncio.start_unix_server(answer, Path(sockets, "sites"))):
                yield Browsers(folder, Path(sockets), list(sign_ins))
        finally:
            for profile in sign_ins:
                (folder / f"{profile}.json").unlink(missing_ok=True)
