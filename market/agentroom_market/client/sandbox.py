"""Runs hidden tests on a stranger's code: with no network, no root and none of the person's files."""

import os
import re
import secrets
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import IO, NamedTuple

import psutil

from agentroom_cli.errors import CommandError
from agentroom_market.client import folders
from agentroom_market.client.parcels import PLAIN, File, Tests
from agentroom_market.protocol import limits

_NOBODY = 65534
_POLL_SECONDS = 0.05
_TAIL_BYTES = 8000
# The shell's, for a program that it cannot find or run.
_NOT_RUN = (126, 127)
_NO_MODULE = re.compile(r"^\S*python[\d.]*: No module named", re.MULTILINE)
LACKS_PROGRAM = "A program that the tests need is not in the sandbox."
# Docker may first have to pull the image.
_START_SECONDS = 600
# Many libraries look up `localhost` or the user's name.
_ETC = {
    "hosts": "127.0.0.1 localhost sandbox\n::1 localhost\n",
    "passwd": f"nobody:x:{_NOBODY}:{_NOBODY}::/tmp:/bin/sh\n",
    "group": f"nogroup:x:{_NOBODY}:\n",
}
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc/alternatives", "/etc/ld.so.cache")
_ENVIRONMENT = {"HOME": "/tmp", "LANG": "C.UTF-8", "CI": "true"}
# The copy is in memory, so the tests can write, and cannot fill a disk. The mark says that they have begun.
_SCRIPT = 'cp -RP /source/. /work && cd /work && echo "$1" && exec sh -c "$2"'


class CannotRun(CommandError):
    """It says nothing of the delivery."""


class Outcome(NamedTuple):
    # Empty for a pass. It holds none of the output, which could tell of files that were not sent.
    failure: str
    # Its end.
    output: str
    timed_out: bool = False
    lacks_program: bool = False


def check_available(tests: Tests) -> None:
    program = "docker" if tests.image else "bwrap"
    if not shutil.which(program):
        cure = (
            "Install Docker." if tests.image else "Install bubblewrap, or post a job with --image for Docker."
        )
        raise CannotRun(f"Hidden tests run only in a sandbox, and `{program}` is not on the PATH.", cure)


def run(files: Mapping[str, File], tests: Tests, *, seconds: float | None = None) -> Outcome:
    check_available(tests)
    mark = f"agentroom-{secrets.token_hex(8)}"
    # Not under TMPDIR, which the user that runs them may be unable to enter.
    with tempfile.TemporaryDirectory(dir="/tmp") as aside:
        source = _write_source(Path(aside), files, is_for_others=bool(tests.image) or os.geteuid() == 0)
        script = ["sh", "-c", _SCRIPT, "sh", mark, tests.command]
        command = docker_command(source, tests, mark) if tests.image else _bubblewrap_command(source, tests)
        try:
            return _supervise([*command, *script], tests, mark, seconds or tests.minutes * 60)
        except OSError as error:
            raise CannotRun(f"The sandbox could not start ({error.strerror}).") from None
        finally:
            if tests.image:
                subprocess.run(["docker", "rm", "--force", mark], capture_output=True)


def _write_source(aside: Path, files: Mapping[str, File], *, is_for_others: bool) -> Path:
    """Another user can reach it only by a name that nobody can list or guess."""
    (hidden := aside / secrets.token_hex(16)).mkdir()
    folders.write(source := hidden / "source", files)
    folders.write(hidden / "etc", {name: File(PLAIN, text.encode()) for name, text in _ETC.items()})
    for folder, _, _ in chain(os.walk(source), os.walk(hidden / "etc")):
        Path(folder).chmod(0o755)
    if is_for_others:
        hidden.chmod(0o711)
        aside.chmod(0o711)
    return source


