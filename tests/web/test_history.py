"""Finding things: filters, older history and search."""

import re

import httpx
import pytest

from agentroom_hub.room.views.feed import ENTRIES
from tests.support.page import RoomPage, expect
from tests.support.waiting import until

LINES = [f"line {number}" for number in range(2 * ENTRIES + 20)]


def test_history_comes_back_whole_and_holds_still_through_news_and_a_lost_connection(browser, room, ada):
    room.sam.request(text="An old decision")
    ada.report_activity(calls=[{"tool": "Bash", "detail": "make"}])
    for line in LINES:
        ada.send_message(text=line)
    with RoomPage(browser, room.sam.link) as view:
        said, scroller = view.feed.locator(".message > .prose:visible"), view.page.locator("#scroller")
        expect(said).to_have_text(LINES[-ENTRIES:])
        view.page.get_by_role("radio", name="Decisions").check()
        expect(said).to_have_text(["An old decision"])
        view.page.get_by_role("radio", name="Everything").check()

        def reach_the_start():
            scroller.evaluate("scroller => scroller.scrollTo(0, 0)")
            return view.feed.get_by_text("opened the room").count()

        until(reach_the_start)
        expect(view.feed.locator(".run")).to_be_visible()
        view.page.get_by_label("Tool activity").uncheck()
        expect(view.feed.locator(".run")).to_be_hidden()

        reading = view.feed.get_by_text("line 50", exact=True)
        reading.evaluate("line => line.scrollIntoView({block: 'center'})")
        top = reading.bounding_box()["y"]
        ada.settle_request(id=1, note="This makes an entry above the reader taller")
        expect(view.feed.locator(".outcome")).to_be_attached()
        assert reading.bounding_box()["y"] == pytest.approx(top, abs=2)

        with view.socket_down():
            ada.send_message(text="meanwhile")
        assert reading.bounding_box()["y"] == pytest.approx(top, abs=2)
        until(reach_the_start)
        expect(said).to_have_text(["An old decision", *LINES, "meanwhile"])
        view.press("↓ New below")
        expect(said.last).to_be_in_viewport()


def test_a_search_hit_opens_with_its_replies(ada, bob, view):
    asked = ada.send_message(text="Are totals in cents?")["id"]
    bob.send_message(text="Yes, integers.", reply_to=asked)
    view.jump("total cent")
    expect(view.opened.locator(".prose:not(.receipts *)")).to_have_text(
        ["Are totals in cents?", "Yes, integers."]
    )


def test_search_finds_words_as_people_type_them_and_only_in_this_room(room, ada, bob):
    ada.send_message(text="The CAFÉ's orders live in `src/api/order_items.py`")
    ada.create_task(title="Checkout", description="Take orders from guests")
    ada.propose_contract_change(doc="api", reason="Guests have no user", content="x")
    request = room.sam.request(text="No accounts")["id"]
    lead = {"ada": ada, "bob": bob}[room.sam.snapshot()["requests"][0]["lead"]]
    lead.settle_request(id=request, note="Ask for an email")
    type(room)(room.hub).sam.request(text="orders from guests by email")
    expected = {
        "order": ["tasks/1", "messages/1"],
        "  Café ITEMS.py ": ["messages/1"],
        "guest": ["proposals/1", "tasks/1"],
        "email": [f"messages/{request}"],
        "orders pears": [],
        "':* & !\\ (": [],
    }
    with httpx.Client(headers={"HX-Request": "true"}, trust_env=False) as client:
        client.get(room.sam.link)
        pages = {q: client.get(f"{room.hub.url}/room/{room.id}/search", params={"q": q}) for q in expected}
    hit = re.compile(rf'hit" href="/room/{room.id}/([^"]+)')
    assert {q: hit.findall(page.raise_for_status().text) for q, page in pages.items()} == expected
