"""A change's diff and a test run's log, which cross the hub on demand and are never stored there."""

from typing import Annotated

from msgspec import Meta, Struct

from agentroom_hub.protocol import limits
from agentroom_hub.protocol.changes import Commit, Key
from agentroom_hub.protocol.fields import Arguments, Count, Id
from agentroom_hub.protocol.results import Result


class ReadDiff(Arguments):
    id: Id
    offset: Count = 0


class Diff(Result, kw_only=True):
    commit: str
    # A unified diff against the point where the change left the base branch.
    text: str
    # The offset at which it goes on.
    next: int | None = None


class ReadChangedFiles(Arguments):
    id: Id
    # Without it, the change's present one.
    commit: Commit | None = None
    # An earlier commit of the change, to get only what differs from that one.
    since: Commit | None = None
    # With it, only that file, from its line at `offset`.
    path: Annotated[str, Meta(max_length=4096)] | None = None
    offset: Count = 0


class DiffLine(Struct, array_like=True):
    # "+", "-", " ", or "@" for the heading of a hunk.
    sign: str
    # Its number in the file as it was, and as it will be. 0 where it is not there.
    old: int
    new: int
    # Its text in pieces, each after the short name that Pygments gives to its kind.
    tokens: list[tuple[str, str]]


class ChangedFile(Struct, kw_only=True, omit_defaults=True):
    path: str
    # "added", "deleted", "renamed" or "changed".
    status: str
    old_path: str = ""
    # Such as "made executable" or "a symbolic link".
    remark: str = ""
    added: int = 0
    removed: int = 0
    binary: bool = False
    sensitive: bool = False
    # None where they did not fit, and must be asked for by `path`.
    lines: Annotated[list[DiffLine], Meta(max_length=limits.DIFF_LINES)] | None = None
    # The offset of the first of those lines, and that at which they go on.
    offset: int = 0
    next: int | None = None


class ChangedFiles(Result, kw_only=True):
    commit: str
    files: Annotated[list[ChangedFile], Meta(max_length=limits.DIFF_FILES)]
    # How many more files have changed than are listed.
    more: int = 0
    # The files that git cannot merge with the base branch as it is now. None if that is not known.
    conflicts: list[str] | None = None


class ReadTestLog(Arguments):
    key: Key
    # The change that it was run for. Without one, the run is that of the project's base branch.
    id: Id | None = None
    project: str | None = None
