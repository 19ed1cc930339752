"""What has been learnt about a command, and the state of the shell that runs it."""

import os
import time
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

# Stands in a word for text known only when the command runs. No real argument can hold a NUL.
UNKNOWN = "\0"

MAX_CHARACTERS = 1_000_000
MAX_DEPTH = 40
MAX_PATH = 4096
MAX_PIPES = 2000  # The grammar takes quadratic time and memory over a long pipeline, in one step.
MAX_STEPS = 20_000
MAX_SECONDS = 0.5


class Write(NamedTuple):
    path: str  # Absolute, with symlinks unresolved. It may be a folder.
    removes: bool  # The path is deleted or moved away, rather than written.


class Effects(NamedTuple):
    writes: list[Write]
    only_reads: bool  # Everything in it is known to change nothing.
    opaque: bool  # It may change files that `writes` does not name, other than by bringing them in.
    brings_in: bool  # Git changes the worktree to match other commits.
    speaks_as_person: bool  # It uses what `agentroom` keeps for people.
    folders: tuple[str, ...] = ()  # Where it goes to do more than read, which may be another worktree.
    discards: tuple[str, ...] = ()  # The files and folders whose uncommitted changes git throws away.
    publishes: bool = False  # It commits or pushes.
    commits: bool = False


class TooMuch(Exception):
    """The command is past one of the limits."""


@dataclass
class Findings:
    writes: dict[Write, None] = field(default_factory=dict)
    acts: bool = False  # It does more than read, even if it changes no file in a worktree.
    opaque: bool = False
    brings_in: bool = False
    speaks_as_person: bool = False
    folders: dict[str, None] = field(default_factory=dict)
    discards: dict[str, None] = field(default_factory=dict)
    publishes: bool = False
    commits: bool = False
    new_folders: set[str] = field(default_factory=set)
    steps: int = 0
    # Processor time, so that a busy machine gives the same answer as an idle one.
    deadline: float = field(default_factory=lambda: time.thread_time() + MAX_SECONDS)

    def out_of_time(self) -> bool:
        return time.thread_time() > self.deadline

    def step(self, characters: int = 0) -> None:
        self.steps += 1
        if self.steps > MAX_STEPS or characters > MAX_CHARACTERS or self.out_of_time():
            raise TooMuch

    def effects(self) -> Effects:
        only_reads = not (self.writes or self.acts or self.opaque or self.speaks_as_person)
        folders = () if only_reads else tuple(folder for folder in self.folders if folder != UNKNOWN)
        return Effects(
            list(self.writes),
            only_reads,
            self.opaque,
            self.brings_in,
            self.speaks_as_person,
            folders,
            tuple(self.discards),
            self.publishes,
            self.commits,
        )


@dataclass
class Shell:
    """One shell process. Its subshells share its findings and nothing else."""

    found: Findings
    cwd: str
    variables: dict[str, str]
    pushed: tuple[str, ...] = ()
    depth: int = 0

    def fork(self) -> Self:
        if self.depth >= MAX_DEPTH:
            raise TooMuch
        return replace(self, variables=dict(self.variables), depth=self.depth + 1)

    def merge(self, branch: Self) -> None:
        """Forget whatever depends on whether the branch ran."""
        self.variables = dict(self.variables.items() & branch.variables.items())
        if branch.cwd != self.cwd:
            self.cwd = UNKNOWN
        if branch.pushed != self.pushed:
            self.pushed = (UNKNOWN,)

    def assign(self, name: str, value: str) -> None:
        self.variables[name] = value
        self.found.speaks_as_person |= name == "AGENTROOM_OVERRIDE"

    def locate(self, word: str) -> str:
        path = os.path.join(self.cwd, word)  # noqa: PTH118
        if UNKNOWN in path or len(path) > MAX_PATH:
            return UNKNOWN
        return os.path.normpath("/" + path.lstrip("/"))

    def enter(self, folder: str) -> None:
        self.variables["OLDPWD"] = self.cwd
        self.cwd = self.locate(folder)
        self.found.folders[self.cwd] = None

    def is_folder(self, word: str) -> bool:
        path = self.locate(word)
        return path in self.found.new_folders or os.path.isdir(path)  # noqa: PTH112

    def names_in(self, folder: str) -> list[str]:
        names = []
        try:
            with os.scandir(self.locate(folder)) as entries:
                for entry in entries:
                    self.found.step()
                    names.append(entry.name)
        except (OSError, ValueError):
            return []
        return sorted(names)

    def write(self, *words: str, removes: bool = False) -> None:
        for word in filter(None, words):
            self.found.step()
            path = self.locate(word)
            if path == UNKNOWN:
                self.found.opaque = True
            elif not path.startswith("/dev/"):
                self.found.writes[Write(path, removes)] = None

    def discard(self, *words: str) -> None:
        self.found.discards |= dict.fromkeys(path for path in map(self.locate, words) if path != UNKNOWN)

    def write_files(self, *words: str, removes: bool = False) -> None:
        """For a program that fails on a folder, and so leaves all that is in it alone."""
        self.write(*(word for word in words if not self.is_folder(word)), removes=removes)
