"""A person's devices: the browsers and terminals that can act as them in a room."""

from datetime import datetime

from msgspec import Struct

from agentroom_hub.protocol.fields import Arguments
from agentroom_hub.protocol.results import Result


class Device(Struct, kw_only=True):
    id: str
    is_browser: bool
    # As it described itself, such as "Firefox on Linux". This and the times may be unknown for an old one.
    name: str | None
    created_at: datetime | None
    used_at: datetime | None
    # The one that is asking.
    current: bool
    # Those that it brought, and that leave the room when it is ended.
    agents: list[str]


class Devices(Result):
    devices: list[Device]
    # Brought before the hub recorded through which terminal.
    other_agents: list[str]


class EndDevice(Arguments):
    id: str
