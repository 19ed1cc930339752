"""The link's private socket."""

import asyncio
import logging
import signal
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import msgspec

from agentroom_cli import hook
from agentroom_cli.identity.membership import Membership
from agentroom_cli.link.ipc.calls import LinkCall
from agentroom_cli.link.ipc.wire import read_parts
from agentroom_cli.link.link import Delivered, Link

log = logging.getLogger(__name__)

_KEEP_ALIVE_SECONDS = hook.SILENCE_SECONDS / 3


def run(folder: Path, link_folder: Path) -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    asyncio.run(_serve(Membership.read(folder), link_folder))


async def _serve(membership: Membership, link_folder: Path) -> None:
    link, stopping = Link(membership, link_folder), asyncio.Event()
    for ending in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(ending, stopping.set)
    with closing(await asyncio.start_unix_server(partial(_attend, link), hook.SOCKET)):
        await link.run(stopping)


async def _attend(link: Link, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with closing(writer), suppress(OSError):
        answering = asyncio.create_task(_answer(link, await read_parts(reader, hook.SILENCE_SECONDS)))
        # The asker's next word is that it has passed the answer on. If it hangs up first, it has given up.
        confirming = asyncio.create_task(_confirmed(reader))
        try:
            while not (
                await asyncio.wait(
                    [answering, confirming], timeout=_KEEP_ALIVE_SECONDS, return_when=asyncio.FIRST_COMPLETED
                )
            )[0]:
                writer.write(b"\n")
            if answering.done():
                answer, delivered = answering.result()
                writer.write(answer)
                if await confirming:
                    delivered()
        finally:
            answering.cancel()
            confirming.cancel()


async def _confirmed(reader: asyncio.StreamReader) -> bool:
    with suppress(OSError):
        return bool(await reader.read(1))
    return False


async def _answer(link: Link, parts: list[bytes]) -> tuple[bytes, Delivered]:
    if parts[0] == b"errand":
        answer, delivered = await link.answer_call(msgspec.json.decode(parts[1], type=LinkCall))
        return hook.pack(msgspec.json.encode(answer)), delivered
    _, payload, variables, parent = parts
    environment = dict(each.partition("=")[::2] for each in variables.decode(errors="replace").split("\0"))
    try:
        output, delivered = await link.answer_hook(payload, environment, int(parent))
    except Exception:
        # No fault of ours may block an edit.
        log.exception("A hook could not be answered.")
        return hook.pack(b"0", b"", b""), lambda: None
    return hook.pack(b"%d" % output.status, output.stdout, output.stderr), delivered
