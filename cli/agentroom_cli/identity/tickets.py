"""The places that this machine holds in waiting rooms, so that a `join` which was cut short can resume."""

from msgspec import Struct

from agentroom_cli.identity.store import PrivateList
from agentroom_hub.protocol.patterns import fold


class Ticket(Struct, kw_only=True):
    hub: str
    code: str
    person: str
    secret: str


def _store() -> PrivateList[Ticket]:
    return PrivateList("tickets", list[Ticket])


def find(hub: str, code: str, you: str | None) -> Ticket | None:
    held = (each for each in _store().read() if (each.hub, each.code) == (hub, code))
    return next((each for each in held if you is None or fold(each.person) == fold(you)), None)


def remember(ticket: Ticket) -> None:
    store = _store()
    with store.locked():
        store.write([ticket, *store.read()])


def forget(ticket: Ticket) -> None:
    store = _store()
    with store.locked():
        store.write([each for each in store.read() if each != ticket])
