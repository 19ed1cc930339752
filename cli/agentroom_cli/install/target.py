"""Where an agent is being installed, and what the installer needs to know of its host."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import NamedTuple

from agentroom_cli.git.clone import Clone
from agentroom_cli.identity.membership import Membership
from agentroom_cli.install.ledger import FileEdit

SERVER = "agentroom"
BROWSER_SERVER = "room-browser"


class Target(NamedTuple):
    clone: Clone
    host: "HostSetup"
    # The worktree in which the agent joins, if that is not the main one.
    worktree: Path | None = None

    @property
    def project_folder(self) -> Path:
        """Where the project's files are: the main worktree, if there is one."""
        return self.worktree if self.clone.is_bare and self.worktree else self.clone.root

    def launcher(self, kind: str) -> Path:
        """In the git folder, where a sandboxed model cannot write and a commit cannot plant a file."""
        return self.clone.git_folder / "agentroom" / f"{self.host.name}-{kind}"

    @property
    def has_hook_launcher(self) -> bool:
        """The clone has joined with this host, or `up` has installed it."""
        return self.launcher("hook").exists()

    def portable(self, kind: str, script: str) -> str:
        """`script`, with the launcher's path in $f, found in a way that is the same on every machine.

        At the root of the clone that takes no process. Elsewhere git is told to pass over a bare repository,
        since one can be committed inside the project.
        """
        name = f"agentroom/{self.launcher(kind).name}"
        folder = "git -c safe.bareRepository=explicit rev-parse --git-common-dir 2>/dev/null || echo .git"
        return f'f=.git/{name}; [ -f "$f" ] || f="$({folder})/{name}"; {script}'

    def portable_source(self, kind: str) -> str:
        return self.portable(kind, '[ -r "$f" ] && . "$f"; exit 0')

    def portable_run(self, kind: str) -> str:
        """For a host that refuses a call when its hook fails: this always exits with 0."""
        return self.portable(kind, '[ -r "$f" ] && /bin/sh "$f"; exit 0')

    @property
    def portable_server(self) -> list[str]:
        """The arguments with which `sh` starts the MCP server."""
        return ["-c", self.portable("mcp", 'exec sh "$f"')]

    @property
    def trees(self) -> list[Path]:
        return list(dict.fromkeys([self.project_folder, *self.clone.linked_trees()]))

    def shown(self, file: Path) -> str:
        return (
            str(file.relative_to(self.clone.root))
            if file.is_relative_to(self.clone.root)
            else self.shown_folder(file)
        )

    def shown_folder(self, folder: Path) -> str:
        return f"~/{folder.relative_to(Path.home())}" if folder.is_relative_to(Path.home()) else str(folder)


class Step(NamedTuple):
    """One line of what `join` prints, and the edits that make it true."""

    what: str
    edits: list[FileEdit]
    # It is about this machine, so it is kept out of git even in a file that the user made.
    local: bool = False


class Outcome(NamedTuple):
    """What an adapter adds once its files are in place."""

    steps: list[Step]
    advice: list[str]


class HostSetup(ABC):
    # As in `join --agent`. The launchers and the agent's folder are named after it.
    name: str
    has_hooks = False

    @abstractmethod
    def steps(self, target: Target) -> list[Step]:
        """What to install. It changes nothing itself."""

    @abstractmethod
    def follow_up(self, target: Target, membership: Membership) -> Outcome:
        """What can be known only once the steps are installed, and what the user should do next."""

    def warning_script(self, warning: str) -> str:
        """Shell lines that read a hook's input and show the warning, for when agentroom itself cannot run."""
        return ":"

    def likely_follow_up(self, target: Target) -> list[Step]:
        """Replaces `follow_up` in a dry run, so that the files which it would change are checked too."""
        return []

    def worktree_edits(self, target: Target, tree: Path) -> list[FileEdit]:
        """What a worktree that was added after the join needs, for the host to run our hooks there."""
        return []
