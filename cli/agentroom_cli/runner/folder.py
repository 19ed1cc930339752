"""Where a clone's runner keeps its files, and the lock that keeps it single.

~/.agentroom/runners/ID/
    pid, serving, log     the lock, whether its holder is ready, and a detached runner's output
    settings.json         what `up` has worked out, for the runner that it starts
    allowed.json          the commands that the person has accepted, and the calls that they always allow
    connectors-off.json   the connectors that the person has switched off on the page
    profiles/NAME.json    a browser profile's cookies and storage
    agents/KEY/           for each hired agent: state.json, conversation.sqlite, adapter.log and browser/
    test-logs/KEY         the end of each recent test run's output
"""

import fcntl
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from agentroom_cli import hook
from agentroom_cli.git.clone import Clone
from agentroom_cli.home import FOLDER
from agentroom_cli.identity.store import PrivateList


@dataclass(frozen=True)
class RunnerFolder:
    id: str

    @classmethod
    def of(cls, clone: Clone) -> "RunnerFolder":
        return cls(clone.id)

    @property
    def path(self) -> Path:
        return Path.home() / FOLDER / "runners" / self.id

    @property
    def agents(self) -> Path:
        return self.path / "agents"

    @property
    def log(self) -> Path:
        return self.path / "log"

    @property
    def profiles(self) -> Path:
        return self.path / "profiles"

    @property
    def connectors_off(self) -> PrivateList[str]:
        return PrivateList(f"runners/{self.id}/connectors-off", list[str])

    def create(self) -> None:
        for folder in (*reversed(self.path.parents[:2]), self.path, self.agents, self.profiles):
            folder.mkdir(mode=0o700, exist_ok=True)

    def lock(self) -> IO[str] | None:
        """None if a runner has it. The kernel frees it when the last process with this file has ended."""
        self.create()
        file = (self.path / "pid").open("a")
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            file.close()
            return None
        self.note_serving(is_serving=False)
        self.write_pid(os.getpid())
        return file

    def write_pid(self, pid: int) -> None:
        (self.path / "pid").write_text(str(pid))

    def running_pid(self) -> int | None:
        with suppress(FileNotFoundError):
            return hook.link_pid(str(self.path))
        return None

    def note_serving(self, *, is_serving: bool) -> None:
        (self.path / "serving").write_text("yes" * is_serving)

    def is_serving(self) -> bool:
        """It is past its start, and has not begun to stop."""
        return bool(self.running_pid() and (self.path / "serving").read_text())
