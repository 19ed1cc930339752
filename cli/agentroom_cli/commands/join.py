"""`agentroom join`."""

import hashlib
import os
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, Token, convert, validators
from msgspec.structs import replace

from agentroom_cli import hub_api, project_card
from agentroom_cli.errors import CommandError
from agentroom_cli.git.clone import Clone
from agentroom_cli.hosts.registry import HOSTS
from agentroom_cli.identity import seats, sign_in
from agentroom_cli.identity.membership import FOLDER, AgentConfig, Membership, Wake
from agentroom_cli.identity.select import same_name
from agentroom_cli.identity.sign_in import NewAgent
from agentroom_cli.install import commit_hook, installer
from agentroom_cli.install.target import Step, Target
from agentroom_cli.link.hub.connection import ConnectionState
from agentroom_cli.link.ipc.client import link_status, stop_link
from agentroom_cli.link.saved_state import SavedState
from agentroom_cli.terminal.output import AsJson, show
from agentroom_hub.protocol import fields, limits
from agentroom_hub.protocol.arguments import Join
from agentroom_hub.protocol.codes import read_code
from agentroom_hub.protocol.operations import REPORT_PROJECT
from agentroom_hub.protocol.quoting import listed
from agentroom_hub.protocol.records import DEFAULT_PROJECT, Host
from agentroom_hub.protocol.results import Kinship, Seated


def _read_choice(kind: type, tokens: Sequence[Token]) -> object:
    return convert(kind, [token.evolve(value="-".join(token.value.lower().split())) for token in tokens])


_ANY_CASE = Parameter(converter=_read_choice)


def join(
    *,
    hub: str | None = None,
    code: Annotated[str | None, Parameter(env_var="AGENTROOM_CODE")] = None,
    you: str | None = None,
    pair: str | None = None,
    name: str,
    agent: Annotated[Host, _ANY_CASE],
    project: str | None = None,
    about: str | None = None,
    wake: Annotated[Wake | None, _ANY_CASE] = None,
    no_activity: Annotated[bool | None, Parameter(negative="--activity")] = None,
    remote_approvals: Annotated[bool | None, Parameter(negative="--no-remote-approvals")] = None,
    approval_seconds: Annotated[int | None, Parameter(validator=validators.Number(gte=1, lte=600))] = None,
    json: AsJson = False,
) -> None:
    """
    Args:
        hub: The hub's address. Needed unless this machine knows just one.
        code: The room's join code.
        you: Your own name in the room. Needed once.
        pair: A code that brings your seat from a browser or another machine, in place of --code and --you.
        name: The agent's name in the room.
        agent: The program that the agent runs in.
        project: The repository's name in a room that spans several. It starts as main.
        about: What the project is, in a line, for its card.
        wake: What wakes the agent when it is idle. It starts as urgent.
        no_activity: Do not report the agent's tool calls to the room.
        remote_approvals: Also show the agent's permission prompts to you, and only you, on the room's page.
        approval_seconds: The longest that a prompt waits for an answer from the page.
    """
    target = Target(Clone.around(Path()), HOSTS[agent])
    installer.follow_move(target.clone)
    earlier = _earlier_config(target)
    name = fields.name(name, "--name")
    if earlier and not same_name(earlier.name, name):
        raise _occupied(earlier)
    credentials = _Credentials(
        hub=_address(hub, earlier),
        code="" if pair else _code(code, "AGENTROOM_CODE or --code"),
        pair=_code(pair, "--pair"),
        you=None if you is None else fields.name(you, "--you"),
    )
    # Joining again changes only the choices that are given again.
    config = earlier or AgentConfig(hub=credentials.hub, room="", name=name, person="", host=agent, token="")
    choices = {
        "wake": wake,
        "about": None if about is None else fields.line(about, "--about", limits.TITLE_CHARACTERS),
        "activity": None if no_activity is None else not no_activity,
        "remote_approvals": remote_approvals,
        "approval_seconds": approval_seconds,
    }
    config = replace(config, **{option: choice for option, choice in choices.items() if choice is not None})
    installer.dry_run(target, Membership(target.clone.root, config))

    project = None if project is None else fields.handle(project, "--project")
    seated = credentials.enter(
        NewAgent(name=name, agent=agent, tree=tree_id(target.clone.root), project=project), earlier
    )
    if seated.name is None or seated.token is None:
        raise CommandError(
            f"{credentials.hub} seated you but not your agent. Check that its version matches this one."
        )
    config = replace(
        config,
        hub=credentials.hub,
        room=seated.room.id,
        name=seated.name,
        person=seated.you,
        token=seated.token,
    )
    membership = Membership(target.clone.root, config)
    # The card comes first, or a running session could start another link with the old token.
    membership.save()
    stop_link(membership)
    if (saved := SavedState(membership)).load(ConnectionState).dismissed:
        # What the link remembers is about a token that the hub has refused.
        saved.file.unlink()
    outcome = installer.install(target, membership)

    lines = [f'{config.name} is in room "{seated.room.name}" as {config.person}\'s agent']
    lines += [_describe(step, target) for step in outcome.steps]
    if commit_hook.is_installed(target.clone):
        lines.append("Commit check: git runs it before your own hooks")
    kinship = _report_project(membership)
    if kinship.project != DEFAULT_PROJECT:
        lines.append(
            f"Project: {kinship.project}. No file is readable by others until you run `agentroom share`"
        )
    warnings = [_unrelated(kinship)] if kinship.unrelated_to else []
    connected = link_status(membership).connected
    if connected:
        lines.append(f"Link: connected to {config.hub}")
    # Not the link itself: agents run `join` too, and it would sign whoever reads their transcript in.
    advice = [*outcome.advice, "Run `agentroom room` for your private link to the room's page."]
    text = "\n".join(
        [
            *(f"✓ {line}" for line in lines),
            *(f"! {line}" for line in warnings),
            "",
            "Next:",
            *(f"  {line}" for line in advice),
        ]
    )
    data = {
        "room": seated.room,
        "you": config.person,
        "name": config.name,
        "project": kinship.project,
        "warnings": warnings,
    }
    show(data | {"installed": lines[1:], "next": advice, "connected": connected}, text, as_json=json)
    if not connected:
        raise CommandError(
            f"All is installed, but the link has not reached {config.hub} over a websocket. "
            "It keeps trying; check that nothing in between blocks websockets."
        )


