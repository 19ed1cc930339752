"""Finds the seat that a `join` means, so that a person is seated once in a room and named once."""

import sys
import time
from contextlib import suppress
from typing import TypedDict

from msgspec import structs

from agentroom_cli import hub_api
from agentroom_cli.errors import CommandError
from agentroom_cli.identity import seats, tickets
from agentroom_cli.identity.seats import Seat
from agentroom_cli.identity.tickets import Ticket
from agentroom_hub.protocol.arguments import Join
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.patterns import fold
from agentroom_hub.protocol.records import Host
from agentroom_hub.protocol.results import Seated, Waiting


class NewAgent(TypedDict, total=False):
    """The agent that a person brings. Empty when only the person is seated."""

    name: str
    agent: Host
    other_host: str
    tree: str
    project: str | None


def _take_seat(hub: str, request: Join) -> Seated:
    """Joins as `request` says, and remembers the seat."""
    answer = _ask_to_join(hub, request)
    if isinstance(answer, Waiting):
        ticket = Ticket(hub=hub, code=request.code or "", person=request.you or "", secret=answer.ticket)
        tickets.remember(ticket)
        return _wait(ticket, answer, structs.replace(request, code=None, you=None, ticket=ticket.secret))
    seats.remember(hub, answer, request.code)
    return answer


def _ask_to_join(hub: str, request: Join) -> Seated | Waiting:
    try:
        return hub_api.post(hub, "join", request, Seated)
    except hub_api.MustWait as answer:
        return answer.waiting


def _wait(ticket: Ticket, answer: Seated | Waiting, request: Join) -> Seated:
    """Asks until the owner has decided. The ticket is kept for as long as it could still fetch a seat."""
    try:
        if isinstance(answer, Waiting):
            print(f"{answer.room_name!r} has a waiting room. Waiting for its owner…", file=sys.stderr)
        while isinstance(answer, Waiting):
            time.sleep(1)
            # A hub that restarts meanwhile still knows the ticket.
            with suppress(hub_api.HubAway):
                answer = _ask_with_ticket(ticket, request)
    except KeyboardInterrupt:
        with suppress(hub_api.HubAway, Refusal):
            if isinstance(_ask_to_join(ticket.hub, Join(ticket=ticket.secret, give_up=True)), Waiting):
                tickets.forget(ticket)
        raise CommandError("You have left the waiting room. Nothing was installed.") from None
    seats.remember(ticket.hub, answer, ticket.code)
    tickets.forget(ticket)
    return answer


def _ask_with_ticket(ticket: Ticket, request: Join) -> Seated | Waiting:
    try:
        return _ask_to_join(ticket.hub, request)
    except Refusal as refusal:
        if refusal.code == Code.FORBIDDEN:
            tickets.forget(ticket)
        raise


def by_pairing_code(hub: str, code: str, agent: NewAgent) -> Seated:
    return _take_seat(hub, Join(pair=code, **agent))


def by_code(hub: str, code: str, you: str | None, agent: NewAgent) -> Seated:
    if ticket := tickets.find(hub, code, you):
        request = Join(ticket=ticket.secret, **agent)
        try:
            answer = _ask_with_ticket(ticket, request)
        except Refusal as refusal:
            if refusal.code != Code.FORBIDDEN:
                raise
            print(f"About your earlier try: {refusal.message}", file=sys.stderr)
        else:
            return _wait(ticket, answer, request)
    held = _seats_at(hub, you)
    # A code that is new to us may be the rotated one of a room in which this person already sits.
    for seat in [seat for seat in held if code in seat.codes] or held:
        if seated := _try_seat(hub, Join(code=code, seat=seat.secret, **agent)):
            return seated
    names = [you] if you else _usual_names(held)
    if len(names) == 1:
        return _take_seat(hub, Join(code=code, you=names[0], **agent))
    # A pairing code needs no name, and looks like a join code.
    if seated := _try_seat(hub, Join(pair=code, **agent)):
        return seated
    known = f" This machine has joined as {' and '.join(names)}." if names else ""
    raise CommandError(f"Say who you are with --you NAME.{known}")


def by_memory(hub: str, you: str | None, room: str | None, agent: NewAgent) -> Seated:
    held = [seat for seat in _seats_at(hub, you) if room in (None, seat.room)]
    if len(held) != 1:
        raise CommandError(
            f"This machine knows {len(held) or 'no'} rooms at {hub}.",
            "Say which room to join: give its --code, or --pair with a code from the room's page.",
        )
    if seated := _try_seat(hub, Join(seat=held[0].secret, **agent)):
        return seated
    raise CommandError(f"{hub} no longer knows your seat in {held[0].room_name!r}. Give the room's --code.")


def _try_seat(hub: str, request: Join) -> Seated | None:
    try:
        return _take_seat(hub, request)
    except Refusal as refusal:
        if refusal.code == Code.UNAUTHORIZED:
            return None
        raise


def _seats_at(hub: str, you: str | None) -> list[Seat]:
    held = (seat for seat in seats.remembered() if seat.is_at(hub))
    return [seat for seat in held if you is None or fold(seat.person) == fold(you)]


def _usual_names(held: list[Seat]) -> list[str]:
    return list({fold(seat.person): seat.person for seat in held or seats.remembered()}.values())
