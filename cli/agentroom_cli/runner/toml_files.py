"""The two settings files that people write for a runner: a project's, and their own machine's."""

import re
import shlex
import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

import msgspec
from msgspec import Meta, Struct, field

from agentroom_cli.errors import CommandError
from agentroom_cli.git.process import git
from agentroom_cli.home import FOLDER
from agentroom_hub.protocol.changes import LandBy, Reviewers
from agentroom_hub.protocol.hiring import HOST_NAME

T = TypeVar("T", bound=Struct)
PROJECT_FILE = "agentroom.toml"
_Minutes = Annotated[float, Meta(gt=0, le=7 * 24 * 60)]
_ShellLine = Annotated[str, Meta(pattern=r"^[^\x00]*\Z", max_length=8000)]


class ProjectSettings(Struct):
    setup: _ShellLine = ""
    teardown: _ShellLine = ""
    setup_minutes: _Minutes = 30
    # False leaves Git LFS files as pointers.
    lfs: bool = True
    test: _ShellLine = ""
    test_minutes: _Minutes = 30
    review: Reviewers = "person"
    land: LandBy = "merge"

    @property
    def commands(self) -> dict[str, str]:
        """Those that are set, by their keys, in the order in which they run."""
        every = {"setup": self.setup, "test": self.test, "teardown": self.teardown}
        return {key: command for key, command in every.items() if command}


class AgentCommand(Struct, forbid_unknown_fields=True):
    command: str | list[str] = []
    env: dict[str, str] = {}
    cheap_model: Annotated[str, Meta(max_length=200)] = ""

    @property
    def words(self) -> list[str]:
        words = shlex.split(self.command) if isinstance(self.command, str) else self.command
        return [str(Path(word).expanduser()) if word.startswith("~/") else word for word in words]


class Timings(Struct, forbid_unknown_fields=True):
    # Until an idle agent is parked, and an unanswered prompt denied.
    idle_minutes: _Minutes = 15
    prompt_minutes: _Minutes = 10
    # A page of another site waits this long for its answer. Hosts give up on a tool call after a minute.
    site_minutes: _Minutes = 0.75
    # Until an adapter that opens no session, or a turn in which nothing happens, is given up.
    start_minutes: _Minutes = 3
    silent_minutes: _Minutes = 30
    # Between tries of a login that has reached its limit or is signed out.
    retry_minutes: _Minutes = 15
    # Between looks at the remote, for pushes from outside and for news of pull requests.
    fetch_minutes: _Minutes = 0.25
    # Until a pull request on which no check has started is taken to have none.
    checks_minutes: _Minutes = 2


class BrowserSettings(Struct, forbid_unknown_fields=True):
    # Chromium or Chrome, where it is not in a usual place.
    program: str = ""
    # Chromium's own, which cannot start in most containers.
    sandbox: bool = True


class MachineSettings(Struct, forbid_unknown_fields=True):
    browser: BrowserSettings = field(default_factory=BrowserSettings)
    agents: dict[str, AgentCommand] = {}
    runner: Timings = field(default_factory=Timings)


def has_project_file(root: Path, commit: str) -> bool:
    return bool(git(root, "ls-tree", commit, "--", PROJECT_FILE).stdout)


def read_project(root: Path, commit: str) -> ProjectSettings:
    """From a commit of the base branch, so that no agent's branch can choose what runs."""
    if not has_project_file(root, commit):
        return ProjectSettings()
    values = _parse(git(root, "cat-file", "blob", f"{commit}:{PROJECT_FILE}").stdout, PROJECT_FILE)
    known = ProjectSettings.__struct_fields__
    # A teammate's later version may know more keys, so only what looks like a slip is refused.
    for key in values.keys() - known:
        if close := get_close_matches(key, known, 1, cutoff=0.85):
            raise CommandError(f"{PROJECT_FILE} has the key `{key}`.", f"Did you mean `{close[0]}`?")
    for key, choices in {"review": get_args(Reviewers), "land": get_args(LandBy)}.items():
        values[key] = _choice(key, values.get(key, choices[0]), choices)
    trimmed = {key: value.strip() if isinstance(value, str) else value for key, value in values.items()}
    return _convert(trimmed, ProjectSettings, PROJECT_FILE)


def _choice(key: str, written: object, choices: tuple[str, ...]) -> str:
    if (word := "-".join(str(written).lower().replace("_", " ").split())) not in choices:
        raise CommandError(
            f"In {PROJECT_FILE}, `{key}` is {written!r:.80}.", f"Use one of {', '.join(choices)}."
        )
    return word


def read_machine() -> MachineSettings:
    file = Path.home() / FOLDER / "agents.toml"
    if not file.exists():
        return MachineSettings()
    settings = _convert(_parse(file.read_bytes(), str(file)), MachineSettings, str(file))
    for name, agent in settings.agents.items():
        if not re.match(HOST_NAME, name):
            raise CommandError(f"{file} has an agent called {name!r}.", "Use letters, digits and hyphens.")
        try:
            agent.command = agent.words
        except ValueError as error:
            raise CommandError(f"In {file}, the command of {name} cannot be read: {error}.") from None
    return settings


def _parse(content: bytes, name: str) -> dict[str, Any]:
    try:
        return _in_lower_case(tomllib.loads(content.decode("utf-8-sig")), name)
    except (UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise CommandError(f"{name} is not TOML in UTF-8: {error}.", "Mend it.") from None


def _in_lower_case(table: dict[str, Any], name: str) -> dict[str, Any]:
    """Every key but the names of variables."""
    lowered: dict[str, Any] = {}
    for written, value in table.items():
        if (key := written.strip().lower()) in lowered:
            raise CommandError(f"{name} has the key `{key}` twice.", "Remove one.")
        lowered[key] = _in_lower_case(value, name) if isinstance(value, dict) and key != "env" else value
    return lowered


def _convert(values: dict[str, Any], kind: type[T], name: str) -> T:
    try:
        return msgspec.convert(values, kind)
    except msgspec.ValidationError as error:
        raise CommandError(f"{name} cannot be used: {error}.", "Mend it.") from None
