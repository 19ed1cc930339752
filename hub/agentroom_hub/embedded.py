"""A private Postgres in the hub's data folder, for when no DATABASE_URL is set.

DATA/postgres/        mode 700
    hub.lock          held by the one hub that uses this folder
    server.lock       held for as long as any Postgres process lives, even one whose hub was killed
    server.log
    runtime           a link to a folder in /tmp that holds the socket
    cluster/          Postgres's own files
"""

import fcntl
import logging
import os
import shutil
import signal
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import IO
from urllib.parse import urlencode

import platformdirs

from agentroom_hub.postgres_programs import MAJOR, Programs
from agentroom_hub.settings import CannotStart

log = logging.getLogger(__name__)

ROLE = "agentroom"
PORT = "5432"  # With TCP off it only names the socket file.
RUNTIME_PREFIX = "agentroom-postgres-"
ORPHAN_STOP_SECONDS = 60
FAST_SHUTDOWN = signal.SIGINT
RESTART_SECONDS = 1
# Postgres writes its log in files of 16 MiB, and dies when it cannot make the next.
FREE_BYTES_NEEDED = 32 * 1024 * 1024


def default_data_dir() -> Path:
    return platformdirs.user_data_path("agentroom")


@contextmanager
def embedded_postgres(data_dir: Path) -> Iterator[str]:
    """Run Postgres on the data in `data_dir`, creating it on first use, and give its URL."""
    folder = data_dir.expanduser().absolute() / "postgres"
    cluster = folder / "cluster"
    with ExitStack() as stack:
        stack.enter_context(_unwinding_on_signals())
        try:
            _make_private(folder)
            if not _try_lock(stack.enter_context((folder / "hub.lock").open("ab"))):
                raise CannotStart(
                    f"Another hub is using {data_dir}. Stop it, or give this one its own --data-dir."
                )
            server_lock = stack.enter_context((folder / "server.lock").open("ab"))
            _end_orphan(cluster, server_lock)
            runtime = stack.enter_context(_runtime_folder(folder / "runtime"))
            programs = Programs(runtime, log=folder / "server.log", lock=server_lock)
            if not cluster.exists():
                _create(cluster, programs)
            _check_version(cluster)
            stack.enter_context(_serving(cluster, programs, runtime))
        except OSError as error:
            raise CannotStart(
                f"Cannot run Postgres in {data_dir} ({error}). Try another --data-dir, or set DATABASE_URL."
            ) from error
        yield _url(runtime)


@contextmanager
def existing_postgres(data_dir: Path) -> Iterator[str]:
    """The URL of the Postgres that a hub is running on this data, or else of one started for the while."""
    folder = data_dir.expanduser().absolute() / "postgres"
    if not (folder / "cluster").exists():
        raise CannotStart(f"{data_dir} holds no hub's data. Give the --data-dir that the hub runs with.")
    with (folder / "hub.lock").open("ab") as lock:
        in_use = not _try_lock(lock)
    with nullcontext(_url((folder / "runtime").resolve())) if in_use else embedded_postgres(data_dir) as url:
        yield url


