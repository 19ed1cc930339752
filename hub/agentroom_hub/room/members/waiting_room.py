"""The waiting room. Only the owner is shown who is in it, so nothing here is a numbered event."""

import secrets
from datetime import timedelta

from msgspec import Struct

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import limits
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.frames import NeedsChanged
from agentroom_hub.protocol.patterns import fold
from agentroom_hub.protocol.quoting import inline, listed
from agentroom_hub.protocol.records import Host
from agentroom_hub.room.core import tokens
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.database import Transaction
from agentroom_hub.room.core.handlers import handles
from agentroom_hub.room.members import seats

# A ticket lapses this long after its last use. A background tab may poll only once a minute.
_TICKET_LAPSE = timedelta(minutes=3)
# Someone who has been let in already has a seat, so their ticket lasts long enough for them to come back.
_ADMITTED_TICKET_LAPSE = timedelta(days=1)


class Applicant(Struct, kw_only=True):
    hash: str
    name: str
    # The agent that they would bring.
    agent: str | None
    host: Host | None
    other_host: str
    tree: str
    project: str | None
    admitted: bool = False


async def waiting(act: Act) -> list[Applicant]:
    query = "SELECT * FROM knocks WHERE room = %(room)s AND NOT admitted AND expires_at > now() ORDER BY at"
    return await act.rows(Applicant, query)


async def apply(act: Act, name: str, given: takes.Join) -> gives.Waiting:
    seats.check_person(act, name)
    if given.name is not None:
        seats.check_agent(act, given.name)
    others = await waiting(act)
    # Otherwise the owner could not tell which of two they were letting in.
    if _named(name, others):
        raise Refusal(Code.NAME_TAKEN, f"Someone called {name!r} is already waiting. Try again in 3 minutes.")
    if len(others) >= limits.PEOPLE_WAITING:
        raise Refusal(
            Code.RATE_LIMITED, f"{limits.PEOPLE_WAITING} people are waiting already. Try again later."
        )
    ticket = f"ar_ticket_{secrets.token_urlsafe(24)}"
    new = Applicant(
        hash=tokens.digest(ticket),
        name=name,
        agent=given.name,
        host=given.agent,
        other_host=given.other_host,
        tree=given.tree,
        project=given.project,
    )
    act.put("knocks", new, expires_at=act.now + _TICKET_LAPSE)
    _notify_owner(act)
    return gives.Waiting(ticket, act.room.name)


async def check_ticket(act: Act, ticket: str) -> Applicant:
    """Renews the ticket, and admits its holder if the waiting room has been turned off meanwhile."""
    query = "SELECT * FROM knocks WHERE room = %(room)s AND hash = %(hash)s AND expires_at > now()"
    if (found := await act.row(Applicant, query, hash=tokens.digest(ticket))) is None:
        raise not_let_in()
    if not (found.admitted or act.room.waiting_room):
        await _let_in(act, found)
    act.put("knocks", found, expires_at=act.now + _TICKET_LAPSE)
    return found


def not_let_in() -> Refusal:
    return Refusal(Code.FORBIDDEN, "You were not let in, or the ticket has lapsed. Ask the room's owner.")


@handles(ops.ADMIT)
async def admit(act: Act, given: takes.ByName) -> gives.Done:
    there = await waiting(act)
    if (found := _named(given.name, there)) is None:
        names = listed(each.name for each in there) or "nobody"
        raise Refusal(Code.NOT_FOUND, f"Nobody called {inline(given.name, 64)} is waiting. Waiting: {names}.")
    await _let_in(act, found)
    return gives.Done(summary=f"{found.name} is in.")


async def turn_away(act: Act, name: str) -> bool:
    """Returns whether someone of that name was waiting."""
    if found := _named(name, await waiting(act)):
        withdraw(act, found.name)
    return found is not None


def turn_all_away(act: Act) -> None:
    act.write("DELETE FROM knocks WHERE room = %(room)s AND NOT admitted")
    _notify_owner(act)


def withdraw(act: Act, name: str) -> None:
    act.write("DELETE FROM knocks WHERE room = %(room)s AND name = %(name)s", name=name)
    _notify_owner(act)


async def _let_in(act: Act, found: Applicant) -> None:
    await seats.seat(act, found.name, "member")
    found.admitted = True
    act.put("knocks", found, expires_at=act.now + _ADMITTED_TICKET_LAPSE)
    _notify_owner(act)


def _named(name: str, among: list[Applicant]) -> Applicant | None:
    return next((each for each in among if fold(each.name).split() == fold(name).split()), None)


def _notify_owner(act: Act) -> None:
    act.announce(NeedsChanged(next(each.name for each in act.roster.people.values() if each.tier == "owner")))


def delete_expired(sql: Transaction) -> None:
    sql.write("DELETE FROM knocks WHERE expires_at < now()")
