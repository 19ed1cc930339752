"""What `up` hands to the runner that it starts."""

from pathlib import Path

import msgspec
from msgspec import Struct

from agentroom_cli.files import write_atomically
from agentroom_cli.runner.folder import RunnerFolder
from agentroom_cli.runner.machine.hosts import Host
from agentroom_hub.protocol.hiring import Allow


class Access(Struct):
    """What the machine's person lets agents and other people do. The page cannot widen it."""

    allow: Allow = "edits"
    max_agents: int = 10
    open_to: list[str] = []
    test_for: list[str] = []


class RunnerSettings(Struct, kw_only=True):
    # The worktree in which `up` was run.
    tree: str
    base: str
    hub: str
    room: str
    person: str
    name: str
    token: str
    access: Access
    hosts: list[Host]
    # The hub is the one that `up` keeps on this machine.
    hub_is_local: bool

    def trusts(self, person: str) -> bool:
        return person in (self.person, *self.access.open_to)

    @classmethod
    def read(cls, folder: RunnerFolder) -> "RunnerSettings":
        return msgspec.json.decode(_file(folder).read_bytes(), type=cls)

    def save(self, folder: RunnerFolder) -> None:
        write_atomically(_file(folder), msgspec.json.encode(self), mode=0o600)


def _file(folder: RunnerFolder) -> Path:
    return folder.path / "settings.json"
