"""Keeps the end of each test run's output on this machine, with secrets masked."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from agentroom_cli.conversations.entries import sendable
from agentroom_cli.errors import CommandError
from agentroom_cli.files import write_atomically
from agentroom_cli.runner.folder import RunnerFolder
from agentroom_cli.secret_shapes import MASK
from agentroom_hub.protocol import limits

_KEPT = 200
_SECRET_NAME = re.compile(
    r"SECRET|TOKEN|PASSW|PASSPHRASE|CREDENTIAL|(?:^|_)(?:PASS|KEY|DSN)(?:_|$)|APIKEY", re.IGNORECASE
)
_ASSIGNMENT = re.compile(r"""^\s*(?:export\s+)?(\w+)\s*=\s*["']?(.*?)["']?\s*$""", re.MULTILINE)
# A shorter value, such as "true" or "test", would be masked all over the log.
_SHORTEST_SECRET = 6


class Output:
    """The end of what a run has printed."""

    def __init__(self) -> None:
        self.text = ""

    def add(self, more: str) -> None:
        # Twice as much as is kept, so that a secret which the final cut would split is still seen whole.
        self.text = (self.text + more)[-2 * limits.LOG_BYTES :]


def secret_values(variables: Iterable[tuple[str, str]]) -> set[str]:
    return {
        value for name, value in variables if _SECRET_NAME.search(name) and len(value) >= _SHORTEST_SECRET
    }


def known_secrets(environment: Mapping[str, str], tree: Path) -> set[str]:
    """The values that a run was given, in variables or `.env` files, under a secret's kind of name."""
    given = list(environment.items())
    for file in filter(Path.is_file, tree.glob(".env*")):
        given += _ASSIGNMENT.findall(file.read_text(errors="replace"))
    return secret_values(given)


def masked(text: str, secrets: Iterable[str]) -> str:
    # Compiling its patterns costs memory that a runner which never tests should not pay.
    from agentroom_cli.sharing.masking import mask

    text = sendable(text)
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, MASK)
    return mask(text, "test.log")


def save(folder: RunnerFolder, key: str, output: str, secrets: Iterable[str]) -> None:
    (logs := folder.path / "test-logs").mkdir(mode=0o700, exist_ok=True)
    write_atomically(logs / key, masked(output, secrets).encode()[-limits.LOG_BYTES :], mode=0o600)
    for old in sorted(logs.iterdir(), key=lambda file: file.stat().st_mtime)[:-_KEPT]:
        old.unlink()


def read(folder: RunnerFolder, key: str) -> str:
    try:
        return (folder.path / "test-logs" / key).read_text(errors="ignore")
    except FileNotFoundError:
        raise CommandError(f"That log is gone. A runner keeps its latest {_KEPT}.") from None
