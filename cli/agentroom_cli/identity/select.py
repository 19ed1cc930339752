"""Which agent and which seat a command means."""

from pathlib import Path

from agentroom_cli.errors import CommandError
from agentroom_cli.git.clone import Clone, NotAClone
from agentroom_cli.identity import seats
from agentroom_cli.identity.membership import AgentConfig, Membership
from agentroom_cli.identity.seats import Seat
from agentroom_hub.protocol.patterns import fold


def same_name(ours: str, theirs: str) -> bool:
    return fold(ours).split() == fold(theirs).split()


def only_agent(agents: list[Membership], name: str | None) -> Membership:
    if not agents:
        raise CommandError("No agent has joined a room from this clone. Run `agentroom join` here first.")
    named = [agent for agent in agents if name is None or same_name(agent.config.name, name)]
    if len(named) != 1:
        problem = "This clone has several agents" if named else f"This clone has no agent called {name!r}"
        raise CommandError(
            f"{problem}. Pick one with --name: {', '.join(each.config.name for each in agents)}."
        )
    return named[0]


def one_rooms_agents(name: str | None) -> list[Membership]:
    """This clone's agents. Where they are in different rooms, those in the room of the one named."""
    agents = Membership.all_in(Clone.around(Path()).root)
    if name is None and len({agent.config.room for agent in agents}) == 1:
        return agents
    room = only_agent(agents, name).config.room
    return [agent for agent in agents if agent.config.room == room]


def persons_seat(name: str | None, room: str | None) -> tuple[str, Seat]:
    """The hub to call and the seat to call it with: that of this clone's agents, else the machine's own."""
    agents = [] if room else agents_here()
    if not agents and name is None:
        seat = only_seat(room)
        return seat.hub, seat
    one_seat = len({(agent.config.room, agent.config.person) for agent in agents}) == 1
    config = (agents[0] if one_seat and name is None else only_agent(agents, name)).config
    return config.hub, seat_behind(config)


def seat_behind(config: AgentConfig) -> Seat:
    moved = ""
    for seat in seats.remembered():
        if (seat.room, seat.person) == (config.room, config.person):
            if seat.is_at(config.hub):
                return seat
            moved = f"Your seat is at {seat.hub} now. To follow it, run `agentroom repoint {seat.hub}` here."
    if moved:
        raise CommandError(moved)
    raise CommandError(
        f"This machine does not hold {config.person}'s seat. "
        "Get a pairing code from the room's page, and run `agentroom join --pair CODE`."
    )


def agents_here() -> list[Membership]:
    try:
        return Membership.all_in(Clone.around(Path()).root)
    except NotAClone:
        return []


def only_seat(room: str | None) -> Seat:
    held = seats.remembered()
    if not held:
        raise CommandError(
            "You are in no room yet. Run `agentroom join` in a clone, or `agentroom create-room`."
        )
    named = [seat for seat in held if room in (None, seat.room) or same_name(seat.room_name, room or "")]
    if len(named) != 1:
        problem = "You have several seats" if named else f"You have no seat in a room called {room!r}"
        choices = ", ".join(f"{seat.room_name!r} (id {seat.room}, as {seat.person})" for seat in held)
        raise CommandError(
            f"{problem}. Run this in a clone that has joined, or give --room one of: {choices}."
        )
    return named[0]
