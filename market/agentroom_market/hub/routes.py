"""The marketplace's API and its page."""

from litestar import Response, get, post
from litestar.handlers import HTTPRouteHandler
from litestar.params import FromPath
from litestar.response import Redirect
from msgspec import Struct

from agentroom_hub.api.hub import Hub
from agentroom_hub.api.request_context import AnyRequest, address_of, bearer_token_of, check_origin, peer_of
from agentroom_hub.protocol.arguments import Nothing
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.fields import read_arguments
from agentroom_hub.room.core import threads
from agentroom_market.hub.service import SHARE, Market
from agentroom_market.protocol import calls, limits
from agentroom_web import browsers, rendering

_COOKIE = "market"
_SIGNED_OUT = "The hub does not know this sign-in to its marketplace. Run `agentroom login`."


def routes(hub: Hub) -> list[HTTPRouteHandler]:
    market, template = Market(hub), rendering.template_of(__package__, "market.html")

    @post("/api/market/begin_login", status_code=200)
    async def begin_login(request: AnyRequest) -> Struct:
        check_origin(request)
        return await market.begin_login(peer_of(request))

    @post("/api/market/finish_login", status_code=200)
    async def finish_login(request: AnyRequest) -> Struct:
        check_origin(request)
        return await market.finish_login(
            peer_of(request), read_arguments(await request.body(), calls.FinishLogin)
        )

    @post("/api/market/{name:str}", status_code=200, request_max_body_size=limits.BODY_BYTES)
    async def perform(request: AnyRequest, name: FromPath[str]) -> Struct:
        # Before the body is read, so that a stranger's costs nothing.
        if (me := await market.find(bearer_token_of(request), "terminal")) is None:
            raise Refusal(Code.UNAUTHORIZED, _SIGNED_OUT)
        if (call := calls.CALLS.get(name)) is None:
            raise Refusal(Code.NOT_FOUND, f"The marketplace has no call {name[:64]!r}.")
        market.count_sent(me, len(body := await request.body()))
        given = await threads.run(SHARE, read_arguments, body, call.arguments)
        return await market.perform(me, call, given, address_of(request))

    @get("/market")
    async def show(request: AnyRequest) -> Response[str]:
        me = await market.find(request.cookies.get(_COOKIE) or bearer_token_of(request), "page", "terminal")
        values: dict[str, object] = {"hub": address_of(request), "standing": None}
        if me:
            values["standing"] = await market.perform(me, calls.STANDING, Nothing(), "")
            values["listed"] = await market.perform(me, calls.LIST, Nothing(), "")
        return await threads.run(SHARE, rendering.page, template, 200, **values)

    @get("/market/link/{secret:str}")
    async def follow_link(request: AnyRequest, secret: FromPath[str]) -> Redirect:
        if await market.find(secret, "page") is None:
            raise Refusal(
                Code.UNAUTHORIZED, "That link has been replaced, or is too old. Run `agentroom market page`."
            )
        response = browsers.redirect("/market")
        response.set_cookie(browsers.cookie(request, _COOKIE, secret, "/market"))
        return response

    return [begin_login, finish_login, perform, show, follow_link]
