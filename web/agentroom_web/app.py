"""Assembles the app: the API and the page, around one hub."""

import asyncio
import logging
import os
import signal
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pkgutil import resolve_name
from types import FrameType
from typing import Any

from litestar import Litestar, Response, route
from litestar.datastructures import CacheControlHeader, State
from litestar.exceptions import HTTPException, InternalServerException
from litestar.exceptions.responses import create_exception_response
from litestar.static_files import create_static_files_router
from litestar.types import Scope
from uvicorn.server import HANDLED_SIGNALS

from agentroom_hub.api import http, mcp, websocket
from agentroom_hub.api.hub import Hub
from agentroom_hub.api.refusals import as_refusal, refuse
from agentroom_hub.api.request_context import AnyRequest, check_protocol
from agentroom_hub.protocol import limits
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.settings import Settings
from agentroom_web import (
    agent_routes,
    browsers,
    feed_routes,
    landing_routes,
    lobby,
    office,
    palette,
    refusals,
    room_page,
    views,
)
from agentroom_web.broadcasts import Broadcasts
from agentroom_web.rendering import STATIC, page
from agentroom_web.versions import Stale

_MARKET_ROUTES = "agentroom_market.hub.routes:routes"


def create_app() -> Litestar:
    hub = Hub(Settings.read(os.environ))

    @asynccontextmanager
    async def running(_: Litestar) -> AsyncIterator[None]:
        _before_stopping(hub.wind_down)
        async with hub.running():
            yield

    for_good = CacheControlHeader(max_age=365 * 24 * 3600, immutable=True)
    static = create_static_files_router("/static", [STATIC], cache_control=for_good)
    return Litestar(
        route_handlers=[
            *lobby.ROUTES,
            *office.ROUTES,
            *room_page.ROUTES,
            *feed_routes.ROUTES,
            *agent_routes.ROUTES,
            *landing_routes.ROUTES,
            *views.ROUTES,
            *palette.ROUTES,
            static,
            *(resolve_name(_MARKET_ROUTES)(hub) if hub.settings.market else [no_market]),
            *http.ROUTES,
            websocket.follow,
            mcp.serve,
        ],
        before_request=check_protocol,
        lifespan=[running],
        state=State({"hub": hub, "broadcasts": Broadcasts(hub)}),
        exception_handlers={Exception: explain},
        after_exception=[log_fault],
        request_max_body_size=limits.BODY_BYTES,
        # Ours is derived from the table of operations.
        openapi_config=None,
        logging_config=None,
    )


@route(["/market", "/api/market/{name:str}"], http_method=["GET", "POST"], sync_to_thread=False)
def no_market() -> None:
    raise Refusal(
        Code.NOT_FOUND, "This hub has no marketplace. Its operator can turn one on with HUB_MARKET."
    )


def _before_stopping(callback: Callable[[], None]) -> None:
    """The server tells an app that it is stopping only after it has waited for every request."""
    loop, servers = asyncio.get_running_loop(), {each: signal.getsignal(each) for each in HANDLED_SIGNALS}

    def on_signal(number: int, frame: FrameType | None) -> None:
        loop.call_soon_threadsafe(callback)
        if callable(handler := servers[signal.Signals(number)]):
            handler(number, frame)

    for number in servers:
        signal.signal(number, on_signal)


def explain(request: AnyRequest, error: Exception) -> Response[Any]:
    """Renders an error: as a fragment for a form, as a page for a browser, and as JSON for a program."""
    refusal = error if isinstance(error, Refusal | HTTPException) else None
    fault = InternalServerException("The hub met a fault, and has logged it")
    status, reason = as_refusal(request, refusal or fault)
    plain = refusal if isinstance(refusal, Refusal) else Refusal(reason.code, reason.message)
    if "hx-request" in request.headers:
        field, sentence = refusals.explain(plain) if request.method == "POST" else (None, plain.reason)
        stale = plain if isinstance(plain, Stale) else None
        return page("answers/refused.html", status, message=sentence, field=field, stale=stale)
    if browsers.wants_a_page(request):
        return page("error.html", status, status=status, message=plain.reason)
    # A fault must not look like a refusal, which tells a client that nothing was changed.
    return refuse(request, refusal) if refusal else create_exception_response(request, error)


def log_fault(error: Exception, scope: Scope) -> None:
    # The path is left out, since that of a sign-in link is a secret.
    if not isinstance(error, Refusal | HTTPException):
        logging.getLogger(__name__).error("A request failed.", exc_info=error)
