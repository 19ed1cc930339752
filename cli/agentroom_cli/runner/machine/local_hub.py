"""The hub that `up` starts for a person who names none. All of this machine's runners share it.

~/.agentroom/hub/
    hub.json      its port, and its process if `up` started it
    users.lock    held, shared, by each runner that uses it
    start.lock    held while it is started or stopped
    log
"""

import fcntl
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import IO

import msgspec
import psutil
from filelock import FileLock
from msgspec import Struct

from agentroom_cli import hub_api
from agentroom_cli.errors import CommandError
from agentroom_cli.files import write_atomically
from agentroom_cli.home import FOLDER, RUNNER_MARK
from agentroom_cli.runner.machine import ports, processes

_USUAL_PORT = 8787
# In a developer's shell these belong to the project that they are building.
_NOT_FOR_THE_HUB = ("DATABASE_URL", "REDIS_URL", "PORT", "PUBLIC_URL", "WEB_CONCURRENCY", RUNNER_MARK)
_START_SECONDS = 120
# After its last runner was killed, so that the page stays up while that is started again.
LINGER_SECONDS = 300


class _State(Struct):
    # Each that it has had, the latest last.
    ports: list[int] = []
    pid: int = 0
    started_at: float = 0

    def process(self) -> psutil.Process | None:
        """An id alone could by now be a stranger's. The start time is known only to about a second."""
        with suppress(psutil.Error):
            process = psutil.Process(self.pid)
            if abs(process.create_time() - self.started_at) < 2 and "--until-unused" in process.cmdline():
                return process
        return None


def _file(name: str) -> Path:
    (folder := Path.home() / FOLDER / "hub").mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder / name


def _read() -> _State:
    with suppress(FileNotFoundError):
        return msgspec.json.decode(_file("hub.json").read_bytes(), type=_State)
    return _State()


def _address(port: int) -> str:
    return f"http://127.0.0.1:{port}"


def has_had(address: str) -> bool:
    return address in map(_address, _read().ports)


def hold() -> IO[bytes]:
    """The hub stays up while this file is open."""
    file = _file("users.lock").open("ab")
    fcntl.flock(file, fcntl.LOCK_SH)
    return file


def ensure(port: int | None = None) -> str:
    """Its address, once it answers."""
    with FileLock(_file("start.lock")):
        state = _read()
        if state.process():
            if port not in (None, state.ports[-1]):
                raise CommandError(
                    f"This machine's hub is already running, on port {state.ports[-1]}.", "Leave --port out."
                )
            port = state.ports[-1]
        else:
            port = _choose_port(state, port)
            state = _State([*(each for each in state.ports if each != port), port])
            if ports.is_free(port):
                _start(state)
            write_atomically(_file("hub.json"), msgspec.json.encode(state), mode=0o600)
        _wait_until_up(state)
        return _address(port)


def _choose_port(state: _State, asked: int | None) -> int:
    if asked:
        if ports.is_free(asked) or hub_api.is_hub(_address(asked)):
            return asked
        raise CommandError(f"Another program listens on port {asked}.", "Choose another --port.")
    first = state.ports[-1] if state.ports else _USUAL_PORT
    # Whoever controls a hub can prompt its agents, so another user's is never taken unasked.
    if _is_this_users(first) and hub_api.is_hub(_address(first)):
        return first
    return next(filter(ports.is_free, range(first, 65536)))


def _is_this_users(port: int) -> bool:
    for process in [] if ports.is_free(port) else psutil.process_iter():
        with suppress(psutil.Error):
            sockets = process.net_connections("tcp") if process.uids().real == os.getuid() else []
            if any(each.status == psutil.CONN_LISTEN and each.laddr.port == port for each in sockets):
                return True
    return False


def _start(state: _State) -> None:
    command = [
        sys.executable,
        "-E",
        "-P",
        "-m",
        "agentroom_cli",
        "hub",
        f"--port={state.ports[-1]}",
        "--until-unused",
    ]
    environment = {name: value for name, value in os.environ.items() if name not in _NOT_FOR_THE_HUB}
    with _file("log").open("w") as log:
        # In a session of its own, so that Ctrl-C lets the runner park its agents first.
        hub = subprocess.Popen(
            command,
            cwd="/",
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    threading.Thread(target=hub.wait, daemon=True).start()
    state.pid, state.started_at = hub.pid, psutil.Process(hub.pid).create_time()


def _wait_until_up(state: _State) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while not hub_api.is_hub(_address(state.ports[-1]), seconds=1):
        if state.process() is None or time.monotonic() > deadline:
            said = _file("log").read_text(errors="replace").strip().rpartition("\n")[2] if state.pid else ""
            raise CommandError(f"This machine's hub did not start. {said}", f"Its log is {_file('log')}.")
        time.sleep(0.05)


def _is_unused() -> bool:
    with _file("users.lock").open("ab") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


def stop_if_unused() -> bool:
    """Whether it was stopped. A hub that the person started is left alone."""
    with FileLock(_file("start.lock")):
        if not ((hub := _read().process()) and _is_unused()):
            return False
        processes.end(lambda: {hub} if processes.is_alive(hub) else set(), grace=30)
        return True


def exit_when_unused() -> None:
    """For the hub's own process."""

    def watch() -> None:
        used_at = time.monotonic()
        while time.monotonic() - used_at < LINGER_SECONDS:
            time.sleep(LINGER_SECONDS / 10)
            used_at = used_at if _is_unused() else time.monotonic()
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()
