"""One agent's place in a room, as its clone remembers it under `.agentroom/`."""

import hashlib
import os
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from agentroom_cli.errors import NeedsJoin
from agentroom_cli.files import write_atomically

FOLDER = ".agentroom"
_FILE = "agent.json"

Wake = Literal["urgent", "all", "never"]


class AgentConfig(Struct, kw_only=True):
    """What `join` stores. Later versions must be able to read it, so a new field needs a default."""

    hub: str
    room: str
    name: str
    person: str
    host: str
    token: str
    wake: Wake = "urgent"
    activity: bool = True
    remote_approvals: bool = False
    # Shortens the time for which a permission prompt waits for the page.
    approval_seconds: int | None = None
    # What the project is, for its card.
    about: str = ""


class Membership(Struct, frozen=True):
    """A clone has at most one agent for each host, since a hook knows only which host ran it."""

    # The clone's main working tree, with symlinks resolved.
    root: Path
    config: AgentConfig

    @classmethod
    def read(cls, folder: Path) -> "Membership":
        try:
            config = msgspec.json.decode((folder / _FILE).read_text("utf-8-sig"), type=AgentConfig)
        except (OSError, ValueError, msgspec.DecodeError) as error:
            raise NeedsJoin(f"{folder / _FILE} cannot be read ({error}).") from None
        return cls(folder.parent.parent, config)

    @classmethod
    def all_in(cls, root: Path) -> list["Membership"]:
        return [cls.read(file.parent) for file in sorted((root / FOLDER).glob(f"*/{_FILE}"))]

    @property
    def folder(self) -> Path:
        return self.root / FOLDER / self.config.host

    @property
    def file(self) -> Path:
        return self.folder / _FILE

    @property
    def link_folder(self) -> Path:
        """Outside the clone, which may lie on a file system that cannot hold a socket."""
        return Path.home() / FOLDER / "links" / hashlib.sha256(os.fsencode(self.folder)).hexdigest()[:16]

    def save(self) -> None:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomically(self.root / FOLDER / ".gitignore", b"*\n")
        write_atomically(self.file, msgspec.json.format(msgspec.json.encode(self.config)), mode=0o600)