def _url(runtime: Path) -> str:
    return f"postgresql://{ROLE}@/postgres?{urlencode({'host': runtime, 'port': PORT})}"


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """By default SIGTERM and SIGHUP end Python without running `finally`, which would orphan Postgres."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGTERM, signal.SIGHUP):
                if signal.getsignal(number) is signal.SIG_DFL:
                    signal.signal(number, _exit)
                    stack.callback(signal.signal, number, signal.SIG_DFL)
        yield


def _exit(number: int, _frame: object) -> None:
    raise SystemExit(128 + number)


def _make_private(folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if folder.stat().st_uid != os.geteuid():
        raise CannotStart(
            f"{folder} belongs to another user. Run the hub as that user, or choose another --data-dir."
        )


def _try_lock(file: IO[bytes]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _pid_file(cluster: Path) -> dict[str, str]:
    """What Postgres has written to postmaster.pid so far."""
    try:
        lines = (cluster / "postmaster.pid").read_text().splitlines()
    except FileNotFoundError:
        return {}
    fields = ("pid", "cluster", "started", "port", "sockets", "address", "memory", "status")
    return dict(zip(fields, map(str.strip, lines), strict=False))


def _end_orphan(cluster: Path, server_lock: IO[bytes]) -> None:
    """Stop the Postgres that a killed hub left running. The lock tells if there is one: ids get reused."""
    deadline = time.monotonic() + ORPHAN_STOP_SECONDS
    while not _try_lock(server_lock):
        if time.monotonic() > deadline:
            raise CannotStart(f"An earlier Postgres on {cluster} does not stop. End it, then start again.")
        if (pid := int(_pid_file(cluster).get("pid", 0))) > 0:
            with suppress(ProcessLookupError):
                os.kill(pid, FAST_SHUTDOWN)
        time.sleep(0.05)
    # Postgres would take a reused id for a live server. A server started by hand keeps its file.
    sockets = _pid_file(cluster).get("sockets")
    if not sockets or RUNTIME_PREFIX in sockets:
        (cluster / "postmaster.pid").unlink(missing_ok=True)


@contextmanager
def _runtime_folder(link: Path) -> Iterator[Path]:
    """A socket's path may have about 100 bytes, which neither the data folder nor $TMPDIR promises."""
    if link.is_symlink():
        if link.readlink().name.startswith(RUNTIME_PREFIX):
            shutil.rmtree(link.readlink(), ignore_errors=True)
        link.unlink()
    with tempfile.TemporaryDirectory(prefix=RUNTIME_PREFIX, dir="/tmp") as runtime:
        link.symlink_to(runtime)
        try:
            yield Path(runtime)
        finally:
            link.unlink(missing_ok=True)


def _create(cluster: Path, programs: Programs) -> None:
    # Built aside and renamed, so that an interrupted first start leaves no half-made cluster.
    draft = cluster.with_suffix(".new")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(mode=0o700)
    initdb = programs.start(
        "initdb",
        draft,
        f"--username={ROLE}",
        "--auth=trust",
        "--encoding=UTF8",
        "--locale=C",
        "--locale-provider=builtin",
        "--builtin-locale=C.UTF-8",
    )
    if initdb.wait() != 0:
        raise programs.failure("could not create its database")
    draft.rename(cluster)


def _check_version(cluster: Path) -> None:
    found = (cluster / "PG_VERSION").read_text().strip()
    if found != MAJOR:
        raise CannotStart(
            f"{cluster} was made by Postgres {found}, and this hub has Postgres {MAJOR}. "
            f"Serve it with Postgres {found} and set DATABASE_URL, or choose another --data-dir."
        )


@contextmanager
def _serving(cluster: Path, programs: Programs, runtime: Path) -> Iterator[None]:
    start = partial(programs.start, "postgres", cluster, "-h", "", "-p", PORT, "-k", str(runtime))
    server, stopping = start(), threading.Event()

    def restart_when_dead() -> None:
        nonlocal server
        reported = None
        while not stopping.wait(RESTART_SECONDS):
            if server.poll() is None:
                continue
            if server is not reported:
                reported = server
                log.error("%s The hub will keep starting it again.", _cause_of_death(cluster, programs))
            with suppress(OSError):
                if not _is_full(cluster):
                    server = start()

    watcher = threading.Thread(target=restart_when_dead, daemon=True)
    try:
        # No deadline: recovery after a crash takes as long as the disk needs.
        while not {("pid", str(server.pid)), ("status", "ready")} <= _pid_file(cluster).items():
            if server.poll() is not None:
                raise programs.failure("did not start")
            time.sleep(0.01)
        watcher.start()
        yield
    finally:
        stopping.set()
        if watcher.is_alive():
            watcher.join()
        server.send_signal(FAST_SHUTDOWN)
        server.wait()


def _is_full(cluster: Path) -> bool:
    return shutil.disk_usage(cluster).free < FREE_BYTES_NEEDED


def _cause_of_death(cluster: Path, programs: Programs) -> str:
    try:
        if _is_full(cluster):
            return f"The embedded Postgres has stopped, and the disk of {cluster} is full. Free some space."
        return str(programs.failure("has stopped"))
    except OSError as error:
        return f"The embedded Postgres has stopped, and its folder cannot be read ({error})."
