"""`agentroom hire`."""

import sys
import time
from pathlib import Path
from typing import Annotated

from agentroom_cli.commands.choices import ANY_CASE
from agentroom_cli.commands.person import Options, joined_words
from agentroom_cli.errors import CommandError
from agentroom_cli.git.clone import Clone, NotAClone
from agentroom_cli.runner.browser import profiles
from agentroom_cli.runner.folder import RunnerFolder
from agentroom_cli.terminal.output import AsJson, printable, show
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.arguments import Nothing
from agentroom_hub.protocol.hiring import RUNNING, Allow, HireAgent, HireStatus

_POLL_SECONDS = 0.1


def hire(
    *text: str,
    agent: str | None = None,
    name: str | None = None,
    task: int | None = None,
    model: str = "",
    machine: str | None = None,
    allow: Annotated[Allow | None, ANY_CASE] = None,
    browser: bool = False,
    profile: list[str] | None = None,
    room: str | None = None,
    json: AsJson = False,
) -> None:
    """
    Args:
        text: What the agent should do.
        agent: The host to run it in, such as claude-code or codex. Without it, the first that is ready.
        name: Its name in the room. Without it, one is made from the host's.
        task: The number of an open task for it.
        model: One that its host offers. Without it, the host's own choice.
        machine: A machine that is open to you. Without it, this clone's runner.
        allow: A stricter mode than the machine's.
        browser: Give it a browser, which you can watch on the page.
        profile: Also give it a browser with this profile's sign-ins. Repeat it for several.
        room: A room's name or id, to use your seat there from anywhere.
    """
    options = Options(room=room)
    machine = machine or (None if room else runner_here())
    wanted = HireAgent(joined_words(text), agent, name, task, machine, model, allow, browser, profile or [])
    if machine and machine == runner_here():
        for each in wanted.profiles:
            profiles.check(RunnerFolder(machine), each)
    hired = options.call(ops.HIRE, wanted)
    try:
        status = _wait_until_started(options, hired.name)
    except KeyboardInterrupt:
        undo = f"agentroom agent retire {hired.name!r}"
        print(printable(f"\n{hired.name} is hired, and still starts. `{undo}` ends it."), file=sys.stderr)
        raise
    data = {"name": hired.name, "worktree": status.worktree, "branch": status.branch}
    lines = [
        f"✓ {hired.name} has started, on {status.branch} in {status.worktree}",
        f"Watch it on the page, or with `agentroom agent log --follow {hired.name!r}`.",
    ]
    show(data, "\n".join(lines), as_json=json)


def runner_here() -> str | None:
    try:
        folder = RunnerFolder.of(Clone.around(Path()))
    except NotAClone:
        return None
    return folder.id if folder.is_serving() else None


def _wait_until_started(options: Options, name: str) -> HireStatus:
    said = ""
    while True:
        listing = options.call(ops.LIST_AGENTS, Nothing())
        agent = next((each for each in listing.agents if each.name == name), None)
        if agent is None or agent.status is None:
            raise CommandError(f"{name} was taken out of the room before it had started.")
        if agent.status.started:
            return agent.status
        if agent.state == "offline":
            raise CommandError(
                f"{agent.machine} has gone offline. {name} starts when `agentroom up` runs there again."
            )
        if agent.status.state not in RUNNING:
            raise CommandError(
                f"{name} has not started: {agent.status.state}. {agent.status.detail}",
                f"See `agentroom agent log {name!r}`, then `agent retry` or `agent retire` it.",
            )
        if agent.status.detail not in ("", said):
            print(printable(said := agent.status.detail), file=sys.stderr, flush=True)
        time.sleep(_POLL_SECONDS)
