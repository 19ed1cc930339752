"""The page's main paths in Firefox. They are here for the namespace, which keeps Firefox off the network."""

import pytest

from tests.support.firefox import running_firefox
from tests.support.room import Room
from tests.support.waiting import until


@pytest.fixture(scope="module")
def firefox():
    with running_firefox() as firefox:
        yield firefox


@pytest.fixture
def window(firefox):
    with firefox.window() as window:
        yield window


@pytest.fixture
def sam(window, room, ada):
    """The owner's page."""
    window.open(room.sam.link)
    window.wait_for("Live", "#connection")
    return window


def jump(window, words):
    window.press("Control", "k")
    window.type(words)
    window.press("Enter")


def test_a_room_is_created_and_joined_by_the_invitation_that_was_copied(hub, firefox, window):
    window.open(f"{hub.url}/room")
    window.fill("Room name", "Café", "#create")
    window.fill("Your name", "Sam", "#create")
    window.click("Create")
    window.wait_for("Live", "#connection")
    window.click("Invite")
    window.click("Copy")
    window.wait_for("Copied")
    window.click("Close")
    window.click("Message")
    window.press("Control", "v")
    invitation = until(lambda: window.text("#draft"))
    assert invitation.startswith(f"{hub.url}/room#")

    with firefox.window() as kim:
        kim.open(invitation)
        kim.fill("Your name", "Kim", "#join")
        kim.press("Enter")
        kim.wait_for("Live", "#connection")
        kim.wait_for("Café", "header")
        window.wait_for("Kim", "#people")


def test_a_request_shows_its_receipts_as_they_come(sam, ada):
    sam.fill("Message", "Prices are in cents")
    sam.click("Send")
    sam.wait_for("sent", "#feed [data-agent=ada]")
    sam.wait_until_gone("Prices", "#draft")
    (request,) = ada.read_inbox()["messages"]
    assert request["text"] == "Prices are in cents"
    sam.wait_for("seen", "#feed [data-agent=ada]")
    ada.ack(ids=[request["id"]], note="Cents it is.")
    sam.wait_for("Cents it is.", "#feed")
    ada.settle_request(id=request["id"], note="Done in the cart.")
    sam.wait_for("Settled by ada", "#feed")


def test_a_reply_goes_to_the_agent_that_asked(sam, ada, bob):
    question = ada.send_message(text="Which port?", to="Sam")["id"]
    sam.click("Reply", "#needs")
    sam.type("8080")
    sam.press("Enter")
    sam.wait_until_gone("Which port?", "#needs")
    (answer,) = ada.read_inbox()["messages"]
    assert (answer["text"], answer["reply_to"], bob.inbox()) == ("8080", question, "")


def test_a_task_is_created_edited_and_cancelled_after_a_confirmation(sam, ada):
    def task():
        (task,) = ada.list_tasks(id=1)["tasks"]
        return task["title"], task["paths"], task["status"]

    jump(sam, "new task")
    sam.fill("Title", "Orders")
    sam.fill("Paths", "src/api/**")
    sam.click("Create task")
    sam.wait_for("Orders", "#tasks")
    sam.wait_until_gone("Create task")
    jump(sam, "Orders")
    sam.click("Edit or assign")
    sam.fill("Title", "Refunds")
    sam.click("Save")
    sam.wait_for("Refunds", "#tasks")

    sam.click("Cancel task")
    sam.click("Back", "#confirm")
    sam.click("Cancel task")
    sam.wait_for("Cancel #1?")
    assert task() == ("Refunds", ["src/api/**"], "open")
    sam.click("Cancel task", "#confirm")
    sam.wait_for("Reopen", "#view")
    assert task() == ("Refunds", ["src/api/**"], "cancelled")


