"""A playbook on the page, from an agent's draft to the end of a run, with a played runner."""

import re

import pytest

from tests.support.page import expect
from tests.support.played_crew import CARD, PlayedPlaybook, Staff
from tests.support.room import http


@pytest.mark.long
def test_a_draft_is_saved_run_corrected_and_set_against_the_first_time(room, laptop, view):
    page, opened, staff = view.page, view.opened, Staff(laptop)
    laptop.hire("eve", messages=3, prompts=2, seconds=300, tokens=9000)
    laptop.entries = [{"kind": "prompt", "by": "hub", "text": "Write a card."}]
    expect(page.locator("#filters a:visible")).to_have_text(["Feed", "Board", "Playbooks"])
    page.locator("#agent-eve").click()
    expect(opened.locator("summary")).to_have_text("The hub's prompt Write a card.")
    view.press("Make a playbook")
    expect(opened).to_contain_text("eve is asked to write it")
    laptop.at_hub.offer_draft(key=laptop.key_of("eve"), text=CARD)
    expect(opened.locator("#unasked")).to_contain_text("npm test *")
    text = page.get_by_label("The card, in Markdown")
    text.fill(CARD.replace("## Rules", "## Habits"))
    view.press("Save")
    expect(text).to_have_accessible_description(re.compile("no part called"))
    text.fill(CARD.replace("no customer", "no <b>customer</b>"))
    view.press("Save")
    expect(opened.locator("#playbook-card")).to_contain_text("Name no <b>customer</b>.")

    page.get_by_role("textbox", name="version").fill("1.2")
    view.press("Run")
    expect(opened.locator("dd")).to_have_text(["1.2", "plain"])
    agent = staff.agent("claude-1")
    agent.report_steps(note="Five changes")
    expect(view.needs).to_contain_text("Release notes is at a review point")
    expect(opened).to_contain_text("Five changes")
    page.get_by_label("A correction").fill("Link each change.")
    view.press("Send and remember")
    expect(view.needs).to_have_count(0)
    agent.report_steps(note="Five linked changes")
    expect(opened).to_contain_text("Five linked changes")
    view.press("Continue")
    expect(opened.locator(".steps [aria-current]")).to_contain_text("Write them into NOTES.md")
    agent.report_steps(note="Written")
    staff.report(agent.name, "idle", messages=1, seconds=40, cost=0.25)
    laptop.at_hub.report_checks(id=1, checks=1, newly_allowed=["make docs"])
    expect(opened).to_contain_text("✓ finished")
    view.press("Add to the card")
    expect(opened.locator("#newly-allowed")).to_be_hidden()

    opened.get_by_role("link", name="Card").click()
    expect(opened.locator("tbody td")).to_have_text(
        ["3", "2", "5 min", "9,000 tokens", "1", "0", "40 s", "$0.25"]
    )
    expect(opened.get_by_role("link", name="from run 1")).to_be_visible()
    expect(opened.locator(".commands").last.locator("li")).to_have_text(["npm test *", "make docs"])


def test_a_draft_is_shown_to_its_person_alone_and_a_card_only_to_members(room, kim, laptop):
    def get(person, path):
        headers = {"Cookie": f"room_{room.id}={person.in_browser().secret}"}
        return http.get(f"{room.hub.url}/room/{room.id}{path}", headers=headers)

    book = PlayedPlaybook(laptop, saved=False)
    assert get(kim, "/playbooks/1").status_code == 404
    assert 'data-tabs=""' in get(kim, "").text
    room.sam.save_playbook(id=book.id, text=CARD)
    book.start()
    assert 'data-tabs="playbooks"' in get(kim, "").text
    assert "3 messages · 2 prompts · 5 min" in get(kim, "/playbooks").text
    assert "save_playbook" not in get(kim, "/playbooks/1/edit").text
    assert "correct_run" not in get(kim, "/runs/1").text
    room.sam.set_tier(person="Kim", tier="guest")
    assert {get(kim, path).status_code for path in ("/playbooks", "/playbooks/1", "/runs/1")} == {403}
