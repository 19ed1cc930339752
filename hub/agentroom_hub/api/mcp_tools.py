"""The room's operations as the MCP SDK serves them."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import msgspec
from litestar.types import Receive, Scope, Send
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from agentroom_hub.api.hub import Hub
from agentroom_hub.api.request_context import while_connected
from agentroom_hub.protocol import VERSION, prompts, telling, tools
from agentroom_hub.protocol.errors import Refusal
from agentroom_hub.room.dispatch import Bearer
from agentroom_hub.room.talk import inbox

Context = ServerRequestContext[Any, Any]


async def answer(scope: Scope, receive: Receive, send: Send) -> None:
    server = Server(
        "agentroom",
        version=VERSION,
        instructions=tools.INSTRUCTIONS,
        on_list_tools=_list_tools,
        on_call_tool=_call_tool,
        on_list_prompts=_list_prompts,
        on_get_prompt=_get_prompt,
    )
    # Plain JSON, because tunnels and some routers do not carry event streams.
    manager: Any = StreamableHTTPSessionManager(server, stateless=True, json_response=True)
    async with manager.run():
        await manager.asgi_app(scope, receive, send)


async def _list_tools(context: Context, _: object) -> types.ListToolsResult:
    assert context.request is not None
    state = context.request.scope["state"]
    listed = tools.list_tools(spans_projects=state["spans_projects"], lands=state["lands"], has_link=False)
    return types.ListToolsResult.model_validate({"tools": listed})


async def _list_prompts(_: Context, __: object) -> types.ListPromptsResult:
    return types.ListPromptsResult.model_validate({"prompts": prompts.list_prompts()})


async def _get_prompt(_: Context, params: types.GetPromptRequestParams) -> types.GetPromptResult:
    with _as_invalid_params():
        return types.GetPromptResult.model_validate(prompts.get_prompt(params.name))


@contextmanager
def _as_invalid_params() -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise MCPError(types.INVALID_PARAMS, refusal.message) from None


async def _call_tool(context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
    assert context.request is not None
    hub, bearer, me = context.request.scope["state"]["caller"]
    with _as_invalid_params():
        operation = tools.tool_named(params.name)
    result = None
    try:
        given = tools.one_page(await hub.read(bearer, operation, msgspec.json.encode(params.arguments or {})))
        calling = hub.call(bearer, operation, given)
        result = await (while_connected(context.request.receive, calling) if operation.waits else calling)
        texts = [tools.tell_result(given, result, me)]
    except Refusal as refusal:
        texts = [tools.tell_refusal(refusal)]
    if result is None or not tools.shows_interrupts(given, result):
        texts.append(await _reminder(hub, bearer))
    if me.paused and not any(telling.PAUSED in text for text in texts):
        texts.append(telling.PAUSED)
    content: list[types.ContentBlock] = [
        types.TextContent(text=telling.for_unwakeable(text)) for text in texts if text
    ]
    return types.CallToolResult(content=content, is_error=result is None)


async def _reminder(hub: Hub, bearer: Bearer) -> str:
    """These agents have no hooks, so interrupts and questions are appended to every tool result."""
    with suppress(Refusal):
        async with hub.rooms.as_bearer(bearer, lock=True) as act:
            return await inbox.remind(act, inbox.PROMPT)
    return ""
