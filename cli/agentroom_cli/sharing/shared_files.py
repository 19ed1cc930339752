"""The files that may be read from outside, as they are at this moment.

A path that another project names is only ever looked up in git's own list of the clone's files. It is never
joined to a folder, so no spelling of it can lead anywhere else.
"""

import os
import re
import stat
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from agentroom_cli.git.process import git
from agentroom_cli.sharing.masking import mask
from agentroom_cli.sharing.rules import Rules
from agentroom_hub.protocol import limits, patterns
from agentroom_hub.protocol.hidden import is_hidden
from agentroom_hub.protocol.patterns import fold

_PLAINLY = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
# Control characters, bytes that are not UTF-8, and what the hub tidies out of a path that is asked for.
_UNSPEAKABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\\]|\A | \Z")


class File(NamedTuple):
    # Where it really is, past any links.
    location: str
    # Changes when the content may have.
    stamp: str
    is_link: bool

    def is_text(self) -> bool:
        return self._bytes() is not None

    def text(self) -> str | None:
        """With its secrets masked. None for what is not text, or is too large."""
        if (data := self._bytes()) is None:
            return None
        return mask(data.decode("utf-8-sig", "replace").replace("\r\n", "\n"), self.location)

    def _bytes(self) -> bytes | None:
        # Since it was looked at, it may have been swapped for a link or a pipe.
        with suppress(OSError), os.fdopen(os.open(self.location, _PLAINLY), "rb") as file:
            data = file.read(limits.SHARED_FILE_BYTES + 1) or b""
            if len(data) <= limits.SHARED_FILE_BYTES and b"\0" not in data:
                return data
        return None


class SharedFiles:
    def __init__(self, root: Path, rules: Rules) -> None:
        self._root = root
        self._rules = rules
        self._real_folder = cache(os.path.realpath)

    def shared(self, within: str = "") -> dict[str, File]:
        listed = (
            sorted(path for path in self._listed if path.startswith(within)) if self._rules.shared else []
        )
        return {path: file for path in listed if self.is_shared(path) and (file := self._reach(path))}

    def shareable(self) -> list[str]:
        return [path for path in self._listed if not is_hidden(path)]

    def is_shared(self, path: str) -> bool:
        return self._rules.allow(patterns.parse(path, literal=True))

    def find(self, typed: str) -> File | None:
        """For a path that is shared or granted. Another letter case will do, if it means one file."""
        alike = (
            [typed] if typed in self._listed else [path for path in self._listed if fold(path) == fold(typed)]
        )
        return self._reach(alike[0]) if len(alike) == 1 else None

    @cached_property
    def _listed(self) -> set[str]:
        # One that matches an ignore rule stays hidden even if it was once forced into a commit.
        paths = self._list("--cached", "--others") - self._list("--cached", "--ignored")
        # A folder with a repository of its own is listed with a slash.
        return {path for path in paths if _can_travel(path) and not path.endswith("/")}

    def _list(self, *which: str) -> set[str]:
        listing = git(self._root, "ls-files", "-z", "--exclude-standard", *which)
        return set(os.fsdecode(listing.stdout).split("\0")[:-1])

    def _reach(self, path: str) -> File | None:
        if is_hidden(path):
            return None
        folder, _, name = f"{self._root}/{path}".rpartition("/")
        with suppress(OSError):
            location = f"{self._real_folder(folder)}/{name}"
            if stat.S_ISLNK((facts := os.lstat(location)).st_mode):
                facts = os.lstat(location := os.path.realpath(location))
            target = location.removeprefix(f"{self._root}/")
            stays_in = target == path or (
                target in self._listed and self.is_shared(target) and not is_hidden(target)
            )
            if stays_in and stat.S_ISREG(facts.st_mode):
                return File(location, f"{facts.st_ino} {facts.st_ctime_ns} {facts.st_size}", target != path)
        return None


def _can_travel(path: str) -> bool:
    return len(path) <= limits.PATTERN_CHARACTERS and not _UNSPEAKABLE.search(path)