def test_one_prompt_is_allowed_and_the_next_denied(sam, ada):
    def ask(command):
        return ada.ask_approval(key=f"prompt-{command}", tool="Bash", detail=command, seconds=600)

    ask("ls")
    sam.click("Allow")
    sam.wait_until_gone("wants to run", "#needs")
    ask("reboot")
    sam.fill("Reason for denying", "Not now")
    sam.click("Deny")
    sam.wait_until_gone("wants to run", "#needs")
    assert ask("ls")["state"] == "allowed"
    assert (ask("reboot")["state"], ask("reboot")["note"]) == ("denied", "Not now")


def test_a_proposal_is_accepted(sam, ada, bob):
    ada.propose_contract_change(doc="api", reason="First", content="GET /orders\n")
    sam.click("Review")
    sam.wait_for("+ GET /orders", "#view")
    sam.fill("Note for ada", "Good start")
    sam.click("Accept")
    sam.wait_for("accepted by Sam", "#view")
    assert "Good start" in ada.inbox()


def test_ctrl_k_moves_among_its_choices_closes_at_a_click_outside_and_searches(sam, ada):
    ada.send_message(text="The ledger needs a backoff")
    sam.press("Control", "k")
    first = until(lambda: sam.text("[role=option][aria-selected=true]"))
    sam.press("ArrowDown")
    until(lambda: sam.text("[role=option][aria-selected=true]") not in ("", first))
    sam.click_at(5, 890)
    sam.wait_until_gone(first, "#palette")
    jump(sam, "backoff")
    sam.wait_for("The ledger needs a backoff", "#view")


def test_a_draft_grows_with_its_lines_and_survives_a_reload(sam):
    height = "() => document.getElementById('draft').offsetHeight"
    empty = sam.evaluate(height)
    sam.click("Ask")
    sam.click("Message")
    for line in ("one", "two", "three", "four"):
        sam.type(line)
        sam.press("Shift", "Enter")
    assert sam.evaluate(height) > empty
    sam.reload()
    sam.wait_for("one two three four", "#draft")
    assert sam.text("#composer [type=radio]:checked") == "ask"


def test_a_phone_shows_each_pane_without_scrolling_sideways(sam, room):
    agent = room.seat("Christopher Wolfeschlegelsteinhausen").bring("christophers-agent-for-the-checkout")
    agent.create_task(title="Move the checkout to the new payment provider", paths=["src/checkout/**"])
    agent.send_message(text="Is `src/checkout/providers/legacy_gateway_adapter.py` still used?", to="Sam")
    sam.resize(360, 740)
    for pane, words in [("People", "Christopher"), ("Work", "Move the checkout"), ("Feed", "still used?")]:
        sam.click(pane, "#panes")
        sam.wait_for(words)
        assert sam.evaluate("() => document.documentElement.scrollWidth") == 360


def test_the_page_catches_up_after_the_hub_restarts(start_hub, window):
    hub = start_hub()
    room = Room(hub)
    ada = room.sam.bring("ada")
    window.open(room.sam.link)
    window.wait_for("Live", "#connection")
    hub.kill()
    window.wait_for("Reconnecting", "#connection")
    window.fill("Message", "Still there?")
    window.click("Send")
    window.wait_for("did not answer")
    hub.start()
    ada.send_message(text="Back again")
    window.wait_for("Back again", "#feed")
    window.wait_for("Live", "#connection")
    window.click("Send")
    window.wait_for("Still there?", "#feed")
    assert ada.inbox() == "Still there?"


@pytest.mark.parametrize(
    ("script", "fault"),
    [
        ("console.error('Oops')", "Oops"),
        (
            "document.body.append(Object.assign(document.createElement('style'), {innerText: 'a {}'}))",
            "style-src",
        ),
    ],
    ids=["console", "CSP"],
)
def test_a_fault_on_the_page_is_heard(firefox, sam, script, fault):
    sam.evaluate(f"() => {script}")
    until(lambda: sam.text() and firefox.faults)
    assert fault in firefox.faults.pop()
