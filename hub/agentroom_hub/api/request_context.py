"""What every route reads from a request: who is calling, from where, and whether they are still there."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from ipaddress import ip_address
from typing import Any, TypeVar
from urllib.parse import urlsplit

from litestar import Request
from litestar.connection import ASGIConnection

from agentroom_hub.api.hub import Hub
from agentroom_hub.api.user_agents import device_name
from agentroom_hub.protocol import PROTOCOL, PROTOCOL_HEADER, VERSION
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.room.dispatch import Bearer
from agentroom_hub.room.members.seats import install_line

T = TypeVar("T")

Connection = ASGIConnection[Any, Any, Any, Any]
AnyRequest = Request[Any, Any, Any]

# Addresses, and names that no public DNS server answers for.
_LOCAL_NAME = re.compile(r"([\d.]+|\[[\da-f:.]+\]|[\w-]+|.+\.(localhost|local))(:\d+)?")


def hub_of(connection: Connection) -> Hub:
    hub: Hub = connection.app.state.hub
    return hub


def is_secure(connection: Connection) -> bool:
    # Forging this header changes only the forger's own links and cookies.
    scheme = connection.headers.get("x-forwarded-proto", connection.scope["scheme"])
    return scheme.partition(",")[0].strip().lower() in ("https", "wss")


def address_of(connection: Connection) -> str:
    scheme = "https" if is_secure(connection) else "http"
    return (
        hub_of(connection).settings.public_url or f"{scheme}://{connection.headers.get('host', 'localhost')}"
    )


def peer_of(connection: Connection) -> str:
    return connection.client.host if connection.client else ""


def bearer_token_of(connection: Connection) -> str:
    scheme, _, secret = connection.headers.get("authorization", "").strip().partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else ""


def bearer_of(connection: Connection) -> Bearer:
    return bearer_with(connection, bearer_token_of(connection))


def bearer_with(connection: Connection, secret: str) -> Bearer:
    return Bearer(secret, address_of(connection), device_name(connection.headers.get("user-agent", "")))


def check_origin(connection: Connection) -> None:
    """A browser names the page that is calling. Other clients name none."""
    origin = connection.headers.get("origin")
    if origin is None:
        return
    ours = connection.headers.get("host", "").lower(), urlsplit(address_of(connection)).netloc.lower()
    if origin.lower().partition("://")[2] not in filter(None, ours):
        raise Refusal(Code.FORBIDDEN, "This came from a page on another site.")
    if _may_be_rebound(connection, origin.lower()):
        raise Refusal(
            Code.FORBIDDEN,
            "This hub has no admin key, and was reached over plain HTTP under a name that is not its own. "
            "Open it as localhost or over HTTPS, or set PUBLIC_URL or HUB_ADMIN_KEY.",
        )


def _may_be_rebound(connection: Connection, origin: str) -> bool:
    """Any site can point its own name at 127.0.0.1, and its page then passes for one of ours.

    That page can forge a tunnel's headers, but not an https origin, since the hub itself speaks no TLS.
    """
    settings, (scheme, _, place) = hub_of(connection).settings, origin.partition("://")
    if settings.admin_key or scheme == "https" or origin == settings.public_url:
        return False
    server = connection.scope["server"]
    return server is not None and ip_address(server[0]).is_loopback and not _LOCAL_NAME.fullmatch(place)


async def check_protocol(request: AnyRequest) -> None:
    """A client that names no protocol, or an older one, is served."""
    theirs = request.headers.get(PROTOCOL_HEADER, "").strip()[:9]
    if theirs.isdecimal() and int(theirs) > PROTOCOL:
        source = hub_of(request).settings.client_source
        cure = f", or run `{install_line(source)}` for a client that matches it" if source else ""
        raise Refusal(
            Code.HUB_TOO_OLD,
            f"This client is too new for the hub, which runs {VERSION}. Have the hub upgraded{cure}.",
        )


async def while_connected(
    receive: Callable[[], Awaitable[Mapping[str, Any]]], call: Coroutine[Any, Any, T]
) -> T:
    """Drops a call whose caller hangs up. A wait that went on would mark messages as seen by nobody."""

    async def hang_up() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass

    calling, watching = asyncio.create_task(call), asyncio.create_task(hang_up())
    try:
        await asyncio.wait([calling, watching], return_when=asyncio.FIRST_COMPLETED)
        if not calling.done():
            raise Refusal(Code.UNAVAILABLE, "The caller has hung up.")
        return calling.result()
    finally:
        calling.cancel()
        watching.cancel()
