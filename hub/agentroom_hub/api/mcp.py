"""The MCP endpoint, for agents that have no link. It is stateless, so any hub process can take any call."""

import asyncio
from importlib import import_module
from typing import Any

import msgspec
from litestar import Request, asgi
from litestar.exceptions import HTTPException
from litestar.response.base import ASGIResponse
from litestar.types import ASGIApp, Receive, Scope, Send

from agentroom_hub.api.request_context import AnyRequest, bearer_of, check_origin, hub_of
from agentroom_hub.protocol import limits
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.fields import read_json
from agentroom_hub.room.hiring import bases

_PARSE_ERROR, _INVALID_REQUEST = -32700, -32600
_MOST_IN_A_BATCH = 16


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
        base = await bases.find(act, act.project)
    scope["state"]["caller"] = hub, bearer, act.roster.agents[act.me]
    scope["state"]["spans_projects"] = act.roster.spans_projects
    scope["state"]["lands"] = base is not None and base.rules.configured
    # The SDK takes a second to import, and a hub whose agents all have links never needs it.
    sdk = await asyncio.to_thread(import_module, "agentroom_hub.api.mcp_tools")
    if request.method != "POST":
        await sdk.answer(scope, receive, send)
    elif response := await _answer_post(sdk.answer, scope, receive, send):
        await response(scope, receive, send)


async def _answer_post(sdk: ASGIApp, scope: Scope, receive: Receive, send: Send) -> ASGIResponse | None:
    """Answers what the SDK would not: it names no cause for broken JSON, and takes no batch."""
    body = await _read_body(receive)
    try:
        batch = read_json(body)
    except Refusal as refusal:
        return _json(400, _error(_PARSE_ERROR, refusal.message))
    if not isinstance(batch, list):
        await sdk(scope, _replaying(body, receive), send)
        return None
    if not 0 < len(batch) <= _MOST_IN_A_BATCH:
        return _json(400, _error(_INVALID_REQUEST, f"A batch holds 1 to {_MOST_IN_A_BATCH} messages."))
    answers = await asyncio.gather(*(_answer_part(sdk, scope, receive, each) for each in batch))
    given = [each for each in answers if each]
    return _json(200, given) if given else ASGIResponse(status_code=202)


async def _answer_part(sdk: ASGIApp, scope: Scope, receive: Receive, message: object) -> object:
    if not isinstance(message, dict):
        return _error(_INVALID_REQUEST, "Each message of a batch is an object.")
    body = bytearray()

    async def keep(sent: Any) -> None:
        body.extend(sent.get("body", b""))

    await sdk(scope.copy(), _replaying(msgspec.json.encode(message), receive), keep)
    is_notification = "id" not in message and isinstance(message.get("method"), str)
    return None if is_notification else msgspec.Raw(bytes(body))


async def _read_body(receive: Receive) -> bytes:
    body = bytearray()
    message: Any = {"more_body": True}
    while message.get("more_body"):
        message = await receive()
        body += message.get("body", b"")
        if len(body) > limits.BODY_BYTES:
            raise HTTPException(status_code=413)
    return bytes(body)


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread: list[Any] = [{"type": "http.request", "body": body}]

    async def again() -> Any:
        return unread.pop() if unread else await receive()

    return again


def _error(code: int, message: str) -> object:
    return {"jsonrpc": "2.0", "id": None, "error": {"code": code, "message": message}}


def _json(status: int, body: object) -> ASGIResponse:
    return ASGIResponse(body=msgspec.json.encode(body), status_code=status, media_type="application/json")
