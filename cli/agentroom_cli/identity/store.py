"""A list in a file of `~/.agentroom/` that only its owner can read."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from agentroom_cli.errors import CommandError
from agentroom_cli.files import write_atomically
from agentroom_cli.home import FOLDER

T = TypeVar("T")


class PrivateList(Generic[T]):
    """A list in a JSON file that only the user can read."""

    def __init__(self, name: str, kind: type[list[T]]) -> None:
        self.file = Path.home() / FOLDER / f"{name}.json"
        self._kind = kind

    def read(self) -> list[T]:
        try:
            return msgspec.json.decode(self.file.read_text("utf-8-sig"), type=self._kind)
        except FileNotFoundError:
            return []
        except (ValueError, msgspec.DecodeError) as error:
            raise CommandError(
                f"{self.file} cannot be read ({error}).", "Mend it, or move it away."
            ) from None

    def write(self, items: list[T]) -> None:
        write_atomically(self.file, msgspec.json.format(msgspec.json.encode(items)), mode=0o600)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold it from `read` to `write`, or one of two commands at once loses its change."""
        from filelock import FileLock  # It imports asyncio, which commands that only read can do without.

        self.file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(self.file.with_suffix(".lock")):
            yield
