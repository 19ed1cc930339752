"""The seats that this machine's user holds, in any number of rooms and hubs."""

from msgspec import Struct
from msgspec.structs import replace

from agentroom_cli.hub_api import origin
from agentroom_cli.identity.store import PrivateList
from agentroom_cli.network import is_loopback
from agentroom_hub.protocol.results import Founded, Seated


class Seat(Struct, kw_only=True):
    hub: str
    # The other addresses that the hub has been reached at, or has given as its own.
    aliases: list[str]
    room: str
    room_name: str
    person: str
    secret: str
    # Every join code that has led here, so that an invitation still finds the seat after a rotation.
    codes: list[str]

    def is_at(self, hub: str) -> bool:
        """A secret goes only to the hub that issued it: anyone with the code can name another address."""
        known = [self.hub, *self.aliases]
        return hub in known or (is_loopback(hub) and any(map(is_loopback, known)))


def _store() -> PrivateList[Seat]:
    return PrivateList("seats", list[Seat])


def remembered() -> list[Seat]:
    """The most recently used first."""
    return _store().read()


def remember(hub: str, seated: Founded | Seated, code: str | None) -> Seat:
    store = _store()
    with store.locked():
        seats = store.read()
        same = [seat for seat in seats if (seat.room, seat.person) == (seated.room.id, seated.you)]
        earlier = [seat for seat in same if seat.is_at(hub)]
        addresses = {origin(seated.link), *(each for seat in earlier for each in [seat.hub, *seat.aliases])}
        codes = {each for seat in earlier for each in seat.codes} | ({code} if code else set())
        seat = Seat(
            hub=hub,
            aliases=sorted(addresses - {hub}),
            room=seated.room.id,
            room_name=seated.room.name,
            person=seated.you,
            secret=seated.seat,
            codes=sorted(codes),
        )
        store.write([seat, *(other for other in seats if other not in earlier)])
    return seat


def follow(moved: Seat, hub: str) -> None:
    """The old address is forgotten, since it may soon be a stranger's."""
    store = _store()
    with store.locked():
        store.write(
            [
                replace(seat, hub=hub, aliases=[])
                if seat.is_at(moved.hub) and seat.room == moved.room
                else seat
                for seat in store.read()
            ]
        )
