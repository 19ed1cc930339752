"""One agent's place in a room, and where this machine keeps it.

For each host, a clone has a primary agent, which is the first to join, and at most one for each worktree.
"""

import hashlib
import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from agentroom_cli.errors import NeedsJoin
from agentroom_cli.files import write_atomically
from agentroom_cli.git.clone import Clone
from agentroom_cli.home import FOLDER

CONFIG_FILE = "agent.json"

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
    # Git's name for the worktree in which it joined. The main one has none.
    worktree: str = ""
    # Tells the agents of one link apart. The first to join has none.
    key: str = ""
    # It was seated for a session, and not by `agentroom join`.
    automatic: bool = False
    # It is no agent. It stands in for the primary one in a clone that only `agentroom up` has brought in.
    placeholder: bool = False
    # For a placeholder, the project of the agents that are seated beside it.
    project: str = ""
    # A runner started it, wakes it and retires it.
    hired: bool = False
    # Its sessions are given the protocol with their briefing, and `instructions` after that.
    briefs_protocol: bool = False
    instructions: str = ""
    # What it was hired for, if a crew or a playbook.
    role: str = ""

    @classmethod
    def read(cls, file: Path) -> "AgentConfig":
        try:
            return msgspec.json.decode(file.read_text("utf-8-sig"), type=cls)
        except (OSError, ValueError, msgspec.DecodeError) as error:
            raise NeedsJoin(f"{file} cannot be read ({error}).") from None


def _primary_file(clone: Clone, host: str) -> Path:
    return clone.git_folder / f"agentroom/{host}.json"


def joined_hosts(clone: Clone) -> list[str]:
    in_worktree = {file.parent.name for file in (clone.root / FOLDER).glob(f"*/{CONFIG_FILE}")}
    return sorted(in_worktree | {file.stem for file in clone.git_folder.glob("agentroom/*.json")})


def worktree_agents_folder(clone: Clone) -> Path:
    """It outlasts a worktree, whose agent still needs its token in order to leave the room."""
    return clone.git_folder / "agentroom/agents"


def key_file(clone: Clone, worktree: str, host: str) -> Path:
    """Holds the key of the worktree's own agent. Git deletes it with the worktree."""
    return clone.git_folder_named(worktree) / f"agentroom-{host}"


class Membership(Struct, frozen=True):
    clone: Clone
    config: AgentConfig
    # True for a worktree's own agent, and False for the primary agent.
    is_worktree_agent: bool = False

    @classmethod
    def primary(cls, clone: Clone, host: str) -> "Membership":
        """The first release kept it in the worktree alone."""
        file = _primary_file(clone, host)
        return cls(
            clone, AgentConfig.read(file if file.exists() else clone.root / FOLDER / host / CONFIG_FILE)
        )

    @classmethod
    def read(cls, clone_folder: Path) -> "Membership":
        """The primary agent, from the folder that the launchers name."""
        root = clone_folder.parent.parent
        return cls.primary(Clone(root, Clone.at(root).git_folder), clone_folder.name)

    @property
    def root(self) -> Path:
        return self.clone.root

    @property
    def worktree(self) -> Path:
        """The one in which it joined, or the main one if that is gone."""
        return self.clone.worktree_named(self.config.worktree) or self.root

    @property
    def clone_folder(self) -> Path:
        """That of the host's primary agent. Hooks name it, whichever agent they turn out to be for."""
        return self.root / FOLDER / self.config.host

    @property
    def project_folder(self) -> Path:
        """Where the project's files are: the main worktree, if there is one."""
        return self.worktree if self.clone.is_bare else self.root

    @property
    def file(self) -> Path:
        """In the git folder, which `git clean` leaves alone and a commit cannot write to."""
        if self.is_worktree_agent:
            return worktree_agents_folder(self.clone) / self.config.key / CONFIG_FILE
        return _primary_file(self.clone, self.config.host)

    @property
    def has_left(self) -> bool:
        """Whether the host's primary agent, and so the last of its agents, has left."""
        files = _primary_file(self.clone, self.config.host), self.clone_folder / CONFIG_FILE
        return not any(map(Path.exists, files))

    @property
    def link_folder(self) -> Path:
        """Outside the clone, which may lie on a file system that cannot hold a socket."""
        name = hashlib.sha256(os.fsencode(self.clone_folder)).hexdigest()[:16]
        return Path.home() / FOLDER / "links" / name

    @property
    def state_file(self) -> Path:
        """Where the link saves what it knows of this agent."""
        return self.link_folder / (f"agent-{self.config.key}.json" if self.config.key else "link.json")

    @property
    def key_file(self) -> Path:
        return key_file(self.clone, self.config.worktree, self.config.host)

    @property
    def lost_its_worktree(self) -> bool:
        """Also true if a new worktree reuses its git name."""
        try:
            return self.is_worktree_agent and self.key_file.read_text() != self.config.key
        except FileNotFoundError:
            return True

    def save(self) -> None:
        self.file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if self.is_worktree_agent:
            # First, or a running link would find an agent without a worktree and take it out of the room.
            write_atomically(self.key_file, self.config.key.encode())
        else:
            self.save_mirror()
        self._write(self.file)

    def save_mirror(self) -> None:
        """The copy in the worktree, for the first release's launchers and for programs that read it there."""
        self.clone_folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomically(self.root / FOLDER / ".gitignore", b"*\n")
        self._write(self.clone_folder / CONFIG_FILE)

    def _write(self, file: Path) -> None:
        write_atomically(file, msgspec.json.format(msgspec.json.encode(self.config)), mode=0o600)

    def delete(self) -> None:
        """Undoes `save`."""
        folder = self.file.parent if self.is_worktree_agent else self.clone_folder
        self.file.unlink(missing_ok=True)
        shutil.rmtree(folder, ignore_errors=True)
        if self.is_worktree_agent and not self.lost_its_worktree:
            # An empty one shows that this worktree has had an agent, until the hooks are uninstalled.
            self.key_file.write_text("")
        with suppress(FileNotFoundError):
            if all(entry.name == ".gitignore" for entry in folder.parent.iterdir()):
                shutil.rmtree(folder.parent)
