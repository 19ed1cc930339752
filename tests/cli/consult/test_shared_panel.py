"""A panel on the page. It has its own file, because `consult` cannot run in-process beside a browser."""

import signal

from playwright.sync_api import expect

from tests.cli.consult.test_consult import start
from tests.support.advisors import PLAN, seat_panel
from tests.support.page import RoomPage
from tests.support.room import refused
from tests.support.waiting import until


def test_a_shared_panel_is_followed_live_and_its_plan_becomes_tasks(api, room, teammate, browser, kim):
    secret = "ghp_" + "a1B2" * 9
    api.script = {"a": f"<script>x</script> {secret} {'And so on. ' * 4000}\n{PLAN}", "b": api.held("Sound.")}
    seat_panel(teammate.machine, "draft_review_revise", api.advisor("a"), api.advisor("b"))
    with RoomPage(browser, kim.link) as page:
        process = start(teammate.machine, teammate.clone, "--share")
        page.page.get_by_role("link", name="Its advisors are sitting · 1 turn").click()
        expect(page.opened.locator(".turn")).to_contain_text(["<script>x</script>"])
        renewed = "SELECT due < now() + interval '61 seconds' FROM consults WHERE room = %s"
        until(lambda: room.sql(renewed, room.id) == [(True,)])
        process.send_signal(signal.SIGHUP)
        api.released.set()
        expect(page.opened.locator(".turn")).to_have_count(4)
        expect(page.opened.locator("#conclusion")).to_contain_text("The backfill locks orders.")
        expect(page.needs).to_contain_text("has a plan")
        page.press("Accept and create 2 tasks", "#view")
        expect(page.opened).to_contain_text("accepted by Kim")
        expect(page.needs).to_have_count(0)
    assert process.wait(20) == 0
    tasks = [(task["title"], task["paths"]) for task in kim.list_tasks()["tasks"]]
    assert tasks == [("Add the new table", ["src/api/**"]), ("Backfill it", [])]
    assert "Its tasks are #1, #2." in teammate.at_hub.inbox()
    assert secret not in str(kim.list_events())
    with refused("conflict"):
        kim.review_consult(id=1, accept=True)
