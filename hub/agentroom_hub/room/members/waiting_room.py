"""The waiting room. Only the owner is shown who is in it, so nothing here is a numbered event."""

from datetime import timedelta
from typing import Final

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
from agentroom_hub.room.core.entering import enter_as_hub
from agentroom_hub.room.core.handlers import handles
from agentroom_hub.room.members import seats, tickets
from agentroom_hub.room.members.tickets import Ending, TicketEnded

# The row stays, so that the ticket's holder can be told why. Being expired, it counts for nothing else.
_END: Final = """UPDATE knocks SET ending = %(ending)s, expires_at = at
                 WHERE room = %(room)s AND expires_at > now()"""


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
    ending: Ending | None = None


async def waiting(act: Act) -> list[Applicant]:
    query = "SELECT * FROM knocks WHERE room = %(room)s AND NOT admitted AND expires_at > now() ORDER BY at"
    return await act.rows(Applicant, query)


async def apply(act: Act, name: str, given: takes.Join, ticket: str, lapse: timedelta) -> gives.Waiting:
    seats.check_person(act, name)
    if given.name is not None:
        seats.check_agent(act, given.name)
    others = await waiting(act)
    # Otherwise the owner could not tell which of two they were letting in.
    if _named(name, others):
        raise Refusal(
            Code.NAME_TAKEN,
            f"Someone called {name!r} is already waiting. If that is you, go back to that browser or "
            "terminal, or have the owner turn it away first. Otherwise choose another name.",
            field="you",
        )
    if len(others) >= limits.PEOPLE_WAITING:
        raise Refusal(
            Code.RATE_LIMITED, f"{limits.PEOPLE_WAITING} people are waiting already. Try again later."
        )
    new = Applicant(
        hash=tokens.digest(ticket),
        name=name,
        agent=given.name,
        host=given.agent,
        other_host=given.other_host,
        tree=given.tree,
        project=given.project,
    )
    act.put("knocks", new, at=act.now, expires_at=act.now + lapse)
    _notify_owner(act)
    return gives.Waiting(ticket, act.room.name, act.room.id, name)


async def enter_with_ticket(sql: Transaction, ticket: str) -> Act:
    rooms = await sql.column("SELECT room FROM knocks WHERE hash = %(hash)s", hash=tokens.digest(ticket))
    if (room := rooms[0] if rooms else tickets.room_of(ticket)) is None:
        raise TicketEnded("lapsed")
    if (act := await enter_as_hub(sql, room, lock=True)) is None:
        raise TicketEnded("room_deleted")
    return act


async def find(act: Act, ticket: str) -> Applicant | None:
    """None if the ticket has lapsed, or was never issued."""
    query = """SELECT * FROM knocks
               WHERE room = %(room)s AND hash = %(hash)s AND (expires_at > now() OR ending IS NOT NULL)"""
    return await act.row(Applicant, query, hash=tokens.digest(ticket))


async def holder_of(act: Act, ticket: str) -> Applicant:
    if (found := await find(act, ticket)) is None:
        raise TicketEnded("lapsed")
    if found.ending:
        raise TicketEnded(found.ending)
    return found


async def check_ticket(act: Act, ticket: str, lapse: timedelta) -> Applicant:
    """Renews the ticket, and admits its holder if the waiting room has been turned off meanwhile."""
    found = await holder_of(act, ticket)
    if not (found.admitted or act.room.waiting_room):
        await _let_in(act, found)
    act.put("knocks", found, expires_at=act.now + lapse)
    return found


def give_up(act: Act, ticket: str) -> None:
    act.write("DELETE FROM knocks WHERE room = %(room)s AND hash = %(hash)s", hash=tokens.digest(ticket))
    _notify_owner(act)


@handles(ops.ADMIT)
async def admit(act: Act, given: takes.ByName) -> gives.Done:
    found = await _require(act, given.name)
    if taken := act.roster.find(found.name):
        raise Refusal(
            Code.NAME_TAKEN,
            f"The name {taken.name!r} has been taken meanwhile. Turn them away, so they can choose another.",
        )
    await _let_in(act, found)
    return gives.Done(summary=f"{found.name} is in.")


@handles(ops.TURN_AWAY)
async def turn_away(act: Act, given: takes.ByName) -> gives.Done:
    found = await _require(act, given.name)
    _turn_away(act, found)
    return gives.Done(summary=f"Turned {found.name} away.")


async def turn_away_if_waiting(act: Act, name: str) -> bool:
    if found := _named(name, await waiting(act)):
        _turn_away(act, found)
    return found is not None


def turn_all_away(act: Act) -> None:
    act.write(f"{_END} AND NOT admitted", ending="code_replaced")
    _notify_owner(act)


def withdraw(act: Act, name: str) -> None:
    """Ends the ticket with which this person was let in, which could fetch their seat again."""
    act.write(f"{_END} AND admitted AND name = %(name)s", ending="revoked", name=name)


def _turn_away(act: Act, found: Applicant) -> None:
    act.write(f"{_END} AND hash = %(hash)s", ending="turned_away", hash=found.hash)
    _notify_owner(act)


async def _require(act: Act, name: str) -> Applicant:
    there = await waiting(act)
    if (found := _named(name, there)) is None:
        names = listed(each.name for each in there) or "nobody"
        raise Refusal(Code.NOT_FOUND, f"Nobody called {inline(name, 64)} is waiting. Waiting: {names}.")
    return found


async def _let_in(act: Act, found: Applicant) -> None:
    await seats.seat(act, found.name, "member")
    found.admitted = True
    act.put("knocks", found, expires_at=act.now + tickets.KEPT_FOR)
    _notify_owner(act)


def _named(name: str, among: list[Applicant]) -> Applicant | None:
    return next((each for each in among if fold(each.name).split() == fold(name).split()), None)


def _notify_owner(act: Act) -> None:
    act.announce(NeedsChanged(next(each.name for each in act.roster.people.values() if each.tier == "owner")))


def delete_expired(sql: Transaction) -> None:
    sql.write(
        "DELETE FROM knocks WHERE expires_at < now() AND (ending IS NULL OR at < now() - %(kept)s)",
        kept=tickets.KEPT_FOR,
    )
