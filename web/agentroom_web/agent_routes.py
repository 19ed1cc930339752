"""What an agent's view fetches from its machine: its conversation, uncommitted work and browser."""

from litestar import Response, get
from litestar.params import FromPath

from agentroom_hub.api.request_context import AnyRequest, hub_of
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.browsing import ReadBrowser
from agentroom_hub.protocol.conversations import ReadConversation
from agentroom_hub.protocol.hiring import OneAgent
from agentroom_hub.room.core import threads
from agentroom_web import browsers, forms
from agentroom_web.rendering import page

_PLACES = ("before", "since")


@get("/room/{room:str}/agents/{name:str}/entries")
async def entries(request: AnyRequest, room: FromPath[str], name: FromPath[str]) -> Response[str]:
    """With `since` it waits for news, so a page that asks again at once sees each word as it comes."""
    place = {key: request.query_params[key] for key in _PLACES if key in request.query_params}
    wanted = forms.arguments_from({"agent": name, **place}, ReadConversation)
    found = await hub_of(request).call(browsers.bearer_in(request, room), ops.READ_CONVERSATION, wanted)
    return await threads.run(room, page, "agent/entries.html", 200, it=found)


@get("/room/{room:str}/agents/{name:str}/diff")
async def diff(request: AnyRequest, room: FromPath[str], name: FromPath[str]) -> Response[str]:
    wanted = forms.arguments_from({"agent": name}, OneAgent)
    found = await hub_of(request).call(browsers.bearer_in(request, room), ops.READ_UNCOMMITTED, wanted)
    return await threads.run(room, page, "agent/uncommitted.html", 200, it=found)


@get("/room/{room:str}/agents/{name:str}/browser")
async def browser(request: AnyRequest, room: FromPath[str], name: FromPath[str]) -> Response[str]:
    wanted = forms.arguments_from(
        {"agent": name, "since": request.query_params.get("since", "")}, ReadBrowser
    )
    found = await hub_of(request).call(browsers.bearer_in(request, room), ops.READ_BROWSER, wanted)
    return await threads.run(room, page, "agent/browser.html", 200, it=found)


ROUTES = [entries, diff, browser]
