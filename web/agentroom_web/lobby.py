"""The front page, a browser's list of rooms, and creating, joining or signing in to one."""

from typing import Any

from litestar import Response, get, post
from litestar.params import FromPath

from agentroom_hub.api.request_context import AnyRequest, bearer_of, hub_of, peer_of
from agentroom_hub.protocol import PROTOCOL, VERSION
from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol.codes import read_code
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.results import Waiting
from agentroom_hub.room.core.act import Act
from agentroom_web import browsers, forms, waiting_room
from agentroom_web.rendering import page


@get("/", response_headers={"Vary": "Accept"})
async def front(request: AnyRequest) -> Response[Any]:
    if browsers.wants_a_page(request):
        return _lobby(request, "front.html", [])
    return Response({"service": "agentroom hub", "version": VERSION, "protocol": PROTOCOL})


@get("/room")
async def rooms(request: AnyRequest) -> Response[str]:
    return _lobby(request, "lobby.html", await _seats(request))


@post("/room")
async def enter(request: AnyRequest) -> Response[str]:
    form, seats = await forms.form_of(request), await _seats(request)
    try:
        return await (_join(request, form, seats) if "code" in form else _create(request, form))
    except Refusal as refusal:
        return _lobby(request, "lobby.html", seats, form, refusal)


@get("/link/{secret:str}")
async def follow_sign_in_url(request: AnyRequest, secret: FromPath[str]) -> Response[str]:
    return await browsers.sign_in(request, secret)


async def _join(request: AnyRequest, form: dict[str, str], seats: list[Act]) -> Response[str]:
    for seat in seats:
        # A second seat would replace the cookie, which may be this person's only key to the first.
        if seat.code == read_code(form["code"]):
            return browsers.go_to(seat.room.id)
    named = form.get("you", "").strip()
    given = forms.arguments_from(
        {"code": form["code"], "you": named} if named else {"pair": form["code"]}, takes.Join
    )
    try:
        seated = await hub_of(request).join(given, bearer_of(request), peer=peer_of(request))
    except Refusal as refusal:
        if named or refusal.code != Code.UNAUTHORIZED:
            raise
        raise Refusal(refusal.code, f"A join code needs your name. Without one: {refusal.message}") from None
    if isinstance(seated, Waiting):
        return waiting_room.begin(request, seated)
    return await browsers.sign_in(request, seated.link, seated.seat)


async def _create(request: AnyRequest, form: dict[str, str]) -> Response[str]:
    key = form.pop("key", "")
    given = forms.arguments_from(form, takes.CreateRoom)
    founded = await hub_of(request).create_room(given, bearer_of(request), key=key, peer=peer_of(request))
    return await browsers.sign_in(request, founded.link, founded.seat)


async def _seats(request: AnyRequest) -> list[Act]:
    seats = []
    for room in browsers.rooms_of(request):
        try:
            async with browsers.seated_in(request, room) as act:
                seats.append(act)
        except Refusal as refusal:
            if refusal.code != Code.UNAUTHORIZED:
                raise
    return seats


def _lobby(
    request: AnyRequest,
    template: str,
    seats: list[Act],
    typed: dict[str, str] | None = None,
    refusal: Refusal | None = None,
) -> Response[str]:
    status = Code(refusal.code).status if refusal else 200
    needs_key = hub_of(request).settings.admin_key is not None
    return page(template, status, seats=seats, typed=typed or {}, refusal=refusal, needs_key=needs_key)


ROUTES = [front, rooms, enter, follow_sign_in_url, waiting_room.wait]
