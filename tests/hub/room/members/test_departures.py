"""Nothing goes on waiting for an agent that cannot answer, and what it said stays in the record."""

import pytest

from tests.support.waiting import until


def reviewer(room):
    return room.sam.get_proposal(id=1)["proposal"]["reviewer"]


@pytest.mark.parametrize("how", ["leaves", "is demoted", "is paused", "is killed"])
def test_another_agent_is_asked_when_the_reviewer_cannot_answer(room, ada, bob, how):
    ada.propose_contract_change(doc="api", reason="First", content="GET /\n")
    assert reviewer(room) == "bob"
    cy = room.sam.bring("cy")
    {
        "leaves": bob.leave,
        "is demoted": lambda: room.sam.set_tier(person="Kim", tier="guest"),
        "is paused": lambda: room.sam.pause(agent="bob"),
        "is killed": lambda: bob.report_host(killed=True),
    }[how]()
    until(lambda: reviewer(room) == "cy")
    assert "It now waits for cy" in ada.inbox()
    assert "then call review_proposal" in cy.inbox()
    cy.review_proposal(id=1, accept=True)
    for agent in [cy] if how == "leaves" else [cy, bob]:
        assert [each for each in agent.snapshot()["inbox"] if "review_proposal" in str(each)] == []


def test_a_paused_reviewer_is_replaced_once_another_agent_is_resumed(room, ada, bob):
    ada.propose_contract_change(doc="api", reason="First", content="GET /\n")
    room.sam.bring("cy")
    room.sam.pause()
    assert reviewer(room) == "bob"
    room.sam.resume(agent="cy")
    assert reviewer(room) == "cy"


def test_a_panel_lapses_a_minute_after_its_last_word_and_ends_when_its_agent_leaves(room, bob):
    def seconds_left():
        return room.sql("SELECT extract(epoch FROM due - now()) FROM consults WHERE room = %s", room.id)[0][0]

    bob.share_consult(task="Plan", pattern="solo", advisors=["a"], seconds=3600)
    bob.renew_consult(id=1)
    assert 30 < seconds_left() <= 60
    bob.report_host(killed=True)
    assert seconds_left() <= 0
    bob.share_turn(id=1, advisor="a", runtime="codex-cli", stage="opinion", text="Still here")
    assert seconds_left() > 30
    bob.leave()
    assert room.sam.get_consult(id=1)["consult"]["status"] == "cancelled"


def test_what_an_agent_and_its_person_said_and_decided_outlives_them(room, ada, kim, bob):
    sam = room.sam
    ada.propose_contract_change(doc="api", reason="First", content="GET /\n")
    bob.review_proposal(id=1, accept=True, note="Fine")
    bob.propose_contract_change(doc="web", reason="Second", content="/\n")
    kim.review_proposal(id=2, accept=False, note="Later")
    bob.record_decision(what="Use cents", why="Floats drift")
    kim.review_decision(id=1, accept=True, note="Yes")
    bob.claim_task(id=bob.create_task(title="API")["id"])
    bob.report_tests(passed=True, summary="9 passed")
    bob.update_task(id=1, status="done", note="Pushed")
    bob.share_consult(task="Plan", pattern="solo", advisors=["a"], seconds=60)
    bob.share_turn(id=1, advisor="a", runtime="codex-cli", stage="opinion", text="Do")
    bob.end_consult(id=1, outcome="finished", conclusion="Do it")
    kim.review_consult(id=1, accept=False, note="Too slow")

    def record():
        reads = [sam.get_proposal(id=1), sam.get_proposal(id=2), sam.get_contract(doc="api")]
        reads += [sam.list_decisions(), sam.list_tasks(), sam.get_consult(id=1)]
        return [each | {"seq": 0} for each in reads], sam.list_projects()["projects"][0]["tests"]

    before, history = record(), sam.list_events()["events"]
    sam.remove(name="Kim")
    assert record() == before
    assert sam.list_events()["events"][: len(history)] == history
