"""Starts a link, unless one is running: `python -m agentroom_cli.link CLONE_FOLDER LINK_FOLDER`."""

import fcntl
import os
import sys
from pathlib import Path

from agentroom_cli.home import RUNNER_MARK


def main(folder: Path, link_folder: Path) -> None:
    # All that the link makes is private to its user, the socket above all.
    os.umask(0o077)
    # A git hook may have started us, and these would tie every git command to that one commit.
    for name in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR"):
        os.environ.pop(name, None)
    # A hired agent may have started us, and its runner ends all that has this mark when the agent ends.
    os.environ.pop(RUNNER_MARK, None)
    link_folder.mkdir(parents=True, exist_ok=True)
    os.chdir(link_folder)
    # The kernel frees the lock however this process ends.
    with Path("pid").open("a") as pid:
        try:
            fcntl.flock(pid, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return
        pid.truncate(0)
        print(os.getpid(), file=pid, flush=True)
        with Path("log").open("w") as log:
            os.dup2(log.fileno(), sys.stderr.fileno())

        # Only now, so that hooks which race to start a link do not each pay for these imports.
        from agentroom_cli import network
        from agentroom_cli.link.server import run

        network.remember(link_folder)
        network.recall(link_folder)
        try:
            run(folder)
        finally:
            pid.truncate(0)


main(*map(Path, sys.argv[1:]))
