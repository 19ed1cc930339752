"""Puts a refusal in words for a person who has sent a form."""

from typing import NamedTuple

from agentroom_hub.protocol.errors import Refusal
from agentroom_hub.room.core.entering import unauthorized

# It stands beside the field, so for most of them "This" is clear.
_SUBJECTS = {
    "you": "Your name",
    "text": "The message",
    "name": "The name",
    "title": "The title",
    "goal": "The goal",
    "note": "The note",
    "inputs": "The run",
    "comments": "What you wrote on the lines",
}


class Problem(NamedTuple):
    # The name of the field to show it beside, if one is at fault.
    field: str | None
    sentence: str


def explain(refusal: Refusal) -> Problem:
    if refusal.message == unauthorized().message:
        return Problem(None, "This browser no longer has a seat in the room.")
    named = f"`{refusal.field}` "
    if refusal.field and refusal.reason.startswith(named):
        subject = _SUBJECTS.get(refusal.field, "This")
        return Problem(refusal.field, f"{subject} {refusal.reason.removeprefix(named)}")
    return Problem(refusal.field, refusal.reason)
