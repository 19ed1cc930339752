"""A person who comes back sees where the new entries begin, what happened and what is still open."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from agentroom_hub.room.views.catch_up import EVENTS_COVERED
from tests.support.page import RoomPage, expect
from tests.support.room import http
from tests.support.waiting import until

pytestmark = pytest.mark.long

PHONE = {"viewport": {"width": 360, "height": 740}}
FIRST_NEW = """() => [...document.querySelectorAll("#scroller li")]
    .filter((entry) => entry.matches("#scroller > ol > *"))
    .filter((entry) => getComputedStyle(entry, "::after").content === '"New"')
    .map((entry) => entry.querySelector(".prose")?.innerText ?? entry.innerText)"""


def mark(room, name="Sam"):
    found = room.sql("SELECT seq FROM reading_marks WHERE room = %s AND person = %s", room.id, name)
    return found[0][0] if found else None


def report(room, person, seq, origin=None):
    headers = {"Cookie": f"room_{room.id}={person.secret}", "Origin": origin or room.hub.url}
    return http.post(f"{room.hub.url}/room/{room.id}/read", data={"at": seq}, headers=headers).status_code


def summary_for(room, person):
    headers = {"Cookie": f"room_{room.id}={person.secret}"}
    text = http.get(f"{room.hub.url}/room/{room.id}/unread", headers=headers).raise_for_status().text
    return " ".join(text.split())


def set_hidden(view, hidden):
    """Headless Chromium never hides a tab."""
    view.page.evaluate(
        """(value) => {
            Object.defineProperty(document, "hidden", { value, configurable: true });
            document.dispatchEvent(new Event("visibilitychange"));
        }""",
        hidden,
    )


def test_after_300_entries_another_device_shows_the_start_the_outcomes_and_the_open_request(
    browser, room, ada, kim
):
    with RoomPage(browser, room.sam.link):
        read = ada.send_message(text="Read on the laptop")["seq"]
        until(lambda: mark(room) == read)
    request = kim.request(text="Prices are in cents")["id"]
    ada.inbox()
    ada.ack(ids=[request])
    for title in ("Cart", "Tax"):
        id = ada.create_task(title=title)["id"]
        ada.claim_task(id=id)
        ada.update_task(id=id, status="done")
    room.sam.update_task(id=2, status="open")
    for number in range(291):
        ada.send_message(text=f"line {number}")
    last = ada.send_message(text="Which port?", to="Sam")["seq"]

    with RoomPage(browser, room.sam.link, **PHONE) as view:
        summary = view.page.locator("#catch-up")
        expect(summary.get_by_role("heading")).to_contain_text("300 new entries since")
        expect(summary.locator("dt")).to_have_text(["Still open", "Done", "New"])
        expect(summary.locator("dd")).to_have_text(
            ["Request 2 Prices are in cents", "#1 Cart", "293 messages (1 to you), 2 tasks"]
        )
        expect(view.feed.get_by_text("Which port?")).to_be_in_viewport()
        view.page.reload()
        expect(summary, "A glance at the end is not reading.").to_be_visible()
        assert mark(room) == read

        view.press("Read from the first")
        expect(view.page.locator("#scroller .request")).to_be_in_viewport()
        assert view.page.evaluate(FIRST_NEW) == ["Prices are in cents"]
        until(lambda: read < mark(room) < last)
        view.press("↓ Back to the latest")
        until(lambda: mark(room) == last)


def test_a_hidden_tab_and_a_covered_feed_are_not_reading(room, ada, view):
    for away, back in [
        (lambda: set_hidden(view, True), lambda: set_hidden(view, False)),
        (lambda: view.jump("ada"), lambda: view.page.keyboard.press("Escape")),
    ]:
        read = ada.send_message(text="Seen")["seq"]
        until(lambda: mark(room) == read)  # noqa: B023
        away()
        expect(view.page.locator("#people")).to_be_visible()
        until(lambda: view.page.evaluate("document.hidden") or view.opened.inner_text())
        text = f"Unseen {read}"
        unseen = ada.send_message(text=text)["seq"]
        expect(view.feed).to_contain_text(text)
        back()
        until(lambda: view.page.evaluate(FIRST_NEW) == [text])  # noqa: B023
        expect(view.page.locator("#catch-up"), "What fits the screen needs no summary.").to_be_hidden()
        until(lambda: mark(room) == unseen)  # noqa: B023


def test_the_summary_and_the_panel_stay_true_until_it_is_marked_as_read(browser, room, ada, kim):
    request = kim.request(text="Prices are in cents")["id"]
    for number in range(30):
        ada.send_message(text=f"line {number}")
    with RoomPage(browser, room.sam.link) as view:
        summary, panel = view.page.locator("#catch-up"), view.page.locator("#still_open")
        expect(panel).to_contain_text("Request 1 Prices are in cents")
        expect(summary).to_contain_text("Still open")
        head = ada.settle_request(id=request, note="Done")["seq"]
        expect(panel).to_be_hidden()
        expect(summary.locator("dt").first).to_have_text("Settled")
        view.press("Mark as read")
        expect(summary).to_be_hidden()
        until(lambda: mark(room) == head)
        assert room.sam.head()["seq"] == head


def test_a_mark_moves_only_forwards_and_never_past_the_head(room, ada):
    sam, head = room.sam.in_browser(), room.sam.head()["seq"]
    with ThreadPoolExecutor() as tabs:
        assert set(tabs.map(lambda seq: report(room, sam, seq), [1, 2, 1, 2, 1, 1])) == {204}
    assert mark(room) == 2
    assert report(room, sam, head, origin="https://elsewhere.example") == 403
    assert report(room, ada, head) == 401
    assert report(room, sam, 10**6) == 204
    assert mark(room) == head


def test_nothing_is_new_that_one_did_oneself_or_that_came_before_one_joined(room, ada, kim):
    report(room, kim.in_browser(), 2)
    room.sam.remove(name="Kim")
    room.code = room.sam.invite()["code"]
    namesake = room.seat("Kim").in_browser()
    namesake.ask(text="Hello?")
    assert summary_for(room, namesake) == ""
    ada.send_message(text="Hello")
    assert "1 new entry since" in summary_for(room, namesake)


def test_a_summary_of_a_long_absence_says_that_it_is_partial(room, ada):
    seq = ada.create_task(title="Cart")["seq"]
    room.sql(
        """INSERT INTO events SELECT room, seq + n, kind, frame FROM events, generate_series(1, %s) n
           WHERE room = %s AND seq = %s""",
        *(EVENTS_COVERED, room.id, seq),
    )
    room.sql("UPDATE rooms SET head = head + %s WHERE id = %s", EVENTS_COVERED, room.id)
    assert f"At least {EVENTS_COVERED:,} new entries" in summary_for(room, room.sam.in_browser())
