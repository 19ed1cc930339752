"""Signing a browser in, asking before another's seat is replaced, and saying when a seat has ended."""

from litestar import Response, get, post
from litestar.params import FromPath

from agentroom_hub.api.request_context import AnyRequest, bearer_with, check_origin, hub_of
from agentroom_hub.protocol.arguments import Nothing
from agentroom_hub.protocol.results import Founded, Seated
from agentroom_hub.room.members import devices
from agentroom_web import browsers
from agentroom_web.rendering import page


@get("/link/{secret:str}")
async def follow_link(request: AnyRequest, secret: FromPath[str]) -> Response[str]:
    holder = await hub_of(request).rooms.holder_of(bearer_with(request, secret))
    return await _sign_in_or_ask(request, secret, holder.room, holder.person)


@post("/link/{secret:str}")
async def replace_seat(request: AnyRequest, secret: FromPath[str]) -> Response[str]:
    check_origin(request)
    return await browsers.sign_in(request, secret)


async def take_seat(request: AnyRequest, seated: Founded | Seated) -> Response[str]:
    return await _sign_in_or_ask(request, seated.link.rpartition("/")[2], seated.room.id, seated.you)


async def _sign_in_or_ask(request: AnyRequest, secret: str, room: str, person: str) -> Response[str]:
    seat = await browsers.seat_in(request, room)
    if seat is None or seat.me == person:
        return await browsers.sign_in(request, secret)
    async with browsers.seated_in(request, room) as act:
        is_only_device = len((await devices.list_devices(act, Nothing())).devices) == 1
    return page("replace_seat.html", seat=seat, person=person, secret=secret, is_only_device=is_only_device)


@get("/room/{room:str}/ended")
async def ended(request: AnyRequest, room: FromPath[str]) -> Response[str]:
    """Where an open page goes when the seat that it shows is no longer this browser's."""
    return page("ended.html", seat=await browsers.seat_in(request, room))


ROUTES = [follow_link, replace_seat, ended]
