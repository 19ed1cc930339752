"""The review of a change whose diff comes from a real runner and a real repository."""

import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from agentroom_hub.protocol import limits
from tests.support.landing import Developer, write
from tests.support.page import expect

pytestmark = pytest.mark.long

LINES = 20_000
# Generous, for a machine that is shared. Reading all the lines at once takes far longer.
STALL_SECONDS = 3
WATCH_FOR_STALLS = """() => {
    window.longest = 0;
    new PerformanceObserver((list) => {
        for (const { duration } of list.getEntries()) window.longest = Math.max(window.longest, duration);
    }).observe({ type: "longtask" });
}"""


@pytest.fixture
def sams(room, machine, clone):
    """Its commands run as processes, since Playwright's event loop is running in this one."""
    return Developer(room.sam, machine, clone)


def test_comments_reach_the_agent_and_the_next_look_shows_only_what_is_new(room, ada, start_shop, view):
    shop = start_shop(files={"notes": "A file that becomes a folder\n"})
    ada.create_task(title="Checkout")
    ada.claim_task(id=1)
    write(shop.worktree("checkout"), {"notes": None})
    files = {"pay.py": 'def pay(user):\n    return "@" in user\n', "notes/first.txt": "First\n"}
    shop.git("add", "--all", cwd=shop.worktree("checkout"))
    change = shop.submit("checkout", files, "--task", 1)
    view.needs.get_by_role("link", name="Review").click()
    pay = view.opened.locator('.file[data-path="pay.py"]')
    expect(pay.locator(".keyword")).to_have_text(["def", "return", "in"])
    expect(pay.locator(".string")).to_have_text('"@"')
    expect(view.opened.locator('.file[data-path="notes"] [data-new] code')).to_have_text(
        ["A file that becomes a folder"]
    )
    expect(view.opened).to_contain_text("no text conflict with main")
    expect(view.opened).to_contain_text("tests pass on this commit")
    expect(view.opened.get_by_role("link", name="Since your last look")).to_be_hidden()
    pay.get_by_role("button", name="Comment on line 2").click()
    view.page.keyboard.type("Use the validator")
    view.press("Send back")
    expect(view.opened.locator("#reviews")).to_contain_text("sent back")
    assert "On `pay.py`, line 2:\n> Use the validator" in ada.inbox()

    shop.submit("checkout", {"pay.py": "def pay(user):\n    return is_valid(user)\n"}, "--task", 1)
    view.page.reload()
    view.opened.get_by_role("link", name="Since your last look").click()
    expect(view.opened.locator(".file")).to_have_count(1)
    expect(pay.locator(".removed + .remark")).to_contain_text("Use the validator")
    expect(view.opened).to_contain_text("tests pass on this commit")
    view.press("Approve")
    expect(view.opened).to_contain_text("landed as", timeout=60_000)
    assert change["landed_as"] == shop.main


@pytest.mark.parametrize("files", [1, 400])
def test_20000_lines_open_without_stalling_the_page_or_the_hub(room, shop, view, files):
    def code(file):
        return "".join(
            f'value_{file}_{line} = call("text", {line})  # why\n' for line in range(LINES // files)
        )

    shop.submit("large", {f"part{file:03}.py": code(file) for file in range(files)})
    page, rows, waits, is_reading = view.page, view.opened.locator(".added"), [], True

    def time_the_hub():
        with httpx.Client() as client:
            while is_reading:
                waits.append(client.get(f"{room.hub.url}/healthz").elapsed.total_seconds())
                time.sleep(0.05)

    page.evaluate(WATCH_FOR_STALLS)
    with ThreadPoolExecutor() as threads:
        timing = threads.submit(time_the_hub)
        try:
            started = time.monotonic()
            view.needs.get_by_role("link", name="Review").click()
            expect(rows.first).to_be_visible()
            opened = time.monotonic() - started
            expect(view.opened.locator(".file")).to_have_count(files)
            assert rows.count() <= limits.DIFF_LINES
            view.opened.locator(".unread").last.scroll_into_view_if_needed()
            later = f"value_{files - 1}_{min(LINES // files - 1, 1000)} ="
            expect(view.opened.locator(".added", has_text=later).locator(".string")).to_be_attached()
        finally:
            is_reading = False
    timing.result()
    longest = page.evaluate("window.longest") / 1000
    print(f"Opened in {opened:.2f} s. Longest stalls: page {longest:.2f} s, hub {max(waits):.2f} s")
    assert rows.count() < LINES / 5
    assert max(longest, *waits) < STALL_SECONDS
