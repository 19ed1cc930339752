"""Ends a demo's processes and deletes its folder, from a process that outlives even a killed demo."""

import shutil
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import partial

import psutil

from agentroom_cli.runner.machine import processes

_GRACE_SECONDS = 10


def swept_afterwards(folder: str) -> AbstractContextManager[None]:
    return processes.run_afterwards("agentroom-demo-sweeper", __name__, folder)


def _find(folder: str, is_due: Callable[[list[str]], bool]) -> set[psutil.Process]:
    """All have the folder as their home, except Postgres, which has no home and names its data."""
    found = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            home, words = process.environ().get("HOME"), process.cmdline()
            is_postgres = home is None and any(f"{folder}/hub/postgres/" in each for each in words)
            if (home == folder or is_postgres) and is_due(words):
                found.add(process)
    return found


def _sweep(folder: str) -> None:
    # The runner parks its agents while it still has a hub, and the hub stops its own Postgres.
    in_turn: list[Callable[[list[str]], bool]] = [
        lambda words: "up" in words,
        lambda words: "hub" in words,
        lambda _: True,
    ]
    for is_due in in_turn:
        processes.end(partial(_find, folder, is_due), _GRACE_SECONDS)
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _sweep(sys.argv[1])
