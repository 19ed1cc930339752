"""`agentroom repoint`."""

from msgspec.structs import replace

from agentroom_cli import hub_api
from agentroom_cli.errors import CommandError
from agentroom_cli.identity import seats
from agentroom_cli.identity.agents import seated
from agentroom_cli.identity.membership import Membership
from agentroom_cli.identity.select import agents_here, one_rooms_memberships, only_seat
from agentroom_cli.link.ipc.client import link_status, stop_link
from agentroom_cli.terminal.output import AsJson, show
from agentroom_hub.protocol.arguments import Nothing
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.operations import HEAD


def repoint(url: str, /, *, name: str | None = None, room: str | None = None, json: AsJson = False) -> None:
    """
    Args:
        url: The hub's new address. Your token is sent there, so take it from someone you trust.
        name: An agent of this clone, where it has several in different rooms.
        room: A room's name or id, to move only your seat there.
    """
    address = hub_api.read_address(url)
    agents = one_rooms_memberships(name) if not room and (name or agents_here()) else []
    if agents:
        held = [seat for seat in seats.remembered() if _is_seat_of(seat, agents[0])]
    else:
        held = [only_seat(room)]
    with_tokens = seated(agents)
    unknown = [agent for agent in with_tokens if not _knows(address, agent.config.token)]
    if not (len(unknown) < len(with_tokens) if with_tokens else held and _knows(address, held[0].secret)):
        raise CommandError(
            f"The hub at {address} does not know you, so nothing was changed.",
            "If it is a new hub and not the old one moved, run `agentroom leave` and join it.",
        )

    old = agents[0].config.hub if agents else held[0].hub
    for seat in held:
        seats.follow(seat, address)
    connected = _move(agents, address, unknown)
    moved = [*(seat.person for seat in held), *(agent.config.name for agent in with_tokens)]
    behind = {seat.room: seat.room_name for seat in seats.remembered() if seat.hub == old != address}
    lines = [
        *(f"✓ {each} now uses {address}" for each in moved),
        *(
            f"! {agent.config.name} is no longer in the room. Run `agentroom join` or `leave` for it."
            for agent in unknown
        ),
        f"Agents in {'other' if agents else 'your'} clones move only when you run `agentroom repoint` there.",
        *(
            f"Your seat in {called!r} still uses {old}. Run `agentroom repoint {address} --room {id}`."
            for id, called in behind.items()
        ),
    ]
    data = {"hub": address, "moved": moved, "connected": all(connected), "rooms_left_behind": [*behind]}
    show(data, "\n".join(lines), as_json=json)
    if not all(connected):
        raise CommandError(f"The link has not reached {address} over a websocket. It keeps trying.")


def _is_seat_of(seat: seats.Seat, agent: Membership) -> bool:
    return seat.room == agent.config.room and seat.is_at(agent.config.hub)


def _knows(address: str, secret: str) -> bool:
    try:
        hub_api.call(address, secret, HEAD, Nothing())
    except Refusal as refusal:
        if refusal.code != Code.UNAUTHORIZED:
            raise
        return False
    return True


def _move(agents: list[Membership], address: str, unknown: list[Membership]) -> list[bool]:
    """Says for each that the hub knows whether it has reached the hub."""
    moved = [replace(agent, config=replace(agent.config, hub=address)) for agent in agents]
    # Saved before the links stop, or a running session could start another link to the old address.
    for agent in moved:
        agent.save()
    for agent in moved:
        stop_link(agent)
    return [
        link_status(agent).connected
        for agent, was in zip(moved, agents, strict=True)
        if was not in unknown and not was.config.placeholder
    ]
