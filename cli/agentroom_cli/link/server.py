"""The link's private socket."""

import asyncio
import logging
import signal
import socket
from collections.abc import Callable, Coroutine
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from agentroom_cli import hook
from agentroom_cli.hosts.adapter import Adapter
from agentroom_cli.hosts.events import HookOutput, Reply
from agentroom_cli.hosts.registry import HOSTS
from agentroom_cli.identity.membership import Membership
from agentroom_cli.link.ipc.calls import CALL, Address, LinkCall
from agentroom_cli.link.link import running_link
from agentroom_cli.link.router import Router
from agentroom_cli.link.wire import read_parts

log = logging.getLogger(__name__)

_KEEP_ALIVE_SECONDS = hook.SILENCE_SECONDS / 3

# What to send back, and what to call once the caller has passed it on.
Response = tuple[bytes, Callable[[], None]]


def run(folder: Path) -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    asyncio.run(_serve_until_signalled(Membership.read(folder)))


async def _serve_until_signalled(primary: Membership) -> None:
    stopping = asyncio.Event()
    for ending in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(ending, stopping.set)
    await serve(primary, stopping)


async def serve(primary: Membership, stopping: asyncio.Event, listener: socket.socket | None = None) -> None:
    """Without a `listener`, it makes its socket in the working folder."""
    async with running_link(primary, stopping) as router:
        handle = partial(_handle, partial(answer, router, HOSTS[primary.config.host]))
        path = None if listener else hook.SOCKET
        with closing(await asyncio.start_unix_server(handle, path, sock=listener)):
            await stopping.wait()


async def _handle(
    respond: Callable[[list[bytes]], Coroutine[Any, Any, Response]],
    reader: asyncio.StreamReader,
    writer: asyncio.StreamWriter,
) -> None:
    with closing(writer), suppress(OSError):
        answering = asyncio.create_task(respond(await read_parts(reader, hook.SILENCE_SECONDS)))
        # The caller sends one more byte once it has passed the answer on. It hangs up first if it gives up.
        confirming = asyncio.create_task(_confirmed(reader))
        try:
            while not (
                await asyncio.wait(
                    [answering, confirming], timeout=_KEEP_ALIVE_SECONDS, return_when=asyncio.FIRST_COMPLETED
                )
            )[0]:
                writer.write(b"\n")
            if answering.done():
                response, delivered = answering.result()
                writer.write(response)
                if await confirming:
                    delivered()
        finally:
            answering.cancel()
            confirming.cancel()


async def _confirmed(reader: asyncio.StreamReader) -> bool:
    with suppress(OSError):
        return bool(await reader.read(1))
    return False


async def answer(router: Router, host: Adapter, parts: list[bytes]) -> Response:
    if parts[0] == CALL:
        # An MCP server of the first release sends no address.
        address = msgspec.json.decode(parts[2], type=Address) if parts[2:] else Address()
        value, on_delivery = await router.answer_call(msgspec.json.decode(parts[1], type=LinkCall), address)
        return hook.pack(msgspec.json.encode(value)), on_delivery
    _, payload, variables, parent = parts
    output, reply = HookOutput(), Reply()
    try:
        environment = dict(
            each.partition("=")[::2] for each in variables.decode(errors="replace").split("\0")
        )
        if event := host.read(payload, environment):
            event.environment, event.parent = {**environment, **event.environment}, int(parent)
            reply = await router.answer_hook(event)
            output = host.write(event, reply)
    except Exception:
        # No fault of ours may block an edit.
        log.exception("A hook could not be answered.")
        reply = Reply()
    return hook.pack(b"%d" % output.status, output.stdout, output.stderr), reply.on_delivery
