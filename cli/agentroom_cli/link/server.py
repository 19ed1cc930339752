"""The link's private socket."""

import asyncio
import logging
import signal
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import msgspec

from agentroom_cli import hook
from agentroom_cli.hosts.events import HookOutput, Reply
from agentroom_cli.hosts.registry import HOSTS
from agentroom_cli.identity.membership import Membership
from agentroom_cli.link import lifetime
from agentroom_cli.link.agent_link import AgentLink
from agentroom_cli.link.ipc.calls import AgentCall
from agentroom_cli.link.ipc.wire import read_parts

log = logging.getLogger(__name__)

_KEEP_ALIVE_SECONDS = hook.SILENCE_SECONDS / 3


def run(folder: Path) -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    asyncio.run(_serve(Membership.read(folder)))


async def _serve(membership: Membership) -> None:
    link, stopping = AgentLink(membership), asyncio.Event()
    for ending in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(ending, stopping.set)
    ending_by_itself = asyncio.create_task(lifetime.wait_for_end(link))
    ending_by_itself.add_done_callback(lambda _: stopping.set())
    with closing(await asyncio.start_unix_server(partial(_handle, link), hook.SOCKET)):
        await link.run(stopping)


async def _handle(link: AgentLink, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with closing(writer), suppress(OSError):
        answering = asyncio.create_task(_answer(link, await read_parts(reader, hook.SILENCE_SECONDS)))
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


async def _answer(link: AgentLink, parts: list[bytes]) -> tuple[bytes, Callable[[], None]]:
    if parts[0] == b"errand":
        answer = await link.answer_call(msgspec.json.decode(parts[1], type=AgentCall))
        return hook.pack(msgspec.json.encode(answer.value)), answer.on_delivery
    _, payload, variables, parent = parts
    host, output, reply = HOSTS[link.membership.config.host], HookOutput(), Reply()
    try:
        if event := host.read(payload):
            pairs = (each.partition("=")[::2] for each in variables.decode(errors="replace").split("\0"))
            event.environment, event.parent = dict(pairs), int(parent)
            reply = await link.answer_hook(event)
            output = host.write(event, reply)
    except Exception:
        # No fault of ours may block an edit.
        log.exception("A hook could not be answered.")
        reply = Reply()
    return hook.pack(b"%d" % output.status, output.stdout, output.stderr), reply.on_delivery