def _report_project(agent: Membership) -> Kinship:
    config = project_card.describe(agent.root, agent.config.about, project_card.first_commits(agent.root))
    return hub_api.call(agent.config.hub, agent.config.token, REPORT_PROJECT, config)


def _unrelated(kinship: Kinship) -> str:
    return (
        f"This clone looks unrelated to that of {listed(kinship.unrelated_to)}: they share no history, yet "
        f"both are in project {kinship.project}, so their leases will collide. "
        "If it is another repository, join again with --project NAME."
    )


@dataclass(frozen=True, kw_only=True)
class _Credentials:
    hub: str
    code: str
    pair: str
    you: str | None

    def enter(self, agent: NewAgent, earlier: AgentConfig | None) -> Seated:
        if earlier is None:
            return self._seat(agent)
        if not (self.pair or self.code):
            return sign_in.by_memory(self.hub, self.you or earlier.person, earlier.room, agent)
        # Only the hub knows which room a code is for, and the agent that is here must not be stranded.
        person = self._seat(NewAgent(), earlier.person)
        if person.room.id != earlier.room:
            raise _occupied(earlier)
        return sign_in.take_seat(self.hub, Join(seat=person.seat, **agent))

    def _seat(self, agent: NewAgent, usual_name: str | None = None) -> Seated:
        if self.pair:
            return sign_in.take_seat(self.hub, Join(pair=self.pair, **agent))
        if self.code:
            return sign_in.by_code(self.hub, self.code, self.you or usual_name, agent)
        return sign_in.by_memory(self.hub, self.you, None, agent)


def _code(typed: str | None, option: str) -> str:
    """Left unread, a code would count as not given, and the agent would join a remembered room instead."""
    if typed is None:
        return ""
    # The invitation's address carries the code after a "#".
    if code := read_code(typed.rpartition("#")[2]):
        return code
    raise CommandError(f"{option} holds no code. Give one such as K7QX-M3PA-9TRW.")


def _earlier_config(target: Target) -> AgentConfig | None:
    try:
        return Membership.read(target.clone.root / FOLDER / target.host.name).config
    except CommandError:
        # Missing or damaged. Joining is the cure for both.
        return None


def _occupied(config: AgentConfig) -> CommandError:
    return CommandError(
        f"This clone's {config.host} agent is already in a room, as {config.name}. To change that, "
        f"run `agentroom leave --name {config.name!r}` first. For a second agent, use another clone."
    )


def _address(typed: str | None, earlier: AgentConfig | None) -> str:
    # Read in every case: were the seats unreadable, a new one could not be kept.
    known = {seat.hub for seat in seats.remembered()}
    if typed is not None:
        return hub_api.read_address(typed)
    if earlier:
        return earlier.hub
    if len(known) != 1:
        raise CommandError("Give the hub's address with --hub, as in the line that `create-room` printed.")
    return known.pop()


def tree_id(root: Path) -> str:
    # Containers made from one image can share a host name and a path, but hardly the folder's inode too.
    facts = f"{socket.gethostname()}\0{root}\0{root.stat().st_ino}"
    return hashlib.sha256(os.fsencode(facts)).hexdigest()[:32]


def _describe(step: Step, target: Target) -> str:
    return f"{step.what}: {', '.join(dict.fromkeys(target.shown(each.file) for each in step.edits))}"
