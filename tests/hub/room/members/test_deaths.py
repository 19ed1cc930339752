import pytest

from tests.support.room import Room, refused
from tests.support.waiting import until


def presence(room, name):
    return next(each for each in room.sam.snapshot()["presence"] if each["name"] == name)


def lead(room):
    return room.sam.snapshot()["requests"][-1]["lead"]


def has_hung_up(room):
    """Once the hub has recorded that ada's socket has closed."""
    until(lambda: not presence(room, "ada")["connected"])
    query = "SELECT hung_up_at IS NOT NULL FROM signs_of_life WHERE room = %s AND name = 'ada'"
    return room.sql(query, room.id) == [(True,)]


def test_a_killed_agent_leads_nothing_and_its_work_can_be_taken_at_once(room, ada, bob):
    ada.claim_paths(paths=["web/", "docs/"])
    bob.report_refusal(files=["web/cart.js"])
    room.sam.request(text="Go")
    assert lead(room) == "ada"
    ada.report_host(killed=True)
    assert lead(room) == "bob"
    assert "ada is gone. Take `web/cart.js` with claim_paths(paths, take_over=true)" in bob.inbox()
    assert "ada: other, gone" in bob.briefing()["text"]
    bob.claim_paths(paths=["web/cart.js"], take_over=True)
    room.sam.request(text="Again")
    assert lead(room) == "bob"

    ada.briefing()
    with refused("leased"):
        bob.claim_paths(paths=["docs/"], take_over=True)


def test_a_supervised_link_that_hangs_up_and_stays_away_was_killed(room, ada):
    with ada.socket() as socket:
        socket.call("report_host", supervised=True)
    assert has_hung_up(room)
    assert not presence(room, "ada")["away"]
    room.sql("UPDATE signs_of_life SET hung_up_at = hung_up_at - interval '10 s' WHERE room = %s", room.id)
    until(lambda: presence(room, "ada")["dead"])
    with ada.socket():
        assert not presence(room, "ada")["away"]
    # That link did not say that it was supervised, as no released one does.
    assert not has_hung_up(room)
    assert not presence(room, "ada")["away"]


def test_a_hub_that_stops_holds_it_against_nobody(start_hub):
    room = Room(hub := start_hub())
    with room.sam.bring("ada").socket() as socket:
        socket.call("report_host", supervised=True)
        hub.stop()
    assert room.sql("SELECT name FROM signs_of_life WHERE hung_up_at IS NOT NULL") == []


@pytest.mark.parametrize(
    ("operation", "arguments"),
    [
        ("claim_paths", {"paths": ["web/"]}),
        ("claim_edit", {"files": ["a.py"]}),
        ("create_task", {"title": "More"}),
        ("send_message", {"text": "Stop", "urgent": True}),
        ("propose_contract_change", {"doc": "api", "reason": "New", "content": "x"}),
    ],
)
def test_a_paused_agent_changes_nothing_but_can_read_and_answer(room, ada, operation, arguments):
    room.sam.pause(agent="ada")
    with refused("forbidden", "paused you"):
        getattr(ada, operation)(**arguments)
    ada.send_message(text="Waiting", to="Sam")
    assert "paused you" in ada.briefing()["text"]
    room.sam.resume(agent="ada")
    getattr(ada, operation)(**arguments)


def test_a_paused_agent_leads_nothing_while_another_can(room, ada, bob):
    room.sam.request(text="Go")
    room.sam.pause(agent="ada")
    assert lead(room) == "bob"
    room.sam.pause(agent="bob")
    room.sam.request(text="Later")
    assert lead(room) is None
    room.sam.resume(agent="ada")
    assert [each["lead"] for each in room.sam.snapshot()["requests"]] == ["ada", "ada"]
