"""Finds the seat that a `join` means, so that a person is seated once in a room and named once."""

import sys
import time
from contextlib import suppress
from typing import TypedDict

from agentroom_cli import hub_api
from agentroom_cli.errors import CommandError
from agentroom_cli.identity import seats
from agentroom_cli.identity.seats import Seat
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
    seated = _wait(hub, answer) if isinstance(answer, Waiting) else answer
    seats.remember(hub, seated, request.code)
    return seated


def _ask_to_join(hub: str, request: Join) -> Seated | Waiting:
    try:
        return hub_api.post(hub, "join", request, Seated)
    except hub_api.MustWait as answer:
        return answer.waiting


def _wait(hub: str, waiting: Waiting) -> Seated:
    try:
        print(f"{waiting.room_name!r} has a waiting room. Waiting for its owner…", file=sys.stderr)
        while True:
            time.sleep(1)
            # A hub that restarts meanwhile still knows the ticket.
            with suppress(hub_api.HubAway):
                if isinstance(answer := _ask_to_join(hub, Join(ticket=waiting.ticket)), Seated):
                    return answer
    except KeyboardInterrupt:
        with suppress(hub_api.HubAway, Refusal):
            _ask_to_join(hub, Join(ticket=waiting.ticket, give_up=True))
        raise CommandError("You have left the waiting room. Nothing was installed.") from None


def by_pairing_code(hub: str, code: str, agent: NewAgent) -> Seated:
    return _take_seat(hub, Join(pair=code, **agent))


def by_code(hub: str, code: str, you: str | None, agent: NewAgent) -> Seated:
    held = _seats_at(hub, you)
    # A code that is new to us may be the rotated one of a room in which this person already sits.
    for seat in [seat for seat in held if code in seat.codes] or held:
        if seated := _try_seat(hub, Join(code=code, seat=seat.secret, **agent)):
            return seated
    return _take_seat(hub, Join(code=code, you=you or _usual_name(held), **agent))


def by_memory(hub: str, you: str | None, room: str | None, agent: NewAgent) -> Seated:
    held = [seat for seat in _seats_at(hub, you) if room in (None, seat.room)]
    if len(held) != 1:
        raise CommandError(
            "Say which room to join: give its --code, or --pair with a code from the room's page."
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


def _usual_name(held: list[Seat]) -> str:
    names = {fold(seat.person): seat.person for seat in held or seats.remembered()}
    if len(names) != 1:
        known = f" This machine has joined as {' and '.join(names.values())}." if names else ""
        raise CommandError(f"Say who you are with --you NAME.{known}")
    return names.popitem()[1]
