"""Creating a room, seating a person, and bringing an agent."""

import secrets
import shlex

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import codes, events, limits
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.patterns import fold
from agentroom_hub.protocol.records import HUB, Agent, Person, Room, Tier, at_least
from agentroom_hub.room.core import presence, tokens
from agentroom_hub.room.core.act import Act, Caller
from agentroom_hub.room.core.database import Transaction
from agentroom_hub.room.core.entering import enter_as_hub
from agentroom_hub.room.projects import file_access
from agentroom_hub.room.talk import questions, requests
from agentroom_hub.room.work import leases, task_updates, tasks


async def create_room(sql: Transaction, given: takes.CreateRoom) -> Act:
    room = Room(id=secrets.token_hex(6), name=given.name)
    sql.put("rooms", room, code=codes.new_code())
    act = await enter_as_hub(sql, room.id, lock=False)
    assert act is not None
    act.caller = Caller(room.id, given.you, kind="seat")
    act.emit(events.RoomCreated(room))
    await seat(act, given.you, "owner")
    return act


def founded(act: Act) -> gives.Founded:
    seat, link = tokens.issue(act, "seat"), tokens.issue_sign_in_url(act)
    return gives.Founded(act.room, act.me, act.code, seat, link, invitation(act), seq=act.head)


def install_line(source: str) -> str:
    return f"uv tool install {shlex.quote(source)}"


def how_to_install(act: Act) -> str | None:
    return install_line(act.client_source) if act.client_source else None


def invitation(act: Act) -> gives.Invitation:
    return gives.Invitation(
        code=act.code,
        # A fragment never reaches a server, so the code stays out of routers' logs.
        url=f"{act.address}/room#{act.code}",
        install=how_to_install(act),
        join=f"agentroom join --hub {shlex.quote(act.address)} --code {act.code} --you YOUR_NAME",
    )


async def seat(act: Act, name: str, tier: Tier) -> None:
    check_person(act, name)
    await _end_what_the_name_had(act, name)
    person = act.roster.people[name] = Person(name=name, tier=tier, colour=act.next_id("person"))
    act.put("people", person, seated_after=act.counters.get("message", 0))
    presence.reset(act, name)
    act.emit(events.PersonJoined(person))


async def _end_what_the_name_had(act: Act, name: str) -> None:
    """An earlier bearer's Requests and "Needs you" cards would otherwise become the newcomer's."""
    for request in await requests.open_ones(act):
        if request.by == name:
            await requests.withdraw(act, request, HUB, "hub")
    act.write(
        """UPDATE messages SET dismissed_by = dismissed_by || %(names)s::text[]
           WHERE room = %(room)s AND "to" && %(names)s::text[] AND NOT notice AND NOT "to" <@ dismissed_by""",
        names=[name],
    )


async def add_agent(act: Act, agent: Agent) -> str:
    if not at_least(act.tier, "member"):
        raise Refusal(
            Code.FORBIDDEN, f"A {act.tier} cannot bring an agent. Ask the owner to make you a member."
        )
    known = act.roster.find(agent.name)
    if not isinstance(known, Agent) or known.person != act.me or known.runner:
        check_agent(act, agent.name)
        await seat_new_agent(act, agent)
        return agent.name
    agent.name, agent.paused = known.name, known.paused
    if agent.project != known.project:
        await _leave_project(act, known)
        await task_updates.unassign_all(act, agent.name, but_in=agent.project)
    if (agent.project, agent.tree) != (known.project, known.tree):
        await file_access.end_all(act, agent.name)
    act.write("DELETE FROM secrets WHERE room = %(room)s AND agent = %(agent)s", agent=agent.name)
    _store(act, agent)
    act.emit(events.AgentRejoined(agent))
    await questions.notify_if_deserted(act, known.project)
    return agent.name


async def seat_new_agent(act: Act, agent: Agent) -> None:
    _store(act, agent)
    act.emit(events.AgentJoined(agent))
    await requests.forward_open_requests(act, agent)


def _store(act: Act, agent: Agent) -> None:
    act.roster.agents[agent.name] = agent
    act.put("agents", agent)
    presence.reset(act, agent.name)


async def _leave_project(act: Act, agent: Agent) -> None:
    if await leases.held_by(act, agent.name) or await tasks.held_by(act, agent.name):
        raise Refusal(
            Code.CONFLICT,
            f"{agent.name} holds leases or a task in project {agent.project}. "
            "To change its project, have it release them, or run `agentroom leave` first.",
        )
    act.write("DELETE FROM waits WHERE room = %(room)s AND agent = %(agent)s", agent=agent.name)
    act.write("DELETE FROM clones WHERE room = %(room)s AND agent = %(agent)s", agent=agent.name)


def check_person(act: Act, name: str) -> None:
    cure = (
        "Choose another name."
        if isinstance(act.roster.find(name), Agent)
        else "If it is yours, use a pairing code in place of the join code. "
        '"Bring my agent" gives one on the room\'s page, and `agentroom pair` in a terminal that has joined.'
    )
    _check_newcomer(act, name, "you", cure)


def check_agent(act: Act, name: str) -> None:
    _check_newcomer(act, name, "name", "Give the agent another name.")


def _check_newcomer(act: Act, name: str, field: str, cure: str) -> None:
    if fold(name) in (HUB, f"the {HUB}", "agentroom"):
        raise Refusal(
            Code.NAME_TAKEN, f"The hub itself speaks as {name!r}. Choose another name.", field=field
        )
    if taken := act.roster.find(name):
        raise Refusal(Code.NAME_TAKEN, f"The name {taken.name!r} is taken in this room. {cure}", field=field)
    if len(act.roster.members) >= limits.MEMBERS_IN_A_ROOM:
        raise Refusal(Code.TOO_LARGE, f"A room holds at most {limits.MEMBERS_IN_A_ROOM} people and agents.")
