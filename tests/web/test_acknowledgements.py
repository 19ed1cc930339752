"""What agents said to a message stays with it, and is called what it was."""

import re

from tests.support.page import expect

LEFT = re.compile(r"bob left\s+✓ acknowledged, \d+ s\s+It has live orders")


def acknowledge(agent, id, note=""):
    agent.inbox()
    agent.ack(ids=[id], note=note)


def test_an_objection_outlives_its_agent_and_is_not_a_namesakes(room, ada, bob, view):
    request = room.sam.request(text="Drop the table")["id"]
    acknowledge(bob, request, "It has live orders.")
    bob.leave()
    rows = view.feed.locator("[data-agent=bob]")
    expect(rows).to_have_text([LEFT])

    namesake = room.sam.bring("bob")
    expect(rows).to_have_text([LEFT, "bob ○ sent"])
    acknowledge(namesake, request, "Fine by me.")
    namesake.leave()
    expect(rows.locator(".prose")).to_have_text(["It has live orders.", "Fine by me."])


def test_acknowledging_a_question_is_not_answering_it(room, ada, view):
    question = room.sam.ask(text="Which port?")["id"]
    acknowledge(ada, question)
    row = view.feed.locator(".question [data-agent=ada]")
    expect(row).to_have_text("ada ● acknowledged, no reply")
    ada.send_message(text="8080", reply_to=question)
    expect(row).to_have_text("ada ✓ answered")


def test_a_namesakes_reply_is_not_the_answer_of_the_agent_that_left(room, ada, view):
    question = room.sam.ask(text="Which port?")["id"]
    acknowledge(ada, question)
    ada.leave()
    room.sam.bring("ada").send_message(text="8080", reply_to=question)
    expect(view.feed).to_contain_text("8080")
    expect(view.feed.locator(".question [data-agent=ada]")).to_have_text("ada left ● acknowledged, no reply")


def test_a_note_on_an_ordinary_message_is_shown(room, ada, bob, view):
    room.sam.bring("cy")
    acknowledge(bob, ada.send_message(text="I renamed the column.")["id"], "That breaks my query.")
    expect(view.feed.locator(".receipts .prose")).to_have_text(["That breaks my query."])
