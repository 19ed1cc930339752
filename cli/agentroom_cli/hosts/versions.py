"""Which version of a host is installed, and whether the guards have been tried with one as old."""

import re
import subprocess
from contextlib import suppress

from agentroom_cli.errors import CommandError
from agentroom_cli.hosts.adapter import Adapter

_SECONDS = 10


def installed(host: Adapter) -> str:
    """What the host on the PATH says of its version. Empty if there is none, or it does not say."""
    if host.program:
        with suppress(OSError, subprocess.SubprocessError):
            quiet, command = subprocess.DEVNULL, [host.program, "--version"]
            return subprocess.check_output(
                command, stdin=quiet, stderr=quiet, text=True, timeout=_SECONDS
            ).strip()
    return ""


def problem(host: Adapter, version: str) -> CommandError | None:
    """Older hosts hide parts of a tool call from hooks, or cannot be woken."""
    if _numbers(version) and _numbers(version) < _numbers(host.tested_version):
        return CommandError(
            f"`{host.program}` is {version}, but the guards were tested from {host.tested_version}.",
            "Upgrade it.",
        )
    return None


def _numbers(version: str) -> list[int]:
    found = re.search(r"\d+(\.\d+)+", version)
    return list(map(int, found[0].split("."))) if found else []
