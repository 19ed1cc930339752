"""A browser's seats, which it holds as one cookie for each of its rooms."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace

from litestar import Response
from litestar.datastructures import Cookie
from litestar.response import Redirect

from agentroom_hub.api.request_context import AnyRequest, Connection, bearer_with, hub_of, is_secure
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.tokens import BROWSER_LIFETIME
from agentroom_hub.room.dispatch import Bearer
from agentroom_web.rendering import HEADERS

_COOKIE = "room_"
# The same secret, for /link. One cookie for both paths would go to every other server on the same host.
_LINK_COOKIE = "seat_"
_NO_SEAT = (
    "This browser has no seat in that room. Open your sign-in link (`agentroom room` prints one), "
    "or join with a code."
)


def wants_a_page(request: AnyRequest) -> bool:
    return "text/html" in request.headers.get("accept", "")


def rooms_of(connection: Connection) -> list[str]:
    return [name.removeprefix(_COOKIE) for name in connection.cookies if name.startswith(_COOKIE)]


def bearer_in(connection: Connection, room: str) -> Bearer:
    cookies = connection.cookies
    if not (secret := cookies.get(_COOKIE + room) or cookies.get(_LINK_COOKIE + room)):
        raise Refusal(Code.UNAUTHORIZED, _NO_SEAT)
    return bearer_with(connection, secret)


@asynccontextmanager
async def seated_in(connection: Connection, room: str) -> AsyncIterator[Act]:
    try:
        async with hub_of(connection).rooms.as_bearer(
            bearer_in(connection, room), repeatable_read=True
        ) as act:
            if act.room.id != room or act.caller.kind != "browser":
                raise Refusal(Code.UNAUTHORIZED, _NO_SEAT)
            yield act
    except Refusal as refusal:
        if refusal.code == Code.UNAUTHORIZED:
            raise Refusal(Code.UNAUTHORIZED, _NO_SEAT) from None
        raise


async def seat_in(connection: Connection, room: str) -> Act | None:
    try:
        async with seated_in(connection, room) as act:
            return act
    except Refusal as refusal:
        if refusal.code == Code.UNAUTHORIZED:
            return None
        raise


async def seats_of(connection: Connection) -> list[Act]:
    """Their transactions have ended, so they serve only for the room, the roster and the caller."""
    return [seat for room in rooms_of(connection) if (seat := await seat_in(connection, room))]


def newcomer(request: AnyRequest) -> Bearer:
    return replace(bearer_with(request, ""), in_browser=True)


def redirect(path: str) -> Redirect:
    return Redirect(path, status_code=303, headers=HEADERS)


def go_to(room: str) -> Redirect:
    return redirect(f"/room/{room}")


async def sign_in(request: AnyRequest, link_secret: str) -> Response[str]:
    room, secret = await hub_of(request).rooms.sign_in(bearer_with(request, link_secret))
    response = go_to(room)
    response.set_cookie(cookie(request, _COOKIE + room, secret, "/room"))
    return response


def show_seat_to_links(request: AnyRequest, room: str, response: Response[str]) -> None:
    """Lets a sign-in link ask before it replaces this seat. Done at each page load, to cover older seats."""
    response.set_cookie(cookie(request, _LINK_COOKIE + room, bearer_in(request, room).secret, "/link"))


def cookie(request: AnyRequest, name: str, secret: str, path: str) -> Cookie:
    return Cookie(
        key=name,
        value=secret,
        path=path,
        max_age=int(BROWSER_LIFETIME.total_seconds()),
        httponly=True,
        samesite="lax",
        secure=is_secure(request),
    )
