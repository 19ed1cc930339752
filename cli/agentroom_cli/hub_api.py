"""A hub's doors, for commands that make a call or two and exit.

It uses urllib because importing httpx takes longer than all the rest of such a command.
"""

import os
import re
import ssl
from contextlib import suppress
from http import HTTPStatus
from http.client import HTTPException, HTTPResponse
from typing import TYPE_CHECKING, cast
from urllib.error import HTTPError, URLError
from urllib.parse import urlsplit
from urllib.request import (
    BaseHandler,
    HTTPRedirectHandler,
    HTTPSHandler,
    OpenerDirector,
    ProxyHandler,
    Request,
    build_opener,
)

import msgspec

from agentroom_cli import network
from agentroom_cli.errors import CommandError
from agentroom_hub.protocol import PROTOCOL, PROTOCOL_HEADER
from agentroom_hub.protocol.decoding import decode
from agentroom_hub.protocol.errors import ErrorBody, Refusal
from agentroom_hub.protocol.fields import A, Arguments
from agentroom_hub.protocol.operations import Operation, R
from agentroom_hub.protocol.results import Waiting

if TYPE_CHECKING:
    from websockets.sync.client import ClientConnection

# A hub on a free hosting plan can take most of a minute to wake.
WAKING_SECONDS = 60
# The hub shows it to this person alone, in their list of devices.
_USER_AGENT = f"agentroom ({os.uname().nodename.encode('ascii', 'replace').decode()})"
_HUBS_OWN_PATH = re.compile(r"/(room|join|link|mcp|api|healthz)(/.*)?$")


class HubAway(CommandError):
    """No hub answered, so nothing is known of what it would have said."""


class MustWait(Exception):
    """The room has a waiting room."""

    def __init__(self, waiting: Waiting) -> None:
        self.waiting = waiting


def read_address(typed: str) -> str:
    """A hub's address however it was typed or pasted, the address of one of its pages included."""
    text = typed.strip().strip("\ufeff<>\"'")
    # A scheme with a slip in its "://" would otherwise pass for the name of a host.
    text = re.sub(r"^(https?)(:/*|/+)(?=[^/])", r"\1://", text, flags=re.IGNORECASE)
    try:
        parts = urlsplit(text if "://" in text else f"//{text}")
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port
    except ValueError:
        host = ""
    if not re.fullmatch(r"[\w.:-]+", host) or parts.scheme not in ("", "http", "https"):
        raise CommandError(f"{typed!r} is not a hub's address.", "Give one such as http://127.0.0.1:8787.")
    # A public name is taken to have a certificate. A bare number or a local name hardly can.
    public = "." in host and not host.endswith((".local", ".localhost")) and not host[-1].isdigit()
    scheme = parts.scheme or ("https" if port == 443 or (public and port != 80) else "http")
    place = f"[{host}]" if ":" in host else host
    if port not in (None, {"http": 80, "https": 443}[scheme]):
        place += f":{port}"
    return f"{scheme}://{place}{_HUBS_OWN_PATH.sub('', parts.path).rstrip('/')}"


def origin(url: str) -> str:
    return read_address(urlsplit(url)._replace(path="").geturl())


def call(
    hub: str, secret: str, operation: Operation[A, R], arguments: A, *, seconds: float = WAKING_SECONDS
) -> R:
    headers = {"Authorization": f"Bearer {secret}"}
    return post(hub, operation.name, arguments, operation.result, headers=headers, seconds=seconds)


