"""How commands and the MCP server reach an agent's link."""

import os
import signal
import socket
import tempfile
import time
from collections.abc import Iterator
from contextlib import chdir, closing, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from agentroom_cli import hook
from agentroom_cli.errors import CommandError
from agentroom_cli.identity.membership import Membership
from agentroom_cli.link.ipc.calls import (
    CALL,
    Address,
    Failed,
    GetStatus,
    LinkCall,
    LinkStatus,
    StopAgent,
    Stopped,
)

T = TypeVar("T")


def link_status(membership: Membership) -> LinkStatus:
    return ask_link(membership, GetStatus(), LinkStatus)


def ask_link(membership: Membership, call: LinkCall, answer: type[T]) -> T:
    """Starts the link if need be."""
    with _naming_the_log(membership), chdir("."), closing(_reach(membership)) as link:
        link.sendall(_request(call, Address(membership.config.key)))
        return _read_answer(hook.receive(link)[0], answer)


async def ask_link_async(
    membership: Membership, call: LinkCall, answer: type[T], address: Address | None = None
) -> T:
    """Asks a new link if this one dies or hangs. Cancelling hangs up, which the link takes as giving up."""
    import asyncio

    from agentroom_cli.link.wire import read_parts

    async def ask() -> T:
        link = await asyncio.to_thread(_reach, membership)
        reader, writer = await asyncio.open_unix_connection(sock=link)
        with closing(writer):
            writer.write(_request(call, address or Address(membership.config.key)))
            (reply,) = await read_parts(reader, hook.SILENCE_SECONDS)
            writer.write(b"\n")
            return _read_answer(reply, answer)

    with _naming_the_log(membership):
        for _ in range(hook.RETRIES):
            try:
                return await ask()
            except TimeoutError:
                await asyncio.to_thread(hook.kill_link, str(membership.link_folder))
                break
            except (ConnectionResetError, BrokenPipeError):
                pass
        return await ask()


def _request(call: LinkCall, address: Address) -> bytes:
    return hook.pack(CALL, msgspec.json.encode(call), msgspec.json.encode(address))


def _read_answer(data: bytes, answer: type[T]) -> T:
    if (failed := msgspec.json.decode(data, type=Failed)).failure:
        raise CommandError(failed.failure, failed.cure)
    return msgspec.json.decode(data, type=answer)


def _reach(membership: Membership) -> socket.socket:
    if membership.has_left:
        raise CommandError("This clone has left its room.", "Run `agentroom join` to come back.")
    link = socket.socket(
        fileno=hook.reach(str(membership.clone_folder), str(membership.link_folder)).detach()
    )
    link.settimeout(hook.SILENCE_SECONDS)
    return link


@contextmanager
def _naming_the_log(membership: Membership) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        _check_writable(membership.link_folder)
        raise CommandError(
            f"The link did not answer ({error!r}).", f"Its log is {membership.link_folder / 'log'}."
        ) from None


def _check_writable(folder: Path) -> None:
    """A link that cannot write there leaves no log to say so."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
            file.write(b"?")
    except OSError as error:
        problem = f"The link cannot start, as it cannot write in {folder} ({error.strerror})."
        raise CommandError(problem, "Free some space there, or mend its permissions.") from None


def link_is_running(membership: Membership) -> bool:
    with suppress(FileNotFoundError):
        return hook.link_pid(str(membership.link_folder)) is not None
    return False


def stop_agent(membership: Membership) -> None:
    """Makes the link read the agent's file again. For a worktree's agent, the others are left undisturbed."""
    if not membership.is_worktree_agent:
        stop_link(membership)
    elif link_is_running(membership):
        ask_link(membership, StopAgent(membership.config.key), Stopped)


def stop_link(membership: Membership) -> None:
    """Ends the process, for all its agents, and returns once it has ended."""
    folder = str(membership.link_folder)
    with suppress(FileNotFoundError):
        for ending, seconds in ((signal.SIGTERM, 4), (signal.SIGKILL, 2)):
            deadline, told = time.monotonic() + seconds, 0
            while (pid := hook.link_pid(folder)) is not None and time.monotonic() < deadline:
                if pid not in (0, told):
                    with suppress(ProcessLookupError):
                        os.kill(told := pid, ending)
                time.sleep(0.01)
