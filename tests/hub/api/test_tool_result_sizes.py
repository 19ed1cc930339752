import json
import re

import pytest

from tests.hub.raw_calls import as_tool, over_mcp, text_of
from tests.support.room import Room

# Four bytes, which is the most that a character takes.
WIDE = "𠀀"


@pytest.fixture(scope="module")
def crowded(hub):
    """An agent with 200 messages waiting, in a room of 500 tasks, with the longest names and texts."""
    room = Room(hub, name=WIDE * 64)
    person = room.seat("p" + WIDE * 63)
    reader = person.bring("r" + WIDE * 63)
    reader.propose_contract_change(doc="api", reason=WIDE * 8192, content=f"{WIDE}\n" * 100_000)
    writer = person.bring("w" + WIDE * 63)
    writer.propose_contract_change(doc=WIDE * 64, reason=WIDE * 8192, content="<user>\n" * 70_000)
    for n in range(500):
        paths = [f"{n}/{side}{WIDE * 1000}" for side in "abcde"] if n < 10 else []
        writer.create_task(title=WIDE * 200, description=WIDE * (8192 if n < 10 else 1), paths=paths)
    for n in range(10):
        (reader, writer)[n % 2].claim_task(id=n + 1)
    for n in range(200):
        writer.send_message(text=WIDE * (8192 if n % 4 == 0 else 20), urgent=n % 2 == 0)
    person.bring("o" + WIDE * 63, project=WIDE * 64).report_project(
        about=WIDE * 200, branch=WIDE * 255, commit="a"
    )
    reader.set_baseline()
    for _ in range(12):
        person.review_decision(id=writer.record_decision(what=WIDE * 500, why=WIDE * 8192)["id"], accept=True)
        person.ask_project(project="main", question=WIDE * 8192)
    person.request(text="The Request " + WIDE * 8000)
    return reader


@pytest.mark.parametrize(
    ("tool", "arguments", "pointer"),
    [
        ("briefing", {}, "see list_tasks"),
        ("read_inbox", {}, "More are waiting"),
        ("read_inbox", {"id": 2}, "read_inbox(id=2, offset="),
        ("list_tasks", {}, "list_tasks again with offset="),
        ("list_tasks", {"id": 1}, "list_tasks again with offset="),
        ("list_leases", {}, "list_leases again with offset="),
        ("get_contract", {"doc": "api"}, "get_contract again with offset="),
        ("get_proposal", {"id": 2}, "get_proposal again with offset="),
        ("claim_task", {"id": 1}, "list_tasks(id=1)"),
        ("list_decisions", {}, "list_decisions again with offset="),
        ("list_decisions", {"id": 1}, "list_decisions again with offset="),
        ("get_drift", {}, "get_drift again with offset="),
        ("claim_paths", {"paths": ["**"]}, "Also in the way"),
    ],
)
def test_a_reply_fits_a_models_context_and_points_to_the_rest(crowded, tool, arguments, pointer):
    text = text_of(as_tool(crowded, tool, json.dumps(arguments)))
    assert len(text.encode()) <= 9000
    assert pointer in text


def test_following_the_pointers_lists_every_task_once(crowded):
    ids, offset = [], ["0"]
    while offset:
        text = text_of(as_tool(crowded, "list_tasks", f'{{"offset": {offset[0]}}}'))
        ids += re.findall(r"^- #(\d+)", text, re.MULTILINE)
        offset = re.findall(r"list_tasks again with offset=(\d+)", text)
    assert sorted(map(int, ids)) == list(range(1, 501))


def test_a_full_inbox_gives_the_request_first_and_in_the_end_every_message(room, ada, bob):
    sent = {bob.send_message(text="word " * 60, urgent=n % 10 == 0)["id"] for n in range(200)}
    request = room.sam.request(text="Go")["id"]
    read = []
    for _ in range(15):
        read += [message["id"] for message in ada.read_inbox()["messages"]]
    assert (read[0], set(read)) == (request, sent | {request})


def test_the_briefing_gives_again_the_task_leases_and_unacknowledged_messages(room, ada):
    ada.claim_task(id=ada.create_task(title="The API", paths=["api/"])["id"])
    room.sam.request(text="Prices in cents")
    ada.inbox()
    briefing = ada.briefing()["text"]
    assert re.search(
        r'> Prices in cents.*Your tasks\n- #1 "The API".*Your leases\n- `api/\*\*`', briefing, re.DOTALL
    )


def test_the_list_of_tools_fits_its_budget(ada):
    assert len(over_mcp(ada, "tools/list").raise_for_status().content) <= 12_000
