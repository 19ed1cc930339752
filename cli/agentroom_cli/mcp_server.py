"""The stdio MCP server. Every call but `consult` goes to the link, which is started again if need be.

It speaks the little of MCP that it needs itself. The mcp package takes well over a second to import, and
Codex sends its first request without the tools of a server that is that slow.
"""

import asyncio
import sys
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Raw, Struct, field

from agentroom_cli.consult import tool as consult
from agentroom_cli.errors import CommandError
from agentroom_cli.hosts.registry import HOSTS
from agentroom_cli.identity.membership import Membership
from agentroom_cli.link.ipc.calls import Address, GetStatus, LinkStatus, ToolResult, UseTool
from agentroom_cli.link.ipc.client import ask_link_async
from agentroom_hub.protocol import VERSION, prompts, tools
from agentroom_hub.protocol.errors import Refusal

# The versions that open with `initialize`. A newer client falls back to it when `server/discover` is unknown.
_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
_PARSE_ERROR, _INVALID_REQUEST, _NO_SUCH_METHOD, _INVALID_PARAMS = -32700, -32600, -32601, -32602
_CHECK_SECONDS = 2

Id = int | str | None


class _Params(Struct, rename="camel"):
    protocol_version: str = ""
    request_id: Id = None
    name: str = ""
    arguments: Raw = Raw(b"{}")
    meta: dict[str, Any] | None = field(default=None, name="_meta")


class _Message(Struct):
    method: str = ""
    # A notification has none, and gets no answer.
    id: Id = None
    params: _Params | None = None


class _Envelope(Struct):
    id: Id = None


def serve(membership: Membership, address: Address) -> None:
    asyncio.run(_Server(membership, address).run())


class _Server:
    def __init__(self, membership: Membership, address: Address) -> None:
        self._address = address
        self._membership = membership
        self._consults = consult.Consults(membership, address)
        self._calls: dict[Id, asyncio.Task[None]] = {}

    async def run(self) -> None:
        keeping = asyncio.create_task(self._keep_link_alive())
        while line := await asyncio.to_thread(sys.stdin.buffer.readline):
            try:
                self._receive(msgspec.json.decode(line.strip() or b"{}", type=_Message))
            except msgspec.ValidationError as error:
                _fail(_id_of(line), _INVALID_REQUEST, f"Bad request: {error}.")
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
                _fail(None, _PARSE_ERROR, f"The line is not valid JSON: {error}.")
        keeping.cancel()
        # A script may close its end straight after its last call. A wait that went on would take a message.
        if self._calls:
            await asyncio.wait(self._calls.values(), timeout=_CHECK_SECONDS)

    def _receive(self, message: _Message) -> None:
        id, params = message.id, message.params or _Params()
        match message.method:
            case "notifications/cancelled" if params.request_id in self._calls:
                self._calls[params.request_id].cancel()
            case method if id is None or not method:
                pass
            case "initialize":
                wanted = params.protocol_version
                _send(
                    id,
                    result={
                        "protocolVersion": wanted if wanted in _VERSIONS else _VERSIONS[-1],
                        "capabilities": {"tools": {}, "prompts": {}},
                        "serverInfo": {"name": "agentroom", "version": VERSION},
                        "instructions": tools.INSTRUCTIONS,
                    },
                )
            case "ping":
                _send(id, result={})
            case "tools/list":
                _send(id, result={"tools": [*tools.list_tools(), consult.LISTING]})
            case "prompts/list":
                _send(id, result={"prompts": prompts.list_prompts()})
            case "prompts/get":
                try:
                    _send(id, result=prompts.get_prompt(params.name))
                except Refusal as refusal:
                    _fail(id, _INVALID_PARAMS, refusal.message)
            case "tools/call":
                call = self._calls[id] = asyncio.create_task(self._call_tool(id, params))
                call.add_done_callback(lambda _: self._calls.pop(id, None))
            case method:
                _fail(id, _NO_SUCH_METHOD, f"There is no method {method[:64]!r}.")

    async def _call_tool(self, id: Id, params: _Params) -> None:
        # The id that the call's hook was given, which tells the link which session is calling.
        call = str((params.meta or {}).get(HOSTS[self._membership.config.host].call_id_key) or "")
        arguments = Raw(b"{}") if bytes(params.arguments) == b"null" else params.arguments
        try:
            result = await (
                self._consults.call(bytes(arguments), call)
                if params.name == consult.NAME
                else ask_link_async(
                    self._membership, UseTool(params.name, arguments, call), ToolResult, self._address
                )
            )
        except CommandError as error:
            result = ToolResult([str(error)], failed=True)
        content = [{"type": "text", "text": text} for text in result.texts if text]
        _send(id, result={"content": content, "isError": result.failed})

    async def _keep_link_alive(self) -> None:
        """An idle agent runs no hook that would replace a dead or hung link, and only a link can wake it."""
        while True:
            await asyncio.sleep(_CHECK_SECONDS)
            with suppress(CommandError):
                await ask_link_async(self._membership, GetStatus(), LinkStatus, self._address)


def _id_of(line: bytes) -> Id:
    with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return msgspec.json.decode(line, type=_Envelope).id
    return None


def _fail(id: Id, code: int, message: str) -> None:
    _send(id, error={"code": code, "message": message})


def _send(id: Id, **outcome: object) -> None:
    sys.stdout.buffer.write(msgspec.json.encode({"jsonrpc": "2.0", "id": id, **outcome}) + b"\n")
    sys.stdout.buffer.flush()
