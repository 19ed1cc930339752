"""Where an agent is being installed, and what a host's adapter says about it."""

from pathlib import Path
from typing import NamedTuple

from agentroom_cli.git.clone import Clone
from agentroom_cli.install.ledger import FileEdit
from agentroom_hub.protocol.records import Host

SERVER = "agentroom"


class Target(NamedTuple):
    clone: Clone
    host: Host

    def launcher(self, kind: str) -> Path:
        """In the git folder, where a sandboxed model cannot write and a commit cannot plant a file."""
        return self.clone.git_folder / "agentroom" / f"{self.host}-{kind}"

    def portable(self, kind: str, script: str) -> str:
        """`script`, with the launcher's path in $f, found in a way that is the same on every machine.

        At the root of the clone that takes no process. Elsewhere git is told to pass over a bare repository,
        since one can be committed inside the project.
        """
        name = f"agentroom/{self.launcher(kind).name}"
        folder = "git -c safe.bareRepository=explicit rev-parse --git-common-dir 2>/dev/null || echo .git"
        return f'f=.git/{name}; [ -f "$f" ] || f="$({folder})/{name}"; {script}'

    @property
    def portable_hook(self) -> str:
        return self.portable("hook", '[ -r "$f" ] && . "$f"; exit 0')

    def shown(self, file: Path) -> str:
        for base, label in ((self.clone.root, ""), (Path.home(), "~/")):
            if file.is_relative_to(base):
                return f"{label}{file.relative_to(base)}"
        return str(file)


class Step(NamedTuple):
    """One line of what `join` prints, and the parts that make it true."""

    what: str
    edits: list[FileEdit]
    # It is about this machine, so it is kept out of git even in a file that the user made.
    local: bool = False


class Outcome(NamedTuple):
    """What an adapter adds once its files are in place."""

    steps: list[Step]
    advice: list[str]
