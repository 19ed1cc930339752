"""Search results, who holds a file, and reaching each part of the page by keyboard."""

import html
import re

import httpx
import pytest

from tests.support.page import RoomPage, expect
from tests.support.room import Room, http
from tests.support.waiting import until

pytestmark = pytest.mark.long


@pytest.fixture
def fetch(room):
    """Gives the HTML of an address in the room."""
    with httpx.Client(headers={"HX-Request": "true"}, trust_env=False) as client:
        client.get(room.sam.link)
        home = f"{room.hub.url}/room/{room.id}"
        yield lambda path, **query: client.get(f"{home}/{path}", params=query).raise_for_status().text


def test_words_beside_any_punctuation_notes_contract_text_and_paths_are_found(room, ada, view):
    ada.send_message(text="Retry logic—backoff, as the “ledger” says")
    request = room.sam.request(text="Round down")["id"]
    ada.inbox()
    ada.ack(ids=[request], note="Except refunds")
    ada.propose_contract_change(doc="api", reason="First", content="GET /invoices\n")
    ada.create_task(title="Mail", paths=["src/receipts/**"])
    for word in ("backoff", "ledger", "refunds", "invoices", "receipts"):
        view.jump(word)
        expect(view.opened).to_contain_text(word)
        view.page.keyboard.press("Escape")
        expect(view.opened).to_be_empty()


def test_268_hits_are_counted_dated_and_paged_and_lead_into_the_feed(room, ada, view):
    ada.create_task(title="Sell pears")
    for number in range(267):
        ada.send_message(text=f"pears {number}")
    until(lambda: ada.search_room(query="pears")["complete"])
    view.page.goto(f"{view.page.url}/search?q=pears")
    expect(view.opened.get_by_role("heading")).to_have_text("268 results for “pears”")
    seen = []
    for start in range(0, 268, 50):
        expect(view.opened.locator(".pager")).to_contain_text(
            f"{start + 1}\u2013{min(start + 50, 268)} of 268"
        )
        seen += view.opened.locator(".result:has(time[title]) .hit").all_inner_texts()
        if start < 250:
            view.opened.get_by_role("link", name="Next").click()
    assert seen == [*(f"pears {number}" for number in reversed(range(267))), "Sell pears"]

    view.opened.get_by_role("link", name="Tasks · 1").click()
    expect(view.opened.locator(".hit")).to_have_text(["Sell pears"])
    view.opened.get_by_role("searchbox").fill("pears 7")
    expect(view.opened.locator(".hit")).to_have_count(11)
    view.opened.get_by_role("link", name="Show in feed").last.click()
    expect(view.page.locator("#scroller").get_by_text("pears 7", exact=True)).to_be_in_viewport()


def test_tool_calls_are_found_on_the_page_until_they_are_deleted(start_hub):
    room = Room(hub := start_hub())
    ada = room.sam.bring("ada")
    cookie = {"Cookie": f"room_{room.id}={room.sam.in_browser().secret}", "HX-Request": "true"}

    def hits():
        return http.get(f"{hub.url}/room/{room.id}/search?q=deploy", headers=cookie).text.count("<mark>")

    for count in (1, 2):
        ada.report_activity(calls=[{"tool": "Bash", "detail": "make deploy"}])
        assert hits() == count
    assert ada.search_room(query="deploy")["others"] == []
    for table in ("activity", "search_entries"):
        room.sql(f"UPDATE {table} SET at = at - interval '15 days'")
    hub.stop()
    hub.start()
    until(lambda: hits() == 0)


def test_ctrl_k_says_who_holds_a_file_and_the_leases_can_be_filtered(ada, bob, view):
    ada.claim_paths(paths=["src/app.py"])
    bob.claim_paths(paths=["web/**"])
    view.page.keyboard.press("Control+k")
    view.page.keyboard.type("src/app.py")
    expect(view.page.get_by_role("option").first).to_have_text("ada holds src/app.py")
    view.page.keyboard.press("Enter")
    rows, box = view.opened.locator(".lease code"), view.opened.get_by_role("searchbox")
    expect(rows).to_have_text(["src/app.py"])
    box.clear()
    expect(rows).to_have_text(["src/app.py", "web/**"])
    box.press_sequentially("web/cart.js")
    expect(rows).to_have_text(["web/**"])
    box.press("Enter")
    bob.release_paths()
    expect(view.opened).to_contain_text("web/cart.js is free")
    expect(box).to_be_focused()
    view.page.reload()
    expect(box).to_have_value("web/cart.js")


