"""The secret that holds a place in a waiting room: its form, how long it lasts, and why it has ended."""

import re
import secrets
from datetime import timedelta
from typing import Literal

from agentroom_hub.protocol.errors import Code, Refusal

Ending = Literal["turned_away", "code_replaced", "revoked", "lapsed", "room_deleted"]

# How long a ticket lasts after its last use. A program keeps asking, but a browser's tab gets closed.
PROGRAM_LAPSE = timedelta(minutes=3)
BROWSER_LAPSE = timedelta(days=7)
# The ticket of someone who has been let in is their only key. A ticket's ending is kept for as long.
KEPT_FOR = timedelta(days=30)

_EXPLANATIONS: dict[Ending, str] = {
    "turned_away": "You were not let in: the room's owner has turned you away.",
    "code_replaced": "You were not let in, since the join code was replaced while you waited. "
    "Ask for a new invitation.",
    "revoked": "You were let in, but have since been removed or signed out. Ask the room's owner.",
    "lapsed": "Your place in the waiting room has lapsed while you were away. Ask to join again.",
    "room_deleted": "The room that you asked to join has been deleted.",
}


class TicketEnded(Refusal):
    def __init__(self, ending: Ending) -> None:
        super().__init__(Code.FORBIDDEN, _EXPLANATIONS[ending])
        self.ending = ending


def new(room: str, secret: str | None) -> str:
    """It names its room, since a deleted room leaves no row that could say so."""
    return f"ar_ticket_{room}_{secret or secrets.token_hex(24)}"


def room_of(ticket: str) -> str | None:
    """None for a ticket that an earlier hub issued."""
    return (
        named[1] if (named := re.fullmatch(r"ar_ticket_([0-9a-f]+)_[0-9a-f]{48}", ticket.strip())) else None
    )
