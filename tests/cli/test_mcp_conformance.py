"""The stdio server and /mcp answer faults and batches as JSON-RPC says."""

import json

import pytest

from tests.support.room import http


def message(method, id=None, **params):
    return {"jsonrpc": "2.0", "method": method, "params": params} | ({} if id is None else {"id": id})


BAD_NOTIFICATION = message("notifications/cancelled", requestId=[])
LINES = [
    '{"id": 1, "method"',
    *map(
        json.dumps,
        [
            BAD_NOTIFICATION,
            message("tools/call", 2, name="no_such_tool"),
            [],
            [message("notifications/initialized")],
            [message("ping", 3), BAD_NOTIFICATION, 7, message("tools/call", 4, name="list_tasks")],
        ],
    ),
]


def outline(answer):
    if isinstance(answer, list):
        return list(map(outline, answer))
    assert answer["jsonrpc"] == "2.0"
    return answer["id"], answer["error"]["code"] if "error" in answer else "result"


EXPECTED = [(None, -32700), (2, -32602), (None, -32600), [(3, "result"), (None, -32600), (4, "result")]]


@pytest.mark.processes
def test_over_stdio(teammate):
    done = teammate.machine.agentroom("mcp", cwd=teammate.clone, input="\n".join(LINES))
    assert [outline(json.loads(line)) for line in done.stdout.splitlines()] == EXPECTED


def test_over_http(ada):
    headers = {
        "Authorization": f"Bearer {ada.secret}",
        "Accept": "application/json, text/event-stream",
        "Content-Type": "application/json",
    }
    answers = [http.post(f"{ada.url}/mcp", content=line, headers=headers) for line in LINES]
    assert [answer.status_code for answer in answers] == [400, 202, 200, 400, 202, 200]
    assert [outline(answer.json()) for answer in answers if answer.content] == EXPECTED