def test_a_path_is_understood_as_people_type_it(room, ada, kim, fetch):
    ada.claim_paths(paths=["src/app.py", "src/api/**", "docs/Café.md", "my notes/**"])
    kim.bring("cy", project="site").claim_paths(paths=["**/*.css", "*.json"])
    app, api = "ada holds src/app.py main", "ada holds src/api/**, which covers it"
    expected = {
        "src/app.py": [app],
        " `./src/app.py:12` ": [app],
        ".\\src\\app.py": [app],
        "SRC/App.py": ["ada holds src/app.py, which covers it main"],
        "/home/sam/shop/src/app.py": ["ada holds src/app.py, which covers it main"],
        "src/app": [app],
        "CAFE\u0301": ["ada holds docs/Café.md main"],
        "src/api/orders.py": [f"{api} main"],
        "api/orders.py": [
            f"{api} if it is in there main",
            "api/orders.py is free, if that is its whole path",
        ],
        "my notes/a.txt": ["ada holds my notes/**, which covers it main"],
        "lib/dark.css": ["cy holds **/*.css, which covers it site"],
        "src/other.py": ["src/other.py is free"],
        "package.json": ["package.json is never leased"],
        "../outside.py": [],
        "pears": [],
        "{" * 100: [],
    }

    def answers(typed):
        group = re.search(r'"Files">(.*?)</div>', fetch("choices", q=typed), re.DOTALL)
        lines = html.unescape(re.sub("<.*?>", "", group[1] if group else "")).splitlines()
        return [line.strip() for line in lines if line.strip()]

    assert {typed: answers(typed) for typed in expected} == expected
    assert [fetch("leases", q=name).count('class="row lease"') for name in ("ADA", "site", " ")] == [4, 2, 6]


@pytest.mark.parametrize("width", [1440, 360])
def test_the_keyboard_reaches_each_part_in_a_few_presses(browser, room, ada, width):
    ada.record_decision(what="Prices are in cents", why="Floats round")
    with RoomPage(browser, room.sam.link, viewport={"width": width, "height": 800}) as view:
        page, keys, home = view.page, view.page.keyboard, view.page.url
        parts = {"Needs you": "queue", "message": "draft", "feed": "scroller", "people agents": "members"}
        for presses, part in enumerate([*parts.values(), "work"], 1):
            # A form covers the feed and hides the message box.
            page.goto(f"{home}/settings")
            for key in ["Tab"] * presses + ["Enter"]:
                keys.press(key)
            expect(page.locator(f"#{part}")).to_be_focused()
            expect(page.locator(f"#{part}")).to_be_in_viewport()
        for words, part in (parts | {"": "queue"}).items():
            view.jump(words)
            expect(page.locator(f"#{part}")).to_be_focused()
        ada.send_message(text="A change keeps the place", to="Sam")
        expect(view.needs).to_have_count(2)
        keys.press("Tab")
        expect(page.locator("#needs :focus")).to_be_visible()


def test_long_names_on_a_phone_hide_no_search_match_and_break_no_tier(room, view):
    room.seat("Maximiliane_Wolfeschlegelstein").request(text="Please keep the prices in cents")
    view.page.set_viewport_size({"width": 360, "height": 740})
    view.page.goto(f"{view.page.url}/settings")
    view.wait_until_live()
    own, other = (each.bounding_box() for each in view.opened.locator(".person-row .quiet").all())
    assert own["height"] == other["height"]
    view.page.keyboard.press("Control+k")
    view.page.keyboard.type("cents")
    expect(view.page.locator("#choices mark", has_text="cents")).to_be_in_viewport(ratio=1)
