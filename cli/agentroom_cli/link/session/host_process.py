"""The process of the host that runs a session. A host that is killed runs no hook to say so."""

from contextlib import suppress
from pathlib import PurePath

import psutil

_SHELLS = ("sh", "bash", "dash", "zsh", "fish")


def above(hook_parent: int) -> int:
    """The nearest process that is not a shell, which would end with the hook. 0 if it cannot be seen."""
    with suppress(psutil.Error, ValueError):
        process = psutil.Process(hook_parent)
        while process.name() in _SHELLS:
            process = psutil.Process(process.ppid())
        return process.pid
    return 0


def runs(pid: int, program: str) -> bool:
    """Whether the process is that program, or an interpreter that was started on it."""
    with suppress(psutil.Error):
        return any(PurePath(word).stem == program for word in psutil.Process(pid).cmdline()[:2])
    return False


def has_ended(pid: int) -> bool:
    """A killed process stays listed, as a zombie, until whatever started it has noticed."""
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.Error:
        return True
