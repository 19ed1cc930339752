"""The stdio MCP server. Every call but `consult` goes to the link, which is started again if need be.

It speaks the little of MCP that it needs itself. The mcp package takes well over a second to import, and
Codex sends its first request without the tools of a server that is that slow.
"""

import asyncio
import os
import sys
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Raw, Struct, field

from agentroom_cli import network
from agentroom_cli.consult import tool as consult
from agentroom_cli.errors import CommandError
from agentroom_cli.hosts.registry import HOSTS
from agentroom_cli.identity.membership import Membership
from agentroom_cli.link.ipc.calls import Address, CheckIn, RoomUse, ToolResult, UseTool
from agentroom_cli.link.ipc.client import ask_link_async
from agentroom_cli.link.saved_state import SavedState
from agentroom_hub.protocol import VERSION, prompts, tools
from agentroom_hub.protocol.changes import BaseBranch
from agentroom_hub.protocol.errors import Refusal
from agentroom_hub.protocol.records import Agent

# The versions that open with `initialize`. A newer client falls back to it when `server/discover` is unknown.
_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
_PARSE_ERROR, _INVALID_REQUEST, _NO_SUCH_METHOD, _INVALID_PARAMS = -32700, -32600, -32601, -32602
_CHECK_SECONDS = 2

Id = int | str | None
Answer = dict[str, object]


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
    params: Raw = Raw(b"null")


class _Envelope(Struct):
    id: Id = None


class _Roster(Struct):
    agents: list[Agent] = []
    bases: list[BaseBranch] = []


class _Saved(Struct):
    snapshot: _Roster = field(default_factory=_Roster)


def serve(membership: Membership, address: Address, role: str) -> None:
    if not HOSTS[membership.config.host].passes_environment:
        os.environ[network.STRIPPED] = "1"
    asyncio.run(_Server(membership, address, role).run())


class _Server:
    def __init__(self, membership: Membership, address: Address, role: str) -> None:
        self._address = address
        self._membership = membership
        self._consults = consult.Consults(membership, address)
        self._calls: dict[Id, asyncio.Task[Answer]] = {}
        # From what the link last saved, so that listing the tools waits for nothing.
        saved = SavedState(membership).load(_Saved).snapshot
        self._use = RoomUse.of(membership.config.name, saved.agents, saved.bases)
        # A new hire's link has saved nothing yet, and a host may never list the tools again.
        self._use.role = role
        self._has_listed = False

    async def run(self) -> None:
        keeping = asyncio.create_task(self._keep_link_alive())
        answering: set[asyncio.Task[None]] = set()
        while line := await asyncio.to_thread(sys.stdin.buffer.readline):
            if line.strip():
                answering.add(task := asyncio.create_task(self._answer_line(line)))
                task.add_done_callback(answering.discard)
        keeping.cancel()
        # A script may close its end straight after its last call. A wait that went on would take a message.
        if answering:
            await asyncio.wait(answering, timeout=_CHECK_SECONDS)

    async def _answer_line(self, line: bytes) -> None:
        answer: Answer | list[Answer] | None
        try:
            if line.lstrip().startswith(b"[") and (batch := msgspec.json.decode(line, type=list[Raw])):
                answer = list(filter(None, await asyncio.gather(*map(self._answer, batch))))
            else:
                answer = await self._answer(msgspec.json.decode(line, type=Raw))
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            answer = _error(None, _PARSE_ERROR, f"The line is not valid JSON: {error}.")
        if answer:
            _write(answer)

    async def _answer(self, data: Raw) -> Answer | None:
        try:
            message = msgspec.json.decode(data, type=_Message)
        except msgspec.ValidationError as error:
            return _error(_id_of(data), _INVALID_REQUEST, f"Bad request: {error}.")
        try:
            return await self._dispatch(
                message, msgspec.json.decode(message.params, type=_Params | None) or _Params()
            )
        except msgspec.ValidationError as error:
            problem = f"Bad request: {str(error).replace('`$', '`$.params')}."
        except Refusal as refusal:
            problem = refusal.message
        return None if message.id is None else _error(message.id, _INVALID_PARAMS, problem)

    async def _dispatch(self, message: _Message, params: _Params) -> Answer | None:
        id = message.id
        match message.method:
            case "notifications/cancelled" if params.request_id in self._calls:
                self._calls[params.request_id].cancel()
            case method if id is None or not method:
                pass
            case "initialize":
                wanted = params.protocol_version
                return _result(
                    id,
                    {
                        "protocolVersion": wanted if wanted in _VERSIONS else _VERSIONS[-1],
                        "capabilities": {"tools": {"listChanged": True}, "prompts": {}},
                        "serverInfo": {"name": "agentroom", "version": VERSION},
                        "instructions": tools.INSTRUCTIONS,
                    },
                )
            case "ping":
                return _result(id, {})
            case "tools/list":
                self._has_listed = True
                use = self._use
                listed = tools.list_tools(spans_projects=use.spans_projects, lands=use.lands, role=use.role)
                return _result(id, {"tools": [*listed, consult.LISTING]})
            case "prompts/list":
                return _result(id, {"prompts": prompts.list_prompts()})
            case "prompts/get":
                return _result(id, prompts.get_prompt(params.name))
            case "tools/call":
                if params.name != consult.NAME:
                    tools.tool_named(params.name)
                call = self._calls[id] = asyncio.create_task(self._call_tool(id, params))
                call.add_done_callback(lambda _: self._calls.pop(id, None))
                await asyncio.wait([call])
                return None if call.cancelled() else call.result()
            case method:
                return _error(id, _NO_SUCH_METHOD, f"There is no method {method[:64]!r}.")
        return None

    async def _call_tool(self, id: Id, params: _Params) -> Answer:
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
        return _result(id, {"content": content, "isError": result.failed})

    async def _keep_link_alive(self) -> None:
        """An idle agent runs no hook that would replace a dead or hung link, and only a link can wake it."""
        while True:
            await asyncio.sleep(_CHECK_SECONDS)
            with suppress(CommandError):
                use = await ask_link_async(self._membership, CheckIn(), RoomUse, self._address)
                if use != self._use and self._has_listed:
                    _write({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"})
                self._use = use


def _id_of(data: Raw) -> Id:
    with suppress(msgspec.ValidationError):
        return msgspec.json.decode(data, type=_Envelope).id
    return None


def _result(id: Id, result: object) -> Answer:
    return {"jsonrpc": "2.0", "id": id, "result": result}


def _write(message: object) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(message) + b"\n")
    sys.stdout.buffer.flush()


def _error(id: Id, code: int, message: str) -> Answer:
    return {"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}}
