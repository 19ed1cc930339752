"""The reasons for which the hub closes a websocket."""

from typing import NamedTuple

from agentroom_hub.protocol import events
from agentroom_hub.protocol.events import Frame
from agentroom_hub.protocol.frames import Reset, RoomDeleted
from agentroom_hub.room.core.act import Caller
from agentroom_hub.room.core.tokens import device_id


class CloseReason(NamedTuple):
    """A websocket close code and its reason. Clients come back after any but 1008."""

    code: int
    reason: str


GONE = CloseReason(1001, "")
BEHIND = CloseReason(1013, "Too far behind. Resume from your last seq.")
RESTORED = CloseReason(1012, "The database was restored.")
_SIGNED_OUT = {
    "browser": CloseReason(1008, "This browser has been signed out."),
    "seat": CloseReason(1008, "This terminal has been signed out."),
}


def close_reason_for(frame: Frame, caller: Caller) -> CloseReason | None:
    """Whether this frame means that the caller's socket must not stay open."""
    match frame:
        # First, because it is by far the commonest frame, and this runs for every socket.
        case events.MessageSent():
            return None
        case RoomDeleted():
            return CloseReason(1008, "The room has been deleted.")
        case events.PersonRemoved(person=person) if person.name == caller.person:
            return CloseReason(1008, "You have been removed from the room.")
        case events.AgentRemoved(agent=agent) if agent.name == caller.agent:
            return CloseReason(1008, "This agent has been removed from the room.")
        case events.AgentRejoined(agent=agent) if agent.name == caller.agent:
            return CloseReason(1008, "This agent has joined again with a new token.")
        case events.SignedOut(devices=ended) if device_id(caller.digest) in ended:
            return _SIGNED_OUT[caller.kind]
        case events.SignedOut(devices=ended) if caller.runner and caller.terminal in ended:
            return _SIGNED_OUT["seat"]
        case events.SignedOut(devices=[]) if frame.by == caller.person and caller.kind == "browser":
            return _SIGNED_OUT[caller.kind]
        case Reset():
            return RESTORED
    return None
