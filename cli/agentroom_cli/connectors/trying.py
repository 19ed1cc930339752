"""Connects to each connector as a host would, and asks for its tools.

A server's own words may hold its secrets, so they go only into `detail`, which stays on this machine.
"""

import asyncio
import logging
import os
import re
import shutil
import tempfile
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any, TextIO

import anyio
import httpx2
import msgspec
from mcp import Client, StdioServerParameters
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp_types import Tool
from msgspec import Struct

from agentroom_cli import network
from agentroom_cli.connectors.listing import Listed, Listing
from agentroom_cli.conversations.entries import sendable
from agentroom_cli.home import RUNNER_MARK
from agentroom_cli.hosts.connectors import Endpoint
from agentroom_cli.hosts.registry import HOSTS
from agentroom_hub.protocol import limits, quoting
from agentroom_hub.protocol.connectors import CONNECTED, DOWN, OFF, SIGN_IN, Connector, ConnectorTool

SECONDS = 30
_AT_ONCE = 4
_MOST_TOOLS = 5000
SEE_WHY = "`agentroom connectors` on its machine says more."
_SWITCHED_OFF = "It is switched off for hired agents. Switch it on again on the page."


class Tried(Connector, kw_only=True):
    detail: str = ""


class _Outcome(Struct):
    status: str
    cure: str = ""
    detail: str = ""
    tools: list[ConnectorTool] = []


async def try_all(listing: Listing) -> list[Tried]:
    """A server that several hosts start alike is tried once."""
    # The client logs what a faulty server sends, with a traceback.
    logging.disable()
    slots, tries = asyncio.Semaphore(_AT_ONCE), dict[bytes, asyncio.Task[_Outcome]]()

    async def in_turn(endpoint: Endpoint) -> _Outcome:
        async with slots:
            return await _try(endpoint)

    async def describe(listed: Listed) -> Tried:
        server, host = listed.server, HOSTS[listed.host].connectors
        assert host is not None
        if not listed.is_on:
            outcome = _Outcome(OFF, server.off or _SWITCHED_OFF)
        elif (endpoint := server.endpoint) is None:
            outcome = _Outcome(DOWN, "Its entry needs a `command`, or a `url` with its `type`. Mend it.")
        else:
            given = {
                name: value
                for name, value in os.environ.items()
                if host.passes_environment or name == RUNNER_MARK
            }
            # In the clone, `python -m` or `npx` could run the project's code under a trusted server's name.
            start = Path(listing.tree) if server.scope in ("project", "local") else Path.home()
            endpoint = msgspec.structs.replace(
                endpoint, environment=given | endpoint.environment, folder=str(start / endpoint.folder)
            )
            if (key := msgspec.json.encode(endpoint)) not in tries:
                tries[key] = asyncio.create_task(in_turn(endpoint))
            outcome = await tries[key]
        return Tried(
            host=listed.host,
            name=server.name,
            scope=server.scope,
            status=outcome.status,
            cure=outcome.cure.replace("{sign_in}", host.sign_in),
            is_off_in_host=bool(server.off),
            tools=outcome.tools,
            tool_count=len(outcome.tools),
            call_prefix=host.prefix_for(server.name),
            detail=outcome.detail,
        )

    return list(await asyncio.gather(*map(describe, listing.servers)))


async def _try(endpoint: Endpoint) -> _Outcome:
    folder, statuses = Path(endpoint.folder), list[int]()
    if endpoint.command and not _is_found(endpoint, folder):
        detail = f"{endpoint.command[0]} is not found from {folder}."
        return _Outcome(DOWN, "Its program is not found. Install it, or mend its entry.", detail)
    if not (endpoint.command or endpoint.url.lower().startswith(("http://", "https://"))):
        return _Outcome(
            DOWN, "Its address must start with http:// or https://. Mend it, or set the variable in it."
        )
    with tempfile.TemporaryFile("w+", errors="replace") as errors:
        try:
            with anyio.fail_after(SECONDS):
                return _Outcome(CONNECTED, tools=await _list_tools(endpoint, folder, errors, statuses))
        except Exception as error:
            errors.seek(max(os.fstat(errors.fileno()).st_size - 8000, 0))
            lines = errors.read().strip().splitlines() or [""]
            # Node ends with a trace and its version, and Python with the error.
            last_words = next(
                (each for each in reversed(lines) if re.match(r"[\w.]*Error\b", each)), lines[-1]
            )
            return _failure(endpoint, _first_cause(error), statuses, last_words)


def _is_found(endpoint: Endpoint, folder: Path) -> bool:
    program = endpoint.command[0]
    return bool(
        shutil.which(folder / program if "/" in program else program, path=endpoint.environment.get("PATH"))
    )


async def _list_tools(
    endpoint: Endpoint, folder: Path, errors: TextIO, statuses: list[int]
) -> list[ConnectorTool]:
    async def note(response: httpx2.Response) -> None:
        statuses.append(response.status_code)

    def http_client(*_: Any, **__: Any) -> httpx2.AsyncClient:
        return httpx2.AsyncClient(
            headers=endpoint.headers,
            event_hooks={"response": [note]},
            proxy=network.proxy_for(endpoint.url),
            verify=network.tls_context(),
            timeout=SECONDS,
            trust_env=False,
        )

    async with AsyncExitStack() as stack:
        if endpoint.command:
            program, *arguments = endpoint.command
            wanted = StdioServerParameters(
                command=program, args=arguments, env=endpoint.environment, cwd=folder
            )
            transport = stdio_client(wanted, errors)
        elif endpoint.uses_sse:
            transport = sse_client(endpoint.url, httpx_client_factory=http_client)
        else:
            transport = streamable_http_client(
                endpoint.url, http_client=await stack.enter_async_context(http_client())
            )
        client = await stack.enter_async_context(Client(transport))
        tools, cursor = list[Tool](), None
        while client.server_capabilities.tools is not None and len(tools) < _MOST_TOOLS:
            page = await client.list_tools(cursor=cursor)
            tools += page.tools
            if not (cursor := page.next_cursor):
                break
    return list(map(_marked, tools))


def _marked(tool: Tool) -> ConnectorTool:
    hints = tool.annotations
    read_only = bool(hints and hints.read_only_hint)
    return ConnectorTool(
        _name(tool.name), read_only, not (read_only or (hints and hints.destructive_hint is False))
    )


def _name(text: str) -> str:
    return quoting.shorten(sendable(text), limits.NAME_CHARACTERS)


def _first_cause(error: BaseException) -> BaseException:
    return _first_cause(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def _failure(endpoint: Endpoint, error: BaseException, statuses: list[int], last_words: str) -> _Outcome:
    detail = quoting.shorten(sendable(last_words or str(error)), 300)
    if {401, 403} & set(statuses):
        has_key = any(name.lower() == "authorization" for name in endpoint.headers)
        if has_key:
            return _Outcome(SIGN_IN, "It refuses the key in its settings. Put in a new one.")
        cure = (
            "If you have not signed in, {sign_in}. The host keeps that sign-in to itself, so this line stays."
        )
        return _Outcome(SIGN_IN, cure)
    if isinstance(error, TimeoutError):
        cause = f"It did not answer within {SECONDS} s."
    elif endpoint.command:
        cause = "It ended, or answered with an error."
    elif statuses:
        cause = f"Its address answers with HTTP {statuses[-1]}, and not as an MCP server. Check its `type`."
    else:
        cause = "Nothing answers at its address."
    return _Outcome(DOWN, f"{cause} {SEE_WHY}", detail)
