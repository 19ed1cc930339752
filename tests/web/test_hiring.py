"""Hiring on the page, and a hired agent's view, with a real runner and the scripted ACP agent."""

import os
import re

import pytest

from agentroom_hub.protocol import limits
from tests.support.page import RoomPage, expect
from tests.support.runners import Hired
from tests.support.waiting import until


def conversation_in(view):
    return view.page.get_by_role("log", name="Conversation")


def write_to(view, name, text):
    box = view.page.get_by_role("textbox", name=f"Write to {name}")
    box.fill(text)
    box.press("Enter")
    expect(box).to_have_value("")


def open_agent(view, agent):
    view.page.locator(f"#agent-{agent.name}").click()
    return conversation_in(view)


def test_an_agent_is_hired_heard_word_by_word_answered_stopped_and_retired(up, view, machine):
    os.mkfifo(pipe := machine.home / "words")
    view.page.locator(".bar").get_by_role("link", name="Hire").click()
    view.page.get_by_label("What should it do?").fill(f"!plan Read,Write\n!relay {pipe}")
    view.press("Hire", "#view")
    agent, conversation = Hired(up, "scripted-1"), conversation_in(view)
    expect(conversation.locator("[data-kind=plan] li")).to_have_text(["○ Read", "○ Write"])
    with pipe.open("w", buffering=1) as words:
        words.write("Pears\n")
        expect(conversation.locator("[data-kind=reply]")).to_have_text("Pears")
        words.write("<img src=x onerror=alert(1)>\n")
        expect(conversation.locator("[data-kind=reply]")).to_have_text("Pears <img src=x onerror=alert(1)>")

    write_to(view, agent.name, "!write notes.txt <b>Plums</b>\n!question Which colour?\n!ask echo ran\n!wait")
    conversation.get_by_text("Write notes.txt", exact=True).click()
    expect(conversation.locator(".added")).to_have_text("+<b>Plums</b>")
    view.press("Green", "#view")
    view.press("Always", "#view")
    expect(conversation).to_contain_text("Sam always allows")
    expect(conversation).to_contain_text('"colour": "g"')
    expect(conversation.locator(".added")).to_be_visible()
    view.press("Stop", "#view")
    expect(view.opened).to_contain_text("200 tokens")
    expect(view.opened.get_by_role("link", name=re.compile("port"))).to_have_attribute(
        "href", f"http://localhost:{agent.status['ports'][0]}"
    )

    view.opened.get_by_role("link", name="Uncommitted").click()
    expect(view.opened.locator(".uncommitted .added")).to_have_text("+<b>Plums</b>")
    expect(view.draft).to_be_hidden()
    write_to(view, agent.name, "!say Seen")
    agent.hear("Seen", times=2)
    view.press("Retire", "#view", confirm=True)
    expect(view.needs).to_contain_text("refs/agentroom/saved/scripted-1")


@pytest.mark.long
def test_a_long_conversation_is_paged_and_the_page_holds_only_a_part(up, view):
    conversation = open_agent(view, up.hire("!chatter 300"))
    entries = conversation.locator("ol > li")
    expect(entries).to_have_count(limits.ENTRIES_IN_A_PAGE)
    for first in (200, 150, 100, 50, 0):
        conversation.get_by_role("button", name="Earlier").click()
        expect(entries.first).to_have_text(f"Line {first}.")
    expect(entries).to_have_count(200)
    conversation.get_by_role("button", name="Latest").click()
    expect(entries.last).to_have_text("Line 299.")


@pytest.mark.long
def test_the_view_says_when_the_runner_is_away_and_goes_on_when_it_is_back(up, view):
    agent = up.hire("!say Before")
    conversation = open_agent(view, agent)
    expect(conversation.locator("[data-kind=reply]")).to_have_text(["Before"])
    up.stop()
    expect(conversation).to_contain_text("agentroom up is not running")
    write_to(view, agent.name, "!say After")
    up.start()
    expect(conversation.locator("[data-kind=reply]")).to_have_text(["Before", "After"])


@pytest.mark.long
def test_a_prompt_counts_once_and_leaves_the_last_words_in_sight(room, laptop, view):
    eve = laptop.hire("eve", "working")
    laptop.entries = [{"kind": "reply", "text": f"Line {number}"} for number in range(16)]
    conversation = open_agent(view, eve)
    expect(conversation).to_contain_text("Line 15")
    eve.ask_approval(key="a-waiting-prompt", tool="Bash", detail="make deploy", seconds=600)
    room.sql("UPDATE approvals SET lapses_at = expires_at WHERE room = %s", room.id)
    expect(view.needs).to_have_count(2)
    view.page.set_viewport_size({"width": 1440, "height": 700})
    until(lambda: conversation.evaluate("box => box.scrollHeight - box.scrollTop - box.clientHeight < 2"))
    room.sam.create_task(title="Orders")
    expect(view.page.get_by_role("link", name="#1 Orders")).to_be_visible()
    assert view.page.title().startswith("(1)")


def test_another_member_sees_that_it_works_and_nothing_of_its_machine(browser, kim, laptop):
    laptop.hire("eve", "working", worktree="/home/sam/secret", detail="A secret")
    laptop.entries = [{"kind": "reply", "text": "Secret"}]
    with RoomPage(browser, kim.link) as view:
        home = view.page.url
        view.page.locator("#agent-eve").click()
        expect(view.opened).to_contain_text("hired by Sam")
        expect(view.opened.get_by_role("button", name=re.compile("Stop|Park|Retire|Send"))).to_have_count(0)
        for part, status in {"": 200, "/details": 200, "/entries": 403, "/diff": 403}.items():
            answer = view.page.request.get(f"{home}/agents/eve{part}")
            assert (answer.status, "secret" in answer.text().lower()) == (status, False)
        view.page.goto(f"{home}/hire")
        expect(view.opened).to_contain_text("None that you can use is online")


def test_a_task_is_hired_for_from_its_view_and_a_refusal_stands_beside_its_field(room, ada, laptop, view):
    room.sam.create_task(title="Orders")
    view.page.goto(f"{view.page.url}/tasks/1")
    view.opened.get_by_role("link", name="Hire for it").click()
    name = view.page.get_by_label("Name", exact=True)
    name.fill("Ada")
    view.press("Hire", "#view")
    expect(name).to_have_attribute("aria-invalid", "true")
    name.fill("Eve Two")
    view.press("Hire", "#view")
    expect(view.opened.get_by_role("heading", name="Eve Two")).to_be_visible()
    assert room.sam.list_tasks(id=1)["tasks"][0]["assignee"] == "Eve Two"


def test_the_conversation_stays_at_its_end_when_a_browser_opens_beside_it(laptop, view):
    laptop.hire("eve", browser=True)
    laptop.entries = [{"kind": "reply", "text": f"Line {number}. " + "Pears " * 14} for number in range(30)]
    held = []
    view.page.route("**/browser?*", lambda route: held.append(route), times=1)
    view.page.locator("#agent-eve").click()
    expect(view.opened.get_by_text("Line 29")).to_be_in_viewport()
    held[0].continue_()
    expect(view.opened.get_by_role("group", name="Its browser")).to_contain_text("localhost:14000")
    expect(view.opened.get_by_text("Line 29")).to_be_in_viewport()
