import json

import pytest
from websockets.exceptions import ConnectionClosed

from tests.hub.raw_calls import as_tool, over_http
from tests.support.room import Room, http, refused

BAD = {
    "broken JSON": ("send_message", '{"text": ', 400, "JSON"),
    "not an object": ("send_message", "[1]", 400, "object|dictionary|Invalid request"),
    "wrong type": ("send_message", '{"text": 5}', 400, "text"),
    "missing": ("send_message", "{}", 400, "text"),
    "blank": ("send_message", '{"text": " "}', 400, "empty"),
    "unknown argument": ("send_message", '{"text": "a", "urgnt": true}', 400, "urgnt"),
    "NUL": ("create_task", r'{"title": "a", "paths": ["a\u0000"]}', 400, "NUL"),
    "lone surrogate": ("send_message", r'{"text": "a\ud800 and more"}', 400, "surrogate|escape"),
    "deep nesting": ("send_message", "[" * 50_000 + "]" * 50_000, 400, "recursion"),
    "huge number": ("claim_task", '{"id": 99999999999999999999999}', 400, "id"),
    "unknown operation": ("send_mesage", "{}", 404, "send_message"),
    "unknown member": ("create_task", '{"title": "a", "assignee": "eve"}', 404, "ada"),
    "unknown id": ("get_proposal", '{"id": 7}', 404, "proposal 7"),
    "path that leaves": ("claim_paths", '{"paths": ["a", "b/../../c"]}', 400, "leaves the repository"),
    "absolute path": ("list_leases", '{"path": "/src"}', 400, "absolute"),
    "long message": ("send_message", json.dumps({"text": "é" * 16385}), 413, "32 KiB"),
    "long pattern": ("claim_paths", json.dumps({"paths": ["a" * 1025]}), 413, "1,024"),
    "many patterns": ("claim_paths", json.dumps({"paths": [str(n) for n in range(501)]}), 413, "500"),
    "many alternatives": ("claim_paths", json.dumps({"paths": ["{a,b}" * 7]}), 413, "64"),
    "long wait": ("wait_for_messages", '{"seconds": 26}', 400, "25"),
}


@pytest.fixture(scope="module")
def member(hub):
    return Room(hub).sam.bring("ada")


@pytest.fixture
def ada(member):
    """One agent for all these tests, none of which may change its room."""
    before = member.head()["seq"]
    yield member
    assert member.head()["seq"] == before


def says(text, causes):
    return any(cause in text for cause in causes.split("|"))


@pytest.mark.parametrize(("operation", "arguments", "status", "cause"), BAD.values(), ids=BAD)
class TestBadInputIsRefusedWithItsCause:
    def test_over_http(self, ada, operation, arguments, status, cause):
        response = over_http(ada, operation, arguments)
        assert response.status_code == status
        assert says(response.json()["error"]["message"], cause), response.text

    def test_over_a_socket_that_stays_open(self, ada, operation, arguments, status, cause):
        with ada.socket() as socket:
            socket.connection.send(
                f'{{"kind": "call", "ref": 1, "operation": "{operation}", "arguments": {arguments}}}'
            )
            message = socket.next("error")["error"]["message"]
            assert says(message, cause), message
            assert socket.call("head")["kind"] == "result"

    def test_over_mcp(self, ada, operation, arguments, status, cause):
        response = as_tool(ada, operation, arguments)
        assert response.status_code < 500
        assert "error" in response.json() or response.json()["result"]["isError"]
        assert says(response.text, cause), response.text


def test_a_body_or_frame_over_a_mebibyte_is_refused(ada):
    arguments = json.dumps({"text": "a" * 2**20})
    assert "1,024 KiB" in over_http(ada, "send_message", arguments).json()["error"]["message"]
    assert as_tool(ada, "send_message", arguments).status_code == 413
    with ada.socket() as socket, pytest.raises(ConnectionClosed):
        socket.call("send_message", text="a" * 2**20)


def test_bytes_that_are_not_text_are_refused_and_a_byte_order_mark_is_not(ada):
    assert over_http(ada, "list_leases", b'{"path": "\xff"}').status_code == 400
    assert over_http(ada, "list_leases", b"\xef\xbb\xbf{}\r\n").status_code == 200
    with ada.socket() as socket:
        socket.connection.send(b"\xff")
        assert socket.next("error")["error"]["code"] == "invalid"


@pytest.mark.parametrize(
    ("route", "body", "status", "cause"),
    [
        ("rooms", {"name": "a", "you": "a" * 65}, 413, "64"),
        ("rooms", {"name": "a", "you": "Sam (person):"}, 400, "A name starts"),
        ("rooms", {"name": "a\0", "you": "Sam"}, 400, "NUL"),
        ("join", {"code": "a"}, 400, "`you` or `seat`"),
        ("join", {"code": "--", "you": "Kim"}, 401, "join code"),
        ("join", {"pair": "a", "name": "ada", "agent": "vim"}, 400, "agent"),
    ],
)
def test_bad_input_at_the_open_routes_is_refused_with_its_cause(hub, route, body, status, cause):
    response = http.post(f"{hub.url}/api/{route}", json=body)
    assert response.status_code == status
    assert cause in response.json()["error"]["message"]


def test_an_unknown_route_or_method_is_refused_in_the_usual_shape(hub):
    assert http.post(f"{hub.url}/api/a/b").json()["error"]["code"] == "not_found"
    assert http.get(f"{hub.url}/api/briefing").json()["error"]["code"] == "invalid"


def test_a_misnamed_argument_is_answered_with_the_right_names(ada):
    with refused("invalid", "unknown field `task_id`. It takes id"):
        ada.claim_task(task_id=1)
