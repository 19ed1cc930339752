"""Which agent and which seat a command means."""

from pathlib import Path

from agentroom_cli.errors import CommandError
from agentroom_cli.git.clone import Clone, NotAClone, working_tree
from agentroom_cli.identity import agents, seats
from agentroom_cli.identity.membership import AgentConfig, Membership
from agentroom_cli.identity.seats import Seat
from agentroom_hub.protocol.patterns import fold


def same_name(ours: str, theirs: str) -> bool:
    return fold(ours).split() == fold(theirs).split()


def only_agent(among: list[Membership], name: str | None) -> Membership:
    if not among:
        raise CommandError("No agent has joined a room from this clone.", "Run `agentroom join` here first.")
    named = [agent for agent in among if name is None or same_name(agent.config.name, name)]
    if len(named) != 1:
        problem = "This clone has several agents." if named else f"This clone has no agent called {name!r}."
        raise CommandError(problem, f"Pick one with --name: {', '.join(each.config.name for each in among)}.")
    return named[0]


def one_rooms_agents(name: str | None) -> list[Membership]:
    """The agent named, or else this worktree's, and then the clone's other agents in the same room."""
    return agents.seated(one_rooms_memberships(name)) or [only_agent([], name)]


def one_rooms_memberships(name: str | None) -> list[Membership]:
    """As `one_rooms_agents`, with the placeholders."""
    clone = Clone.around(Path())
    every, here = agents.all_in(clone), agents.serving(clone, working_tree(Path()))
    in_one_room = name is None and len({agent.config.room for agent in here}) == 1
    first = here[0] if in_one_room else only_agent(every if name else here, name)
    return [first, *(each for each in every if each != first and each.config.room == first.config.room)]


def persons_seat(name: str | None, room: str | None) -> tuple[str, Seat]:
    """The hub to call and the seat to call it with: that of this clone's agents, else the machine's own."""
    here = [] if room else agents_here()
    if not here and name is None:
        seat = only_seat(room)
        return seat.hub, seat
    one_seat = len({(agent.config.room, agent.config.person) for agent in here}) == 1
    config = (here[0] if one_seat and name is None else only_agent(here, name)).config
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
    """Those of the clone around the current folder, in all its worktrees."""
    try:
        return agents.all_in(Clone.around(Path()))
    except NotAClone:
        return []


def named_or_serving(name: str | None) -> list[Membership]:
    """The agent of that name, or else the current worktree's agent of each host."""
    clone = Clone.around(Path())
    if name is not None:
        return [only_agent(agents.all_in(clone), name)]
    return agents.serving(clone, working_tree(Path()))


def only_seat(room: str | None) -> Seat:
    held = seats.remembered()
    if not held:
        raise CommandError("You are in no room yet. Run `agentroom up` or `agentroom join` in a clone.")
    named = [seat for seat in held if room in (None, seat.room) or same_name(seat.room_name, room or "")]
    if len(named) != 1:
        problem = "You have several seats" if named else f"You have no seat in a room called {room!r}"
        choices = ", ".join(f"{seat.room_name!r} (id {seat.room}, as {seat.person})" for seat in held)
        raise CommandError(
            f"{problem}. Run this in a clone that has joined, or give --room one of: {choices}."
        )
    return named[0]