def post(
    hub: str,
    route: str,
    arguments: Arguments,
    result: type[R],
    *,
    headers: dict[str, str] | None = None,
    seconds: float = WAKING_SECONDS,
) -> R:
    sent = {name: value.encode().decode("latin-1") for name, value in (headers or {}).items()}
    sent |= {"Content-Type": "application/json", "User-Agent": _USER_AGENT, PROTOCOL_HEADER: str(PROTOCOL)}
    sent["Idempotency-Key"] = os.urandom(16).hex()
    try:
        opener = build_opener(_NoRedirects, *_handlers(hub))
        request = Request(f"{hub}/api/{route}", msgspec.json.encode(arguments), sent)
        with _open(opener, request, seconds) as response:
            if response.status == 202:
                raise MustWait(msgspec.json.decode(response.read(), type=Waiting))
            return decode(response.read(), result)
    except HTTPError as error:
        with error:
            raise _failure(hub, error) from None
    except msgspec.DecodeError:
        raise HubAway(f"What answers at {hub} is not an agentroom hub.", "Check the address.") from None
    except (OSError, HTTPException) as error:
        reason = error.reason if isinstance(error, URLError) else error
        cure = "Check the address, and that the hub is running."
        if isinstance(reason, ssl.SSLCertVerificationError):
            cure = "If it uses a company's own CA, add that to the system's trust or to SSL_CERT_FILE."
        elif isinstance(reason, ssl.SSLError):
            cure = "What answers there does not speak HTTPS. Copy the address from the invitation."
        elif network.proxy_for(hub):
            cure = "Check the address, that the hub is running, and this machine's proxy settings."
        raise HubAway(f"The hub at {hub} does not answer ({reason}).", cure) from None
    except ValueError as error:
        raise CommandError(f"That cannot be sent to {hub} ({error}).", "Check what you typed.") from None


def is_hub(address: str, *, seconds: float = 5) -> bool:
    """For an address on this machine."""
    with (
        suppress(OSError, HTTPException),
        build_opener(_NoRedirects, *_handlers(address)).open(
            f"{address}/healthz", timeout=seconds
        ) as response,
    ):
        return bool(response.read(100) == b'{"status":"ok"}')
    return False


def _handlers(hub: str) -> list[BaseHandler]:
    scheme, proxy = urlsplit(hub).scheme, network.proxy_for(hub)
    if proxy and proxy.startswith("socks"):
        from agentroom_cli.socks import SocksHandler

        return [ProxyHandler({}), SocksHandler(proxy)]
    # Given no context, urllib reads every certificate of the system, even for a call that uses none.
    tls = network.tls_context() if scheme == "https" or proxy else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    return [ProxyHandler({scheme: proxy} if proxy else {}), HTTPSHandler(context=tls)]


def _open(opener: OpenerDirector, request: Request, seconds: float) -> HTTPResponse:
    """Asks once more if the line is cut, since the answer that was lost may be a new room's only key."""
    with suppress(ConnectionResetError):
        return cast(HTTPResponse, opener.open(request, timeout=seconds))
    return cast(HTTPResponse, opener.open(request, timeout=seconds))


def socket(hub: str, secret: str, query: str = "") -> "ClientConnection":
    from websockets.sync.client import connect

    url = f"ws{hub.removeprefix('http')}/ws{query}"
    connection: ClientConnection = connect(
        url,
        additional_headers={"Authorization": f"Bearer {secret}"},
        close_timeout=1,
        max_size=None,
        **network.socket_options(url),
    )
    return connection


def _failure(hub: str, error: HTTPError) -> Exception:
    if moved := error.headers.get("Location"):
        return HubAway(f"{hub} redirects to {moved}.", "If your hub has moved there, give that address.")
    try:
        refusal = msgspec.json.decode(error.read(), type=ErrorBody).error
    except (msgspec.DecodeError, ValueError, OSError, HTTPException):
        return HubAway(
            f"{hub} answered {error.code} {error.reason}, not as an agentroom hub does.",
            "Check the address, and that the hub is running.",
        )
    if refusal.message.rstrip(".") == HTTPStatus.NOT_FOUND.phrase:
        return HubAway(f"A hub answers there, but has nothing at {error.url}.", "Check the address's path.")
    return Refusal(refusal.code, refusal.message)


class _NoRedirects(HTTPRedirectHandler):
    """Following one would drop the body and hand the token to whoever is named."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None