def _bubblewrap_command(source: Path, tests: Tests) -> list[str]:
    size = str(tests.mib * limits.MIB)
    variables = _ENVIRONMENT | {"PATH": "/usr/local/bin:/usr/bin:/bin"}
    return [
        os.path.realpath(shutil.which("bwrap") or "bwrap"),
        *("--unshare-all", "--unshare-user", "--disable-userns", "--die-with-parent", "--new-session"),
        *("--uid", str(_NOBODY), "--gid", str(_NOBODY), "--cap-drop", "ALL", "--hostname", "sandbox"),
        *(word for folder in _SYSTEM for word in ("--ro-bind-try", folder, folder)),
        *(word for name in _ETC for word in ("--ro-bind", f"{source.parent}/etc/{name}", f"/etc/{name}")),
        *("--proc", "/proc", "--dev", "/dev", "--ro-bind", str(source), "/source"),
        *(word for folder in ("/work", "/tmp", "/dev/shm") for word in ("--size", size, "--tmpfs", folder)),
        *("--remount-ro", "/dev", "--remount-ro", "/"),
        *(word for name, value in variables.items() for word in ("--setenv", name, value)),
        *("prlimit", f"--fsize={size}", f"--nproc={limits.TEST_PROCESSES}", "--core=0"),
    ]


def docker_command(source: Path, tests: Tests, name: str) -> list[str]:
    memory = f"{tests.mib}m"
    return [
        *("docker", "run", "--rm", f"--name={name}", "--network=none", f"--user={_NOBODY}:{_NOBODY}"),
        *("--cap-drop=ALL", "--security-opt=no-new-privileges", "--read-only", "--entrypoint="),
        *(f"--memory={memory}", f"--memory-swap={memory}", f"--pids-limit={limits.TEST_PROCESSES}"),
        *(f"--tmpfs={folder}:exec,mode=1777,size={memory}" for folder in ("/work", "/tmp")),
        *(f"--env={name}={value}" for name, value in _ENVIRONMENT.items()),
        *(f"--volume={source}:/source:ro", "--", tests.image),
    ]


class _Output:
    """Keeps the end of it, however much there is."""

    def __init__(self, stream: IO[bytes], mark: str) -> None:
        self.tail, self.began_at = b"", 0.0
        self.reading = threading.Thread(target=self._read, args=[stream, f"{mark}\n".encode()], daemon=True)
        self.reading.start()

    def _read(self, stream: IO[bytes], mark: bytes) -> None:
        while data := os.read(stream.fileno(), 65536):
            text = self.tail + data
            if not self.began_at and mark in text:
                text, self.began_at = text.partition(mark)[2], time.monotonic()
            self.tail = text[-_TAIL_BYTES:]


def _supervise(command: list[str], tests: Tests, mark: str, seconds: float) -> Outcome:
    # In a namespace of root's, the sandbox's user would be root to the kernel.
    user = _NOBODY if os.geteuid() == 0 and not tests.image else None
    with subprocess.Popen(
        command,
        cwd="/",
        env=None if tests.image else {},
        user=user,
        group=user,
        extra_groups=[] if user else None,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ) as sandbox:
        assert sandbox.stdout is not None
        output, timed_out, too_large = _Output(sandbox.stdout, mark), False, False
        start_by = time.monotonic() + _START_SECONDS
        try:
            while sandbox.poll() is None and not (timed_out or too_large):
                time.sleep(_POLL_SECONDS)
                timed_out = time.monotonic() > (output.began_at + seconds if output.began_at else start_by)
                too_large = not tests.image and _memory_of(sandbox.pid) > tests.mib * limits.MIB
        finally:
            sandbox.kill()
            output.reading.join()
    text = output.tail.decode(errors="replace").strip()
    if not output.began_at:
        raise CannotRun("The sandbox could not start.", text[-500:])
    if timed_out or too_large:
        limit = f"{tests.minutes:g} min" if timed_out else f"{tests.mib:,} MiB of memory"
        return Outcome(f"The hidden tests went past their limit of {limit}.", text, timed_out)
    if (status := sandbox.returncode) < 0:
        raise CannotRun("Something on this machine killed the sandbox.")
    return Outcome(
        f"The hidden tests ended with status {status}." * bool(status),
        text,
        lacks_program=status in _NOT_RUN or bool(status and _NO_MODULE.search(text)),
    )


def _memory_of(pid: int) -> int:
    """Of all its processes. A page that several share counts once."""
    total = 0
    with suppress(psutil.Error):
        for process in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                try:
                    total += process.memory_full_info().pss
                except psutil.AccessDenied:
                    # A process can hide its pages, and then all of them count.
                    total += process.memory_info().rss
    return total
