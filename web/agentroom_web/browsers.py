"""Signing a browser in, with one cookie for each of its rooms."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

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
_NO_SEAT = (
    "This browser has no seat in that room. Open your sign-in link (`agentroom room` prints one), "
    "or join with a code."
)


def wants_a_page(request: AnyRequest) -> bool:
    return "text/html" in request.headers.get("accept", "")


def rooms_of(connection: Connection) -> list[str]:
    return [name.removeprefix(_COOKIE) for name in connection.cookies if name.startswith(_COOKIE)]


def bearer_in(connection: Connection, room: str) -> Bearer:
    if not (secret := connection.cookies.get(_COOKIE + room)):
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


def go_to(room: str) -> Redirect:
    return Redirect(f"/room/{room}", status_code=303, headers=HEADERS)


async def sign_in(request: AnyRequest, link: str, unused_seat: str | None = None) -> Response[str]:
    """Takes a sign-in link, or its secret alone."""
    bearer = bearer_with(request, link.rpartition("/")[2])
    room, secret = await hub_of(request).rooms.sign_in(bearer, unused_seat)
    response = go_to(room)
    response.set_cookie(cookie(request, _COOKIE + room, secret, "/room"))
    return response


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
