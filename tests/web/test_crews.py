"""A crew on the page, from its three questions to its report, with a played runner."""

import re

import pytest

from tests.support.page import RoomPage, expect
from tests.support.played_crew import PlayedCrew
from tests.support.played_runner import PlayedRunner
from tests.support.room import http

MARKUP = "<img src=x onerror=alert(1)>"


def html_for(room, person, path=""):
    headers = {"Cookie": f"room_{room.id}={person.in_browser().secret}"} | (
        {"HX-Request": "true"} if path else {}
    )
    answer = http.get(f"{room.hub.url}/room/{room.id}{path}", headers=headers).raise_for_status()
    return " ".join(answer.text.split())


def test_three_questions_on_a_phone_hire_a_crew_and_the_answers_outlast_a_reload(browser, room, kim, laptop):
    laptop.set_rules(review="agent")
    theirs = PlayedRunner(kim, id="cd" * 8, name="tower", open_to=["Sam"])
    with theirs, RoomPage(browser, room.sam.link, viewport={"width": 390, "height": 844}) as view:
        page = view.page
        expect(page.locator("#filters a:visible")).to_have_text(["Feed", "Board"])
        page.get_by_role("link", name="Hire a crew").click()
        expect(view.opened).to_contain_text("Each change lands on main without you")
        laptop.set_rules(review="person")
        expect(view.opened).to_contain_text("Only a person can land on main here")
        page.get_by_label("What is the goal?").fill("Guest checkout")
        page.get_by_label("tower").check()
        page.get_by_label("Claude Code").uncheck()
        view.press("Hire the crew")
        expect(page.locator("[name=agents]:invalid")).to_have_count(1)
        page.get_by_label("Codex").check()
        page.get_by_label("At every change").check()
        page.get_by_text("Limits").click()
        page.get_by_label("Thrifty").check()
        page.get_by_label("Budget in US dollars").fill("lots")
        page.reload()
        view.press("Hire the crew")
        expect(view.opened.get_by_role("alert")).to_have_text("This must be a number, such as 7.50.")
        page.get_by_label("Budget in US dollars").fill("7.5")
        view.press("Hire the crew")
        expect(view.opened).to_contain_text("lead-1 is planning")
        assert page.url.endswith("/crews/1")
    crew = room.sam.list_crews()["crews"][0]["crew"]
    chosen = [crew[each] for each in ("machines", "hosts", "check_in", "thrifty")]
    assert chosen == [[laptop.id, theirs.id], ["codex"], "each", True]
    assert crew["budget"] == {"dollars": 7.5, "tokens": 7_500_000, "tries": 5}


@pytest.mark.long
def test_a_plan_is_edited_and_approved_and_the_crew_is_followed_to_its_report(room, ada, hire_crew, view):
    page, opened, card = view.page, view.opened, view.page.locator("#crews")
    crew = hire_crew(review="person", budget=10, goal=f"Guest checkout\n{MARKUP}")
    crew.lead.propose_contract_change(doc="api", reason="First", content="POST /guests\n")
    crew.propose("Models", {"title": "Orders", "depends_on": [1], "description": MARKUP}, "Spare")
    expect(page.locator("#agent-lead-1")).to_contain_text("Leads Guest checkout")
    expect(view.needs).to_have_text([re.compile(r"A plan for Guest checkout\s+3 tasks")])
    view.needs.get_by_role("link", name="Review").click()
    expect(opened.locator("#planned-2")).to_contain_text(re.compile(rf"After #1\s+{re.escape(MARKUP)}"))
    page.get_by_label("A note on the plan").fill("Keep the sign-in page.")
    view.press("Remove #3", confirm=True)
    opened.get_by_role("link", name="Add a task").click()
    page.get_by_label("Title").fill("Mail")
    view.press("Create task")
    expect(opened.locator(".planned b")).to_have_text(["#1 Models", "#2 Orders", "#4 Mail"])
    page.route("**/crews/1", lambda route: route.abort())
    crew.lead.update_task(id=4, description="Unseen")
    view.press("Approve")
    expect(page.get_by_role("alert")).to_contain_text("The plan has changed since you saw it")
    page.unroute_all()
    page.reload()
    expect(opened).to_contain_text("Unseen")
    expect(opened.locator(".proposal")).to_contain_text("POST /guests")
    view.press("Approve")
    expect(page.locator("#contract")).to_contain_text("v1")
    assert crew["goal"].endswith("Keep the sign-in page.")

    crew.land(1)
    crew.report(crew.lead.name, "idle", cost=10.4)
    expect(card).to_contain_text(re.compile(r"1 of 3 done ·\s+\d+ s ·\s+\$10.40 of \$10"))
    expect(view.needs).to_contain_text("It has spent $10.40")
    expect(page.get_by_label("New budget in US dollars")).to_have_value("16")
    view.press("Resume", "#view")
    expect(card).to_contain_text("of $16")
    crew.land(2)
    room.sam.update_task(id=4, status="cancelled")
    crew.sync()
    whole = crew.deliver("All is well.")
    report = opened.locator("#crew-report")
    expect(report.locator("h4").first).to_contain_text("Only on the crew's branch")
    room.sam.review_change(**whole, accept=True)
    crew.push(whole)
    crew.end_retired()
    expect(card).to_be_hidden()
    page.keyboard.press("Escape")
    view.needs.get_by_role("link", name="Open the report").click()
    expect(report.locator("h4, b")).to_have_text(
        [
            "✓ Landed on main · 2",
            "#1 Models",
            "#2 Orders",
            "✕ Not done · 1",
            "#4 Mail",
            "In the lead's own words",
        ]
    )
    kinds = view.feed.locator("[data-kind]").evaluate_all("lines => lines.map(line => line.dataset.kind)")
    assert not {"agent.removed", "task.created", "task.edited", "crew.ended"} & set(kinds)
    assert [kinds.count(each) for each in ("agent.joined", "task.claimed", "task.moved")] == [1, 3, 1]


def test_each_reader_is_told_once_and_only_what_is_theirs(room, kim, laptop):
    laptop.set_rules(review="person")
    crew = PlayedCrew(laptop).start("Models", "Orders")
    crew.land(1)
    change = crew.submit(2, passed=None)
    board = html_for(room, room.sam, "/tasks")
    assert "waits for the crew&#39;s reviewer" in board
    assert "only on the crew's branch" in board
    assert "for the crew's own branch" in html_for(room, room.sam, f"/changes/{change['id']}")
    assert "Assign to" not in html_for(room, room.sam, "/tasks/2/edit")

    crew.report(crew.worker(2).name, "signed out")
    assert [each["kind"] for each in room.sam.list_needs()["needs"]] == ["agent"]
    room.sam.pause(agent=crew.lead.name)
    assert re.search("is held up</a>.{,200}lead-1 is paused", html_for(room, room.sam))
    assert "extend_crew" in html_for(room, room.sam, "/crews/1")
    assert "extend_crew" not in html_for(room, kim, "/crews/1")
    assert "1 of 2 done" in html_for(room, kim, "/crews")
    assert "Crew 1: Guest checkout" in html_for(room, kim, "/choices?q=guest")
    summary = html_for(room, kim, "/unread")
    assert "Guest checkout</bdi></b></a> is at work" in summary
    assert "worker-" not in summary
