"""Runs an advisor's program so that nothing of it is left afterwards."""

import asyncio
import os
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil

from agentroom_cli.consult.runtime import Failure


async def run(
    command: list[str], text: str, cwd: Path, env: dict[str, str]
) -> subprocess.CompletedProcess[str]:
    # Files and not pipes, which a process that it leaves behind would hold open.
    with (
        tempfile.TemporaryFile() as stdin,
        tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as stdout,
        tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as stderr,
    ):
        stdin.write(text.encode())
        stdin.seek(0)
        try:
            child = await asyncio.create_subprocess_exec(
                *command, cwd=cwd, env=env, stdin=stdin, stdout=stdout, stderr=stderr, start_new_session=True
            )
        except OSError as error:
            raise Failure(f"`{command[0]}` cannot be run ({error.strerror}). Is it installed?") from None
        try:
            await child.wait()
        finally:
            _end_all(child)
            status = await child.wait()
        stdout.seek(0)
        stderr.seek(0)
        return subprocess.CompletedProcess(command, status, stdout.read(), stderr.read())


def _end_all(child: asyncio.subprocess.Process) -> None:
    """Its group is not enough: a host gives each shell command a session of its own."""
    descendants = []
    with suppress(OSError, psutil.Error):
        if child.returncode is None:
            # Stopped first, so that it starts nothing between the listing and the end.
            os.killpg(child.pid, signal.SIGSTOP)
            descendants = psutil.Process(child.pid).children(recursive=True)
    for each in descendants:
        with suppress(psutil.Error):
            each.kill()
    with suppress(OSError):
        os.killpg(child.pid, signal.SIGKILL)
