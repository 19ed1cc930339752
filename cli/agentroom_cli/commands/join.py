"""`agentroom join`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from agentroom_cli.commands.choices import ANY_CASE
from agentroom_cli.errors import CommandError
from agentroom_cli.hosts.registry import HOSTS, HostName
from agentroom_cli.identity import agents
from agentroom_cli.identity.membership import Wake
from agentroom_cli.joining import join as joining
from agentroom_cli.joining.credentials import Credentials
from agentroom_cli.terminal.output import AsJson, show
from agentroom_hub.protocol import fields, limits
from agentroom_hub.protocol.quoting import listed
from agentroom_hub.protocol.records import DEFAULT_PROJECT
from agentroom_hub.protocol.results import Kinship


def join(
    *,
    hub: str | None = None,
    code: Annotated[str | None, Parameter(env_var="AGENTROOM_CODE")] = None,
    you: str | None = None,
    pair: str | None = None,
    name: str | None = None,
    agent: Annotated[HostName | None, ANY_CASE] = None,
    project: str | None = None,
    about: str | None = None,
    wake: Annotated[Wake | None, ANY_CASE] = None,
    no_activity: Annotated[bool | None, Parameter(negative="--activity")] = None,
    remote_approvals: Annotated[bool | None, Parameter(negative="--no-remote-approvals")] = None,
    approval_seconds: Annotated[int | None, Parameter(validator=validators.Number(gte=1, lte=600))] = None,
    json: AsJson = False,
) -> None:
    """
    Args:
        hub: The hub's address. Needed unless this machine knows just one.
        code: The room's join code, or a whole invitation.
        you: Your own name in the room. Needed once.
        pair: A code that brings your seat from a browser or another machine, in place of --code and --you.
        name: The agent's name in the room. Without it, one is made from yours and the worktree's.
        agent: The program that the agent runs in. Without it, the one that is installed.
        project: The repository's name in a room that spans several. It starts as main.
        about: What the project is, in a line, for its card.
        wake: What wakes the agent when it is idle. It starts as urgent.
        no_activity: Do not report the agent's tool calls to the room.
        remote_approvals: Also show the agent's permission prompts to you, and only you, on the room's page.
        approval_seconds: The longest that a prompt waits for an answer from the page.
    """
    choices = joining.Choices(
        wake=wake,
        about=None if about is None else fields.line(about, "--about", limits.TITLE_CHARACTERS),
        activity=None if no_activity is None else not no_activity,
        remote_approvals=remote_approvals,
        approval_seconds=approval_seconds,
    )
    joined = joining.join(
        Path(),
        Credentials.read(hub, code, pair, you),
        choices,
        host=None if agent is None else HOSTS[agent],
        name=None if name is None else fields.name(name, "--name"),
        project=None if project is None else fields.handle(project, "--project"),
    )
    _report(joined, as_json=json)
    if not joined.connected:
        raise CommandError(
            f"All is installed, but the link has no websocket to {joined.membership.config.hub} yet.",
            "It keeps trying; check that nothing in between blocks websockets.",
        )


def _report(joined: joining.Joined, *, as_json: bool) -> None:
    config, installed = joined.membership.config, list(_installed(joined))
    warnings = [_unrelated(joined.kinship)] if joined.kinship.unrelated_to else []
    warnings += (f"Edits may not be checked: {problem}" for problem in joined.problems)
    warnings += filter(None, [HOSTS[config.host].caveat])
    agent = joined.membership
    if not agent.is_worktree_agent and (own := agents.own_agent(agent.clone, agent.worktree, config.host)):
        warnings.append(
            f"Sessions in this worktree are {own.config.name}, seated while {config.name} worked in "
            f"another. To make them {config.name} again, run `agentroom leave --name {own.config.name!r}`."
        )
    # Not the sign-in link itself: agents run `join` too, and whoever read their transcript could use it.
    advice = [*joined.installed.advice, "Run `agentroom room` for your sign-in link to the room's page."]
    lines = [
        f'✓ {config.name} is in room "{joined.room.name}" as {config.person}\'s agent',
        *(f"✓ {line}" for line in installed),
        *(f"! {line}" for line in warnings),
        "",
        "Next:",
        *(f"  {line}" for line in advice),
    ]
    data = {
        "room": joined.room,
        "you": config.person,
        "name": config.name,
        "project": joined.kinship.project,
        "worktree": str(joined.membership.worktree),
        "warnings": warnings,
        "installed": installed,
        "next": advice,
        "connected": joined.connected,
    }
    show(data, "\n".join(lines), as_json=as_json)


def _installed(joined: joining.Joined) -> Iterator[str]:
    agent, shown = joined.membership, joined.target.shown
    if agent.worktree != agent.root:
        yield f"Worktree: {joined.target.shown_folder(agent.worktree)}"
    for step in joined.installed.steps:
        yield f"{step.what}: {', '.join(dict.fromkeys(shown(each.file) for each in step.edits))}"
    if joined.checks_commits:
        yield "Commit check: git runs it before your own hooks"
    if (project := joined.kinship.project) != DEFAULT_PROJECT:
        yield f"Project: {project}. No file is readable by others until you run `agentroom share`"
    if joined.connected:
        yield f"Link: connected to {agent.config.hub}"


def _unrelated(kinship: Kinship) -> str:
    return (
        f"This clone looks unrelated to that of {listed(kinship.unrelated_to)}: they share no history, yet "
        f"both are in project {kinship.project}, so their leases will collide. "
        "If it is another repository, join again with --project NAME."
    )
