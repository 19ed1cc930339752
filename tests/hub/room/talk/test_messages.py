from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.support.room import Room, http, refused


def kinds(agent):
    return [message["kind"] for message in agent.read_inbox()["messages"]]


def test_a_message_is_read_once_by_those_it_names_and_visible_to_all(room, ada, bob):
    cy = room.sam.bring("cy")
    id = ada.send_message(text="\ufeffOne\r\nTwo ", to=" @BOB")["id"]
    (message,) = bob.read_inbox()["messages"]
    assert {
        "id": id,
        "kind": "normal",
        "by": "ada",
        "by_kind": "agent",
        "text": "One\nTwo",
    }.items() <= message.items()
    assert bob.inbox() == cy.inbox() == ""
    assert cy.read_inbox(id=id)["messages"] == room.sam.read_inbox(id=id)["messages"] == [message]


def test_a_message_with_no_names_goes_to_every_other_agent(room, ada, bob):
    ada.send_message(text="Hello")
    assert (ada.inbox(), bob.inbox(), room.sam.inbox()) == ("", "Hello", "")


def test_a_mistyped_name_lists_the_names_and_sends_to_nobody(ada, bob):
    with refused("not_found", "Sam, Kim, ada, bob"):
        ada.send_message(text="Hello", to=["bob", "kimm"])
    assert bob.inbox() == ""


def test_an_interrupt_repeats_until_it_is_acknowledged_which_needs_it_shown(ada, bob):
    id = ada.send_message(text="Stop", urgent=True)["id"]
    with refused("unseen", "read_inbox"):
        bob.ack(ids=[id])
    with refused("not_found", "not sent to you"):
        ada.ack(ids=[id])
    assert bob.inbox() == bob.inbox() == "Stop"
    with ada.socket() as socket:
        seq = bob.ack(ids=[id], note="Stopped")["seq"]
        (receipt,) = socket.next("message.acknowledged")["receipts"]
    assert (receipt["agent"], receipt["note"]) == ("bob", "Stopped")
    assert bob.inbox() == ada.inbox() == ""
    assert bob.ack(ids=[id])["seq"] == seq


def test_what_a_hook_has_shown_can_be_acknowledged(ada, bob):
    id = ada.send_message(text="Stop", urgent=True)["id"]
    bob.mark_seen(ids=[id])
    bob.ack(ids=[id])
    assert bob.snapshot()["inbox"] == []


def test_the_most_urgent_comes_first_and_only_interrupts_come_again(room, ada, bob):
    ada.send_message(text="a")
    room.sam.ask(text="b")
    ada.send_message(text="c", urgent=True)
    room.sam.request(text="d")
    assert kinds(bob) == ["request", "urgent", "question", "normal"]
    assert kinds(bob) == ["request", "urgent"]


def test_an_answer_goes_to_the_person_who_asked(room, ada, bob):
    id = room.sam.ask(text="How far?", to="ada")["id"]
    ada.send_message(text="Half way", reply_to=id)
    assert (room.sam.inbox(), bob.inbox(), ada.inbox()) == ("Half way", "", "")


def test_a_wait_ends_with_a_message_sent_through_the_other_hub(hubs):
    room = Room(hubs[0])
    ada = room.sam.bring("ada").via(hubs[1])
    assert ada.wait_for_messages(seconds=0.05)["messages"] == []
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(ada.wait_for_messages)
        room.sam.ask(text="There?")
        assert [message["text"] for message in waiting.result(15)["messages"]] == ["There?"]


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/api/wait_for_messages", {}),
        (
            "/mcp",
            {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "wait_for_messages"}},
        ),
    ],
)
def test_a_wait_whose_caller_has_gone_takes_no_message(ada, bob, path, body):
    headers = {"Authorization": f"Bearer {bob.secret}", "Accept": "application/json, text/event-stream"}
    with pytest.raises(httpx.ReadTimeout):
        http.post(bob.url + path, json=body, headers=headers, timeout=0.5)
    ada.head()
    ada.send_message(text="Hello")
    ada.head()
    assert bob.inbox() == "Hello"
