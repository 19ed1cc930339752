import asyncio
import json

import pytest
from mcp import Client, StdioServerParameters

pytestmark = pytest.mark.processes


def exchange(teammate, *lines):
    done = teammate.machine.agentroom("mcp", cwd=teammate.clone, input="".join(f"{line}\n" for line in lines))
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_the_official_client_lists_and_calls_tools(teammate):
    async def use():
        server = StdioServerParameters(
            command="agentroom", args=["mcp"], env=teammate.machine.env, cwd=teammate.clone
        )
        async with Client(server) as client:
            return (
                await client.list_tools(),
                await client.call_tool("briefing"),
                await client.call_tool("ack", {"ids": "1"}),
            )

    listed, briefing, refused = asyncio.run(use())
    assert "claim_task" in [tool.name for tool in listed.tools]
    assert briefing.content[0].text.startswith('# Room "shop"')
    assert refused.is_error
    assert "$.ids" in refused.content[0].text


def test_bad_lines_are_named_and_the_server_carries_on(teammate):
    broken, mistyped, unknown, ping = exchange(
        teammate,
        '{"id": 1, "method"',
        '{"id": 2, "method": "tools/call", "params": {"name": 7}}',
        "",
        '{"method": "notifications/initialized"}',
        '{"id": 3, "method": "server/discover"}',
        '{"id": 4, "method": "ping"}',
    )
    assert (broken["id"], broken["error"]["code"]) == (None, -32700)
    assert (mistyped["id"], "$.params.name" in mistyped["error"]["message"]) == (2, True)
    assert (unknown["id"], unknown["error"]["code"]) == (3, -32601)
    assert ping == {"jsonrpc": "2.0", "id": 4, "result": {}}


def test_a_cancelled_call_is_not_answered(teammate):
    wait = {"name": "wait_for_messages", "arguments": {"seconds": 1}}
    answers = exchange(
        teammate,
        json.dumps({"id": 1, "method": "tools/call", "params": wait}),
        '{"method": "notifications/cancelled", "params": {"requestId": 1}}',
        '{"id": 2, "method": "ping"}',
    )
    assert [answer["id"] for answer in answers] == [2]
