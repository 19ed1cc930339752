"""What `up` says about the project's agentroom.toml, and its offer to write one."""

import asyncio
import sys
from contextlib import suppress

from agentroom_cli.errors import CommandError
from agentroom_cli.git.async_process import Git
from agentroom_cli.git.base import Base
from agentroom_cli.runner import proposing, toml_files
from agentroom_cli.runner.allowed import Allowed, command_rule
from agentroom_cli.runner.folder import RunnerFolder
from agentroom_cli.runner.toml_files import PROJECT_FILE
from agentroom_cli.terminal.output import say
from agentroom_cli.waiting import within

_FETCH_SECONDS = 20
_REVIEWS = {
    "person": "A person reviews each change",
    "agent": "Another agent or a person reviews each change",
    "none": "Nobody need review a change",
}


def check(folder: RunnerFolder, base: Base, *, accepts: bool) -> None:
    """A fault here only warns: the base branch may be mended before the first hire."""
    try:
        asyncio.run(within(base.fetch(Git(base.root)), _FETCH_SECONDS))
    except (CommandError, TimeoutError) as error:
        say(f"! Nothing lands until {base.label} can be fetched without a prompt. {error}")
    try:
        if not toml_files.has_project_file(base.root, base.tips()[0]):
            accepts |= _offer(folder, base)
        project = toml_files.read_project(base.root, base.tips()[0])
    except CommandError as error:
        say(f"! {error}")
        return
    say(f"✓ Agents start from {base.label}")
    for key, command in project.commands.items():
        if accepts:
            Allowed(folder).add(command_rule(key, command))
        if command_rule(key, command) in Allowed(folder).rules():
            say(f"✓ Accepted {key}: {command}")
        else:
            say(f"! The page will ask you before it runs {key}: {command}")
    if project.land == "pull-request":
        say(f"✓ {_REVIEWS[project.review]}, which lands through a pull request")
    elif project.test:
        say(f"✓ {_REVIEWS[project.review]}, which lands once the tests pass")
    else:
        say(f"! Changes land untested, and only by a person's approval, until {PROJECT_FILE} has a `test`.")


def _offer(folder: RunnerFolder, base: Base) -> bool:
    """Whether the person has had one committed, and so has read its commands."""
    if (base.root / PROJECT_FILE).exists():
        say(f"! {PROJECT_FILE} counts only once it is on {base.label}.")
        return False
    declined = folder.path / "declined-proposal"
    if declined.exists() or not (text := proposing.propose(base.root, base.tips()[0])):
        return False
    say(f"! {base.label} has no {PROJECT_FILE}. Judging by its files, this would fit:")
    for line in text.splitlines():
        say(f"    {line}")
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        return False
    if not _agrees(
        f"  Commit it to {base.branch}{f' and push that to {base.remote}' if base.remote else ''}? [y/N] "
    ):
        declined.touch()
        return False
    try:
        asyncio.run(proposing.commit(Git(base.root, has_terminal=True), base, text))
    except CommandError as error:
        say(f"! It was not committed. {error}")
        return False
    say(f"✓ {PROJECT_FILE} is on {base.label}")
    return True


def _agrees(question: str) -> bool:
    with suppress(EOFError):
        return input(question).strip().lower() in ("y", "yes")
    return False
