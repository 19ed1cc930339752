import asyncio
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest
from mcp import Client
from mcp.client.streamable_http import create_mcp_http_client, streamable_http_client

from agentroom_hub.protocol.errors import Code
from agentroom_hub.protocol.operations import OPERATIONS
from tests.hub.raw_calls import over_http, over_mcp
from tests.support.room import Member, Room, http, post, refused
from tests.support.waiting import until

DOCS = Path(__file__).parents[3] / "docs" / "reference"


def test_the_hub_says_what_it_is_and_describes_every_operation(hub):
    assert http.get(hub.url).json()["service"] == "agentroom hub"
    described = http.get(f"{hub.url}/openapi.json").json()["paths"]
    assert set(described) == {f"/api/{name}" for name in [*OPERATIONS, "rooms", "join"]}


def test_the_reference_in_the_docs_is_current():
    printed = subprocess.run(
        [sys.executable, DOCS / "operations.py"], capture_output=True, text=True, check=True
    )
    assert (DOCS / "operations.md").read_text() == printed.stdout, (
        "Run docs/reference/operations.py > docs/reference/operations.md"
    )
    assert [code for code in Code if f"`{code}`" not in (DOCS / "api.md").read_text()] == []


def test_a_socket_takes_calls_under_the_same_rules(ada, bob):
    with ada.socket() as socket:
        answer = socket.call("claim_paths", paths=["src/"])
        assert answer["result"]["seq"] == ada.head()["seq"]
        assert socket.call("request", text="Go")["error"]["code"] == "forbidden"
    with bob.socket() as socket:
        assert socket.call("claim_paths", paths=["src/a.py"])["error"]["code"] == "leased"


def test_the_mcp_client_lists_tools_calls_them_and_is_reminded_of_interrupts(room, ada, bob):
    bob.claim_paths(paths=["web/"])
    id = room.sam.request(text="Prices in cents")["id"]

    async def converse():
        async with (
            create_mcp_http_client(headers={"Authorization": f"Bearer {ada.secret}"}) as transport,
            Client(streamable_http_client(f"{ada.url}/mcp", http_client=transport)) as client,
        ):
            listed = {tool.name for tool in (await client.list_tools()).tools}
            calls = [("claim_paths", {"paths": ["web/a.js"]}), ("list_leases", {}), ("ack", {"ids": [id]})]
            return listed, [await client.call_tool(*call) for call in calls]

    listed, results = asyncio.run(converse())
    assert {"briefing", "review_proposal"} <= listed
    assert not {"request", "claim_edit"} & listed
    assert [result.is_error for result in results] == [True, False, False]
    assert "leased by bob" in results[0].content[0].text
    assert ["> Prices in cents" in result.content[-1].text for result in results] == [True, True, False]


def test_mcp_takes_only_an_agents_token(room):
    assert over_mcp(room.sam, "tools/list").status_code == 403
    assert over_mcp(Member(room.hub.url, "", "wrong"), "tools/list").status_code == 401


def test_a_write_sent_many_times_with_one_key_through_two_hubs_happens_once(hubs):
    sam = Room(hubs[0]).sam
    key = {"Idempotency-Key": "one"}
    with ThreadPoolExecutor(6) as pool:
        answers = pool.map(
            lambda hub: over_http(sam.via(hub), "create_task", '{"title": "a"}', **key), hubs * 3
        )
        (answer,) = {answer.text for answer in answers}
    with sam.socket() as socket:
        call = {"kind": "call", "ref": 1, "operation": "create_task", "arguments": {"title": "a"}}
        socket.connection.send(json.dumps(call | {"idempotency_key": "one"}))
        assert socket.next("result")["result"] == json.loads(answer)
    assert over_http(sam, "create_task", '{"title": "b"}', **key).status_code == 409
    assert over_http(sam.bring("ada"), "create_task", '{"title": "a"}', **key).json()["id"] == 2


