"""The real link, on its real socket, in a thread of the test process."""

import asyncio
import fcntl
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from agentroom_cli import hook
from agentroom_cli.identity.membership import Membership
from agentroom_cli.link.server import serve


class _Loop(asyncio.SelectorEventLoop):
    """Keeps its subprocesses, which a killed link would leave to the system."""

    def __init__(self):
        super().__init__()
        self._started = []

    async def subprocess_exec(self, *arguments, **options):
        transport, protocol = await super().subprocess_exec(*arguments, **options)
        self._started.append(transport)
        return transport, protocol

    async def shutdown_asyncgens(self):
        """The runner calls this once every task has ended."""
        await super().shutdown_asyncgens()
        for transport in self._started:
            transport.close()
            while transport.get_returncode() is None:  # noqa: ASYNC110
                await asyncio.sleep(0.001)


class LinkThread:
    """Listens from the start, so that `join` starts no process, and becomes the link when it is first called.

    It is only the clone's first link. Once it has ended, the client starts a process as usual.
    """

    def __init__(self, clone_folder, link_folder):
        self._clone_folder, self._folder = clone_folder, link_folder
        for folder in (*reversed(link_folder.parents[:2]), link_folder):
            folder.mkdir(mode=0o700, exist_ok=True)
        self._listener = socket.create_server(str(link_folder / hook.SOCKET), family=socket.AF_UNIX)
        self._runner = asyncio.Runner(loop_factory=_Loop)
        self._loop = self._runner.get_loop()
        self._task = self._loop.create_task(self._serve())
        self._thread = ThreadPoolExecutor(1, "link")
        self._ended = self._thread.submit(self._run)

    def kill(self):
        """Ends it with nothing more saved, as SIGKILL would. Raises the error that ended it, if one did."""
        with suppress(RuntimeError):  # Its loop is closed, because it has ended by itself.
            self._loop.call_soon_threadsafe(self._task.cancel)
        self._ended.result(timeout=60)
        self._thread.shutdown()

    def _run(self):
        # The file stays empty: the client would send its signals to any process that it named.
        self._pid_file = (self._folder / "pid").open("w")
        with self._pid_file, self._runner, self._listener, suppress(asyncio.CancelledError):
            self._loop.run_until_complete(self._task)

    async def _serve(self):
        called = asyncio.Event()
        self._loop.add_reader(self._listener, called.set)
        await called.wait()
        self._loop.remove_reader(self._listener)
        fcntl.flock(self._pid_file, fcntl.LOCK_EX)
        await serve(Membership.read(self._clone_folder), asyncio.Event(), self._listener)
