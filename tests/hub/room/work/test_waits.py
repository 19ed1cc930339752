"""Asking for a file, and what a task says of the others."""

from agentroom_hub.protocol.telling import HOW_TO_WAIT
from tests.support.room import refused


def test_an_ask_wakes_the_holder_once_and_the_answer_wakes_the_waiter(ada, bob):
    ada.claim_paths(paths=["web/"])
    with refused("leased", "end your turn"):
        bob.claim_edit(files=["web/cart.js"])
    assert "- bob waits for `web/cart.js`" in ada.briefing()["text"]
    assert "- You wait for `web/cart.js`" in bob.briefing()["text"]

    assert HOW_TO_WAIT in bob.send_message(to="ada", text="May I?")["summary"]
    bob.send_message(to="ada", text="Please?")
    heard = ada.read_inbox()["messages"]
    assert [(each["by"], each["wakes"]) for each in heard] == [("bob", True), ("hub", True), ("bob", True)]
    assert 'release_paths(paths=["web/cart.js"], to="bob")' in heard[1]["text"]
    ada.send_message(to="bob", text="In a minute")
    assert [each["wakes"] for each in bob.read_inbox()["messages"]] == [True]


def test_an_ask_needs_no_refusal_first(ada, bob):
    ada.claim_task(id=ada.create_task(title="Cart", paths=["web/"])["id"])
    bob.send_message(to="ada", text="No hurry")
    bob.send_message(to="ada", text="I need web/cart.js")
    with refused("claimed"):
        bob.claim_task(id=1)
    bob.send_message(to="ada", text="May I have the task?")
    assert [each["wakes"] for each in ada.read_inbox()["messages"]] == [False, True, True]


def test_a_person_ends_a_wait_by_releasing_only_what_is_waited_for(room, kim, ada, bob):
    ada.claim_paths(paths=["web/", "docs/"])
    bob.report_refusal(files=["web/cart.js"])
    wait = {"waiter": "bob", "holder": "ada", "paths": ["web/cart.js"], "release": True}
    with refused("forbidden", "Sam's agent"):
        kim.end_wait(**wait)
    room.sam.end_wait(**wait)
    assert "`web/cart.js` is free now" in bob.inbox()
    assert "Sam has released `web/cart.js` for bob" in ada.inbox()
    bob.claim_edit(files=["web/cart.js"])
    assert bob.held() == {"web/**": "ada", "docs/**": "ada", "web/cart.js": "bob"}
    with refused("conflict", "no longer waits"):
        room.sam.end_wait(**wait)


def test_tasks_share_a_changelog_and_are_warned_of_any_other_overlap(ada, bob):
    for agent, folder in ((ada, "web/"), (bob, "src/")):
        created = agent.create_task(title=folder, paths=[folder, "CHANGES.md"])
        assert "overlap" not in created["summary"]
        agent.claim_task(id=created["id"])
        agent.claim_edit(files=["CHANGES.md"])
    assert ada.held() == {"web/**": "ada", "src/**": "bob"}
    assert "overlap those of #1 (`web/**`)" in ada.create_task(title="Pay", paths=["web/pay.js"])["summary"]
    assert "overlap" not in ada.create_task(title="Later", paths=["src/a.py"], depends_on=[2])["summary"]
    assert "overlap those of #2" in ada.update_task(id=3, paths=["src/b.py"])["summary"]


def test_a_dependent_is_told_of_failed_tests_and_where_the_work_is(ada, bob):
    ada.claim_task(id=ada.create_task(title="Schema")["id"])
    ada.create_task(title="Cart", depends_on=[1], assignee="bob")
    ada.report_tests(passed=False, summary="3 failed")
    file = {"path": "schema.sql", "reach": "uncommitted", "blob": "ab"}
    ada.hand_over(branch="schema", commit="c0ffee", files=[file], task=1)
    assert "last test run failed" in ada.update_task(id=1, status="done")["summary"]
    for told in (bob.inbox(), bob.claim_task(id=2)["summary"]):
        assert 'branch `schema` at c0ffee, `schema.sql` uncommitted; tests failed ("3 failed")' in told


def test_an_ask_names_a_path_in_any_case_among_any_number_of_leases(ada, bob):
    ada.claim_edit(files=[f"src/{number}.py" for number in range(400)] + ["Web/Cart.js"])
    ada.claim_paths(paths=["api"])
    for text in ("I need `src/399.py`.", "web/cart.js, please", "And api/pay.py?", "That was rapid"):
        bob.send_message(to="ada", text=text)
    assert [each["wakes"] for each in ada.read_inbox()["messages"]] == [True, True, True, False]


def test_an_ask_to_a_dead_holder_promises_no_answer(ada, bob):
    ada.claim_paths(paths=["web/"])
    bob.report_refusal(files=["web/cart.js"])
    ada.report_host(killed=True)
    summary = bob.send_message(to="ada", text="May I?")["summary"]
    assert "take_over=true" in summary
    assert HOW_TO_WAIT not in summary


def test_a_wait_follows_its_file_to_the_next_holder_and_that_holders_person(room, kim, ada, bob):
    cy = kim.bring("cy")
    ada.claim_paths(paths=["web/", "docs/"])
    bob.report_refusal(files=["web/cart.js", "docs/a.md"])
    room.sam.end_wait(waiter="bob", holder="ada", paths=["web/cart.js", "docs/a.md"], release=False)
    ada.release_paths(paths=["web/"], to="cy")
    assert "bob waits for `web/cart.js`, which you hold" in cy.inbox()
    waits = room.sql("SELECT holder, dismissed FROM waits WHERE room = %s ORDER BY id", room.id)
    assert waits == [("cy", False), ("ada", True)]


def test_an_agent_that_can_only_read_waits_for_nothing(room, ada, bob):
    ada.claim_paths(paths=["web/"])
    bob.report_refusal(files=["web/cart.js"])
    room.sam.set_tier(person="Kim", tier="viewer")
    assert "waits for" not in ada.briefing()["text"]