@pytest.mark.parametrize("key", ["NULL", '{"a", b}', "\\' %s;"])
def test_any_printable_key_serves_people_browsers_and_agents(room, ada, key):
    def create(caller, key):
        return over_http(caller, "create_task", '{"title": "a"}', **{"Idempotency-Key": key.encode()}).json()

    assert [create(each, key)["id"] for each in (room.sam, room.sam.in_browser(), ada, ada)] == [1, 1, 2, 2]
    assert "ASCII" in create(ada, key + "é")["error"]["message"]


def test_handing_the_room_over_can_be_retried_by_the_former_owner(room, kim):
    call = partial(over_http, room.sam, "set_tier", '{"person": "Kim", "tier": "owner"}')
    assert [call(**{"Idempotency-Key": key}).status_code for key in "aab"] == [200, 200, 403]


def test_a_refusal_does_not_use_up_its_key(ada, bob):
    bob.claim_paths(paths=["a"])
    assert over_http(ada, "claim_paths", '{"paths": ["a"]}', **{"Idempotency-Key": "k"}).status_code == 409
    bob.release_paths()
    assert over_http(ada, "claim_paths", '{"paths": ["a"]}', **{"Idempotency-Key": "k"}).status_code == 200


def test_writes_are_limited_for_each_token_at_every_door_and_reads_are_not(start_hub):
    room = Room(start_hub(HUB_RATE_LIMIT=5))
    ada = room.sam.bring("ada")
    for _ in range(5):
        ada.create_task(title="Work")
    with refused("rate_limited", "5 writes a minute"):
        ada.create_task(title="Work")
    with ada.socket() as socket:
        assert socket.call("create_task", title="Work")["error"]["code"] == "rate_limited"
    room.sam.create_task(title="Work")
    assert len(ada.list_tasks()["tasks"]) == 6


def test_wrong_codes_are_throttled_whatever_address_is_forwarded_and_the_seated_go_on(start_hub):
    room = Room(start_hub())
    wrong = {"code": "AAAA-AAAA-AAAA", "you": "Kim"}
    statuses = [
        http.post(
            f"{room.hub.url}/api/join", json=wrong, headers={"X-Forwarded-For": f"192.0.2.{n}"}
        ).status_code
        for n in range(22)
    ]
    assert statuses == [401] * 20 + [429] * 2
    assert post(f"{room.hub.url}/api/join", code=room.code, seat=room.sam.secret, name="ada")["token"]


def test_an_admin_key_guards_new_rooms_and_links_use_the_public_address(start_hub):
    hub = start_hub(HUB_ADMIN_KEY="sesame", PUBLIC_URL="https://rooms.example/")
    with refused("unauthorized", "HUB_ADMIN_KEY"):
        Room(hub)
    founded = http.post(
        f"{hub.url}/api/rooms", json={"name": "a", "you": "Sam"}, headers={"X-Admin-Key": "sesame"}
    )
    assert founded.json()["link"].startswith("https://rooms.example/link/")


@pytest.mark.parametrize("path", ["/api/rooms", "/api/join", "/mcp"])
def test_a_page_on_another_site_is_refused(hub, path):
    assert http.post(hub.url + path, json={}, headers={"Origin": "https://other.example"}).status_code == 403


def test_two_workers_serve_one_room(start_hub, redis_url):
    hub = start_hub(WEB_CONCURRENCY=2, REDIS_URL=redis_url)
    until(lambda: hub.log.read_text().count("Listening to Redis") == 2, seconds=60)
    room = Room(hub)
    processes = set()

    def both_have_delivered():
        with room.sam.socket() as socket:
            processes.update(room.sql("SELECT process FROM signs_of_life"))
            id = room.sam.ask(text="There?")["id"]
            assert socket.next("message.sent")["id"] == id
        return len(processes) == 2

    until(both_have_delivered, seconds=60)
