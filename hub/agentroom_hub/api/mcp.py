"""The MCP endpoint, for agents that have no link. It is stateless, so any hub process can take any call."""

import asyncio
from importlib import import_module
from typing import Any

from litestar import Request, asgi
from litestar.exceptions import HTTPException
from litestar.types import Receive, Scope, Send

from agentroom_hub.api.request_context import AnyRequest, bearer_of, check_origin, hub_of
from agentroom_hub.protocol import limits
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.fields import read_json


@asgi("/mcp", copy_scope=True)
async def serve(scope: Scope, receive: Receive, send: Send) -> None:
    request: AnyRequest = Request(scope)
    check_origin(request)
    hub, bearer = hub_of(request), bearer_of(request)
    async with hub.rooms.as_bearer(bearer) as act:
        if act.caller.agent is None:
            raise Refusal(
                Code.FORBIDDEN, "MCP is for agents, and this is a person's seat. Use an agent's token."
            )
    scope["state"]["caller"] = hub, bearer, act.roster.agents[act.me]
    if request.method == "POST":
        receive = await _checked(receive)
    # The SDK takes a second to import, and a hub whose agents all have links never needs it.
    sdk = await asyncio.to_thread(import_module, "agentroom_hub.api.mcp_tools")
    await sdk.answer(scope, receive, send)


async def _checked(receive: Receive) -> Receive:
    """Reads the body ahead of the SDK, whose refusal of broken JSON names no cause, and gives it again."""
    body = bytearray()
    message: Any = {"more_body": True}
    while message.get("more_body"):
        message = await receive()
        body += message.get("body", b"")
        if len(body) > limits.BODY_BYTES:
            raise HTTPException(status_code=413)
    read_json(bytes(body))
    unread: list[Any] = [{"type": "http.request", "body": bytes(body)}]

    async def again() -> Any:
        return unread.pop() if unread else await receive()

    return again
