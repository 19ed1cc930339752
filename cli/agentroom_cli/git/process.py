"""Runs git. A run that fails is an error, and is never read as an empty answer."""

import os
import shutil
import subprocess
from collections.abc import Container, Sequence
from pathlib import Path
from typing import Any

from agentroom_cli.errors import CommandError


class GitFailed(CommandError):
    def __init__(self, arguments: Sequence[str], cause: str) -> None:
        name = next(word for word in arguments if word != "-c" and "=" not in word)
        super().__init__(f"`git {name}` failed ({cause}).", "Check that git works in this clone.")


def command(folder: Path, arguments: Sequence[str]) -> list[str]:
    if (program := shutil.which("git")) is None:
        raise CommandError("git is not installed.", "Install it, then run the command again.")
    # check-ignore takes plain paths, and refuses to be told so.
    literal = [] if arguments[0] == "check-ignore" else ["--literal-pathspecs"]
    return [program, "--no-optional-locks", *literal, "-C", str(folder), *arguments]


def options() -> dict[str, Any]:
    """With these and git's full path, CPython uses posix_spawn. A fork with threads can crash on macOS."""
    # A partial clone would otherwise fetch from its remote, for seconds, in the middle of a hook.
    return {"close_fds": False, "env": os.environ | {"GIT_NO_LAZY_FETCH": "1", "GIT_FLUSH": "1"}}


def check_status(
    arguments: Sequence[str], status: int | None, stderr: bytes, allowed: Container[int]
) -> None:
    if status != 0 and status not in allowed:
        said = stderr.decode(errors="replace").strip().partition("\n")[0]
        raise GitFailed(arguments, said or f"status {status}")


def git(
    folder: Path, *arguments: str, allowed: Container[int] = (), input: bytes = b"", index: Path | None = None
) -> subprocess.CompletedProcess[bytes]:
    """`allowed` has the statuses, besides 0, by which this command gives an answer."""
    settings = options()
    if index:
        settings["env"]["GIT_INDEX_FILE"] = str(index)
    done = subprocess.run(command(folder, arguments), input=input, capture_output=True, **settings)
    check_status(arguments, done.returncode, done.stderr, allowed)
    return done
