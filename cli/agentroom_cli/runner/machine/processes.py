"""Starts processes so that all that they start in turn can be found, and ends them.

Each has a mark in its environment, which its children inherit. That finds a daemon which has left the process
tree, and needs no stored process id, which the system could give to a stranger.
"""

import asyncio
import os
import subprocess
import sys
import tempfile
import time
from codecs import getincrementaldecoder
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import psutil

from agentroom_cli.errors import CommandError
from agentroom_cli.home import RUNNER_MARK
from agentroom_cli.python import RUN_MODULE

_GRACE_SECONDS = 2
_POLL_SECONDS = 0.02
# A hook may start the clone's link, which serves other agents too.
_LINK = "agentroom_cli.link"


class TimedOut(CommandError): ...


def marked(mark: str, sessions: Collection[int] = ()) -> set[psutil.Process]:
    """Those whose mark begins so, with their descendants and the rest of their sessions and of `sessions`."""
    children: dict[int, list[psutil.Process]] = {}
    members: dict[int, list[psutil.Process]] = {}
    pending = []
    for pid in set(psutil.pids()) - {os.getpid()}:
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if process.status() != psutil.STATUS_ZOMBIE:
                children.setdefault(process.ppid(), []).append(process)
                members.setdefault(os.getsid(pid), []).append(process)
                if process.environ().get(RUNNER_MARK, "").startswith(mark):
                    pending.append(process)
    pending += (each for session in sessions for each in members.get(session, []))
    found = set()
    while pending:
        if (process := pending.pop()) not in found:
            found.add(process)
            if not _is_link(process):
                pending += children.get(process.pid, []) + members.get(process.pid, [])
    return found.difference(*(members.get(each.pid, []) for each in found if _is_link(each)))


def _is_link(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.cmdline()[3:5] == ["-m", _LINK]
    return False


def end(find: Callable[[], set[psutil.Process]], grace: float = _GRACE_SECONDS) -> None:
    """Asks first, and kills what is left after `grace`. It looks again until it finds nothing."""
    deadline = time.monotonic() + grace
    while found := find() or _look_again(find):
        for process in found:
            with suppress(psutil.Error):
                process.terminate()
        while any(map(is_alive, found)) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        for process in found:
            with suppress(psutil.Error):
                process.kill()
        # One that belongs to another user, as after sudo, cannot be ended.
        if time.monotonic() > deadline + _GRACE_SECONDS:
            return


def _look_again(find: Callable[[], set[psutil.Process]]) -> set[psutil.Process]:
    """One look can miss a process that is born during it, or that is in the middle of `exec`."""
    time.sleep(2 * _POLL_SECONDS)
    return find()


def is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Processes:
    """All that runs for one agent."""

    def __init__(self, mark: str, environment: Mapping[str, str]) -> None:
        self.environment = {**environment, RUNNER_MARK: mark}
        self._mark = mark

    async def run(
        self,
        command: Sequence[str],
        folder: Path,
        *,
        seconds: float,
        on_output: Callable[[str], None],
        environment: Mapping[str, str] = {},
    ) -> int:
        """Its exit status. It has no terminal and no input, so nothing can wait for a password."""
        # A file and not a pipe, which a server that it leaves running would hold open.
        with tempfile.TemporaryFile() as output:
            try:
                child = await asyncio.create_subprocess_exec(
                    *command,
                    cwd=folder,
                    env={**self.environment, **environment},
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                )
            except OSError as error:
                raise CommandError(f"`{command[0]}` cannot be run ({error.strerror}).") from None
            waiting, read = asyncio.create_task(child.wait()), _follow(output.fileno(), on_output)
            try:
                async with asyncio.timeout(seconds):
                    while not waiting.done():
                        await asyncio.wait([waiting], timeout=0.2)
                        read()
            except TimeoutError:
                raise TimedOut(f"It did not finish within {seconds / 60:g} min, and was ended.") from None
            finally:
                if not waiting.done():
                    await self.end_all(child.pid)
            return waiting.result()

    async def running(self) -> set[psutil.Process]:
        return await asyncio.to_thread(marked, self._mark)

    async def end_all(self, *sessions: int) -> None:
        await asyncio.to_thread(end, lambda: marked(self._mark, sessions))

    async def end_commands(self, earlier: set[psutil.Process], adapter: int) -> None:
        """Those begun after `earlier`. A host gives each command a session, and its servers share its own."""

        def commands() -> set[psutil.Process]:
            spared = {adapter} | {_session_of(each) for each in earlier}
            return {each for each in marked(self._mark) if _session_of(each) not in spared}

        await asyncio.to_thread(end, commands, 0.3)


def _session_of(process: psutil.Process) -> int:
    with suppress(OSError):
        return os.getsid(process.pid)
    return 0


def _follow(file: int, on_output: Callable[[str], None]) -> Callable[[], None]:
    decoder, position = getincrementaldecoder("utf-8")("replace"), 0

    def read() -> None:
        nonlocal position
        size = os.fstat(file).st_size
        # Only the end of a flood would be kept anyway.
        position = max(position, size - 1024 * 1024)
        if data := os.pread(file, size - position, position):
            position += len(data)
            on_output(decoder.decode(data))

    return read


@contextmanager
def run_afterwards(name: str, module: str, argument: str) -> Iterator[None]:
    """Runs the module once this block or this process ends, even by SIGKILL. `ps` shows `name` meanwhile."""
    # A shell does the waiting, since it takes a fraction of Python's memory.
    command = ["/bin/sh", "-c", 'read -r _; exec "$@"', name, *RUN_MODULE, module, argument]
    quiet = subprocess.DEVNULL
    waiting = subprocess.Popen(
        command, cwd="/", stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
    )
    try:
        yield
    finally:
        waiting.communicate()


def watchdog(mark: str) -> AbstractContextManager[None]:
    """Ends all that has the mark afterwards."""
    return run_afterwards("agentroom-watchdog", __name__, mark)


if __name__ == "__main__":
    end(lambda: marked(sys.argv[1]))
