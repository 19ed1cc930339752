"""All that `up` does before the runner runs: it finds the room, readies the hosts, and tells the hub."""

import getpass
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from agentroom_cli import hub_api
from agentroom_cli.errors import CommandError
from agentroom_cli.git import base
from agentroom_cli.git.clone import Clone
from agentroom_cli.hosts.registry import HOSTS
from agentroom_cli.identity import agents, new_agent, seats
from agentroom_cli.identity.membership import AgentConfig
from agentroom_cli.identity.seats import Seat
from agentroom_cli.identity.sign_in import NewAgent
from agentroom_cli.install import installer
from agentroom_cli.install.target import Target
from agentroom_cli.joining import copied_clone, placeholder
from agentroom_cli.joining.credentials import Credentials
from agentroom_cli.link.ipc.client import stop_link
from agentroom_cli.runner.folder import RunnerFolder
from agentroom_cli.runner.machine.hosts import Host
from agentroom_cli.runner.settings import Access, RunnerSettings
from agentroom_hub.protocol import fields, limits
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.arguments import CreateRoom, NewLink, Nothing
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.hiring import OpenRunner
from agentroom_hub.protocol.records import DEFAULT_PROJECT
from agentroom_hub.protocol.results import Founded, Seated


@dataclass(frozen=True)
class Place:
    """The person's seat in the clone's room."""

    seat: Seat
    # Signs a browser in.
    link: str


def joined_as(clone: Clone) -> AgentConfig | None:
    """One of the clone's agents or placeholders, which name its room and its person."""
    configs = [each.config for each in agents.all_in(clone)]
    if len({(each.room, each.person) for each in configs}) > 1:
        raise CommandError(
            "This clone's agents are in several rooms, and a runner serves one.",
            "Run `agentroom leave` for those of the other rooms, or use another clone.",
        )
    return next(iter(configs), None)


def choose_base(clone: Clone, tree: Path, named: str | None) -> base.Base:
    """What to offer the hub, which keeps a project's first unless another is named."""
    try:
        chosen = base.Base.named(clone.root, named.strip() if named else base.usual_branch(tree))
        chosen.tips()
    except CommandError:
        # What is checked out today, as in a rebase, must not stop a clone that has had a base.
        with suppress(FileNotFoundError):
            if not named:
                return choose_base(clone, tree, RunnerSettings.read(RunnerFolder.of(clone)).base)
        raise
    return chosen


def found_room(hub: str, tree: Path, you: str | None) -> Place:
    name = fields.line(
        tree.name[: limits.NAME_CHARACTERS].encode(errors="replace").decode(), "name", limits.NAME_CHARACTERS
    )
    key = os.environ.get("HUB_ADMIN_KEY", "").strip()
    asked = CreateRoom(name=name, you=you or _own_name(tree))
    # An unreadable file of seats must stop us now, not once the only key to the room has been issued.
    for seat in seats.remembered():
        # Left by an `up` that stopped before the clone knew of its room.
        if (seat.hub, seat.room_name, seat.person) == (hub, asked.name, asked.you) and _is_unused(seat):
            return Place(seat, hub_api.call(hub, seat.secret, ops.NEW_LINK, NewLink()).link)
    founded = hub_api.post(hub, "rooms", asked, Founded, headers={"X-Admin-Key": key} if key else {})
    return Place(seats.remember(hub, founded, founded.code), founded.link)


def _is_unused(seat: Seat) -> bool:
    with suppress(Refusal):
        found = hub_api.call(seat.hub, seat.secret, ops.LIST_AGENTS, Nothing())
        return not (found.agents or found.runners)
    return False


def _own_name(tree: Path) -> str:
    for name in (*base.answer(tree, "config", "user.name").split()[:1], getpass.getuser()):
        with suppress(Refusal):
            return fields.name(name.encode(errors="replace").decode(), "you")
    raise CommandError("Say who you are with --you NAME.")


def enter_room(clone: Clone, credentials: Credentials, earlier: AgentConfig | None) -> Place:
    seated: Seated = credentials.take_seat(NewAgent(), earlier)
    seat = next(
        each for each in seats.remembered() if (each.room, each.person) == (seated.room.id, seated.you)
    )
    if (
        earlier
        and (earlier.room, earlier.person) != (seat.room, seat.person)
        and agents.seated(agents.all_in(clone))
    ):
        raise CommandError(
            f"You now have a seat in {seat.room_name!r}, but this clone has agents in another room.",
            "To bring the clone there, retire its agents or run `agentroom leave`, and run this again.",
        )
    _follow(clone, seat)
    return Place(seat, seated.link)


def _follow(clone: Clone, seat: Seat) -> None:
    """The local hub may be on another port now, and placeholders may be for another room."""
    for agent in agents.all_in(clone):
        moved = replace(agent.config, hub=seat.hub, room=seat.room, person=seat.person)
        if moved != agent.config:
            replace(agent, config=moved).save()
            stop_link(agent)


def check_not_a_copy(clone: Clone) -> None:
    installer.follow_move(clone)
    for primary in agents.primaries_of(clone):
        if original := copied_clone.original_of(Target(clone, HOSTS[primary.config.host])):
            raise CommandError(
                f"This is a copy of {original}, and still has its agents.",
                "Run `agentroom leave` here first.",
            )


def project_of(clone: Clone, seat: Seat, named: str | None) -> str:
    here = {each.config.name: each.config for each in agents.all_in(clone)}
    room = hub_api.call(seat.hub, seat.secret, ops.BRIEF_SNAPSHOT, Nothing())
    if found := next((each.project for each in room.agents if each.name in here), None):
        if named not in (None, found):
            raise CommandError(f"This clone's agents are in project {found}.", "Leave --project out.")
        return found
    return named or next((each.project for each in here.values() if each.project), DEFAULT_PROJECT)


def install(clone: Clone, tree: Path, hosts: list[Host], seat: Seat, project: str) -> None:
    """A host that cannot be installed, or would skip our hooks, is marked as one that cannot be hired."""
    for host in (each for each in hosts if not each.offer.problem):
        adapter = HOSTS[host.adapter]
        target = Target(clone, adapter, tree)
        try:
            placeholder.ensure_primary(target, adapter, seat, project)
            for problem in adapter.settings_problems(target):
                raise problem
        except CommandError as error:
            host.refuse(error)
    if not agents.primaries_of(clone):
        # The clone must still remember its room.
        placeholder.ensure_primary(Target(clone, HOSTS["other"], tree), HOSTS["other"], seat, project)


def open_runner(
    folder: RunnerFolder, tree: Path, seat: Seat, offer: OpenRunner, hosts: list[Host], *, hub_is_local: bool
) -> RunnerSettings:
    opened = hub_api.call(seat.hub, seat.secret, ops.OPEN_RUNNER, offer)
    settings = RunnerSettings(
        tree=str(tree),
        base=opened.base,
        hub=seat.hub,
        room=seat.room,
        person=seat.person,
        name=opened.name,
        token=opened.token,
        access=Access(offer.allow, offer.max_agents, opened.open_to, opened.test_for),
        hosts=hosts,
        hub_is_local=hub_is_local,
    )
    settings.save(folder)
    return settings


def check_hub(seat: Seat) -> None:
    try:
        hub_api.call(seat.hub, seat.secret, ops.LIST_AGENTS, Nothing())
    except Refusal as refusal:
        if refusal.code == Code.NOT_FOUND:
            raise CommandError(f"The hub at {seat.hub} is too old for hiring.", "Upgrade it.") from None
        raise


def machine_name() -> str:
    return new_agent.name_from(re.sub(r"\..*", "", os.uname().nodename)) or "machine"
