"""Ways into the feed, threads, folded lines, and a phone's width."""

import re
from contextlib import contextmanager, nullcontext

import pytest

from agentroom_hub.room.views import details
from agentroom_hub.room.views.feed import ENTRIES
from tests.support.page import RoomPage, expect
from tests.support.waiting import until
from tests.web.test_live_page import assert_equals_a_reload

pytestmark = pytest.mark.long


def chatter(agent, count):
    return [agent.send_message(text=f"line {number}")["seq"] for number in range(count)]


def open_at(view, room, seq):
    view.page.goto(f"{room.hub.url}/room/{room.id}?at={seq}")
    view.wait_until_live()
    return view.page.locator("#scroller [aria-current]")


def test_an_old_event_opens_marked_among_its_neighbours_and_scrolls_on_to_the_end(browser, room, ada):
    seqs = chatter(ada, 4 * ENTRIES)
    with RoomPage(browser, room.sam.link) as view:
        marked = open_at(view, room, seqs[80])
        said, scroller = view.page.locator("#scroller .prose:visible"), view.page.locator("#scroller")
        expect(marked).to_contain_text("line 80")
        for number in (79, 80, 81):
            expect(scroller.get_by_text(f"line {number}", exact=True)).to_be_in_viewport()
        expect(scroller.get_by_text("line 200", exact=True)).to_have_count(0)

        ada.send_message(text="meanwhile")
        room.sam.bring("cy").leave()
        expect(view.feed).to_contain_text("removed cy")
        expect(marked).to_be_in_viewport()

        until(lambda: scroller.evaluate("it => void it.scrollTo(0, 1e9)") or view.feed.is_visible())
        until(
            lambda: scroller.evaluate("it => void it.scrollTo(0, 0)") or said.first.inner_text() == "line 0"
        )
        expect(said).to_have_text([*(f"line {number}" for number in range(4 * ENTRIES)), "meanwhile"])


def test_a_thread_leads_to_its_place_which_stays_live_and_has_a_way_back(browser, room, ada):
    request = room.sam.request(text="Old")["id"]
    chatter(ada, 2 * ENTRIES)
    with RoomPage(browser, room.sam.link) as view:
        view.page.locator("#still_open").get_by_role("link").click()
        view.opened.get_by_role("link", name="Show in the feed").click()
        marked = view.page.locator("#scroller [aria-current]")
        expect(marked).to_be_in_viewport()
        view.wait_until_live()
        settled = ada.settle_request(id=request, note="At last")["seq"]
        expect(marked).to_contain_text("At last")
        view.press("↓ Back to the latest")
        expect(view.feed.get_by_text("settled")).to_be_in_viewport()
        expect(view.page).to_have_url(re.compile(f"{room.id}$"))
        assert open_at(view, room, settled).inner_text()


@pytest.fixture
def old_request(room, ada):
    """It is far enough back that its place does not meet the latest entries."""
    request = room.sam.request(text="Old")
    chatter(ada, 2 * ENTRIES)
    return request


def jump_to(view, seq):
    view.page.evaluate("seq => document.dispatchEvent(new CustomEvent('feed:open', {detail: {seq}}))", seq)
    return view.page.locator("#scroller [aria-current]")


@contextmanager
def answer_held_back(view):
    """The hub has read its answer when `was_read` returns, and the page gets the body after the block."""
    view.page.evaluate("""() => {
        const usual = fetch;
        const released = new Promise((resume) => (window.release = () => (window.fetch = usual, resume())));
        window.fetch = async (address, options) => {
            if (!address.includes("/around?")) return usual(address, options);
            window.wasRead = false;
            const text = await (await usual(address, options)).text();
            window.wasRead = true;
            return Object.assign(new Response(), {
                text: () => released.then(() => text),
                json: () => released.then(() => JSON.parse(text)),
            });
        };
    }""")
    yield lambda: until(lambda: view.page.evaluate("window.wasRead"))
    view.page.evaluate("release()")


@pytest.mark.parametrize("connected", [True, False])
def test_old_entries_get_the_update_that_overtakes_them(ada, old_request, view, connected):
    with answer_held_back(view) as was_read:
        marked = jump_to(view, old_request["seq"])
        was_read()
        with nullcontext() if connected else view.socket_down():
            ada.settle_request(id=old_request["id"], note="At last")
        expect(view.feed).to_contain_text("settled")
    expect(marked).to_contain_text("At last")


def test_renewing_old_entries_does_not_undo_an_update(ada, old_request, view):
    marked = jump_to(view, old_request["seq"])
    expect(marked).to_be_in_viewport()
    with answer_held_back(view) as was_read:
        with view.socket_down():
            marked.evaluate("entry => entry.dataset.unrenewed = ''")
        was_read()
        ada.settle_request(id=old_request["id"], note="At last")
        expect(marked).to_contain_text("At last")
    expect(marked).not_to_have_attribute("data-unrenewed", "")
    expect(marked).to_contain_text("At last")


def test_old_entries_are_renewed_at_the_next_update_if_the_first_try_fails(ada, old_request, view):
    marked = jump_to(view, old_request["seq"])
    expect(marked).to_be_in_viewport()
    view.page.route("**/around?*", lambda route: route.abort())
    with view.page.expect_event("requestfailed", lambda sent: "/around?" in sent.url), view.socket_down():
        ada.settle_request(id=old_request["id"], note="At last")
    view.page.unroute_all(behavior="wait")
    ada.send_message(text="Any update")
    expect(marked).to_contain_text("At last")


def test_old_entries_show_that_an_agent_left_though_a_namesake_came_in_the_same_update(
    room, ada, bob, view, start_hub
):
    old = ada.send_message(text="Old")
    bob.inbox()
    bob.ack(ids=[old["id"]], note="Noted")
    chatter(ada, 2 * ENTRIES)
    view.page.reload()
    view.wait_until_live()
    marked = jump_to(view, old["seq"])
    expect(marked).to_contain_text("acknowledged")
    # With no Redis between them, the page's hub learns of both changes at once.
    other = start_hub(DATABASE_URL=room.hub.database_url)
    bob.via(other).leave()
    room.sam.via(other).bring("bob")
    room.sam.create_task(title="Any update")
    expect(marked).to_contain_text("bob left")


def test_an_event_with_no_entry_opens_the_entry_that_shows_it(room, ada, view):
    request = room.sam.request(text="Drop it")["id"]
    ada.inbox()
    chatter(ada, 2)
    acknowledged = ada.ack(ids=[request], note="Agreed")["seq"]
    leased = [ada.claim_paths(paths=[path])["seq"] for path in ("a.py", "b.py")]
    expect(open_at(view, room, acknowledged)).to_contain_text("Agreed")
    expect(open_at(view, room, leased[0]).get_by_text("a.py")).to_be_visible()


@pytest.mark.parametrize(("at", "words"), [("9999", "no event 9999"), ("x", "whole number")])
def test_a_place_that_is_not_there_says_so_and_shows_the_end(room, view, at, words):
    open_at(view, room, at)
    expect(view.page.locator("#toast")).to_contain_text(words)
    expect(view.feed.get_by_text("opened the room")).to_be_in_viewport()


def test_a_thread_is_whole_from_any_of_its_messages(room, ada, bob, view):
    first = ada.send_message(text="one")["id"]
    second = bob.send_message(text="two", reply_to=first)["id"]
    ada.send_message(text="unrelated")
    deep = ada.send_message(text="three", reply_to=second)["id"]
    branch = room.sam.ask(text="four", reply_to=first)["id"]
    for id in (first, second, deep, branch):
        view.page.goto(f"{room.hub.url}/room/{room.id}/messages/{id}")
        expect(view.opened.locator(".message > .prose")).to_have_text(["one", "two", "three", "four"])


def test_a_reply_to_an_acknowledgement_is_in_the_requests_thread(room, ada, bob, view):
    request = room.sam.request(text="Drop it")["id"]
    lead, other = (ada, bob) if room.sam.snapshot()["requests"][0]["lead"] == "ada" else (bob, ada)
    other.inbox()
    other.ack(ids=[request], note="No")
    lead.send_message(text="Why not?", reply_to=lead.read_inbox()["messages"][-1]["id"])
    view.page.goto(f"{room.hub.url}/room/{room.id}/messages/{request}")
    expect(view.opened.locator(".message > .prose")).to_have_text(["Drop it", "Why not?"])


def test_a_long_thread_can_be_walked_to_its_end(room, ada, bob, view):
    id = None
    for number in range(details.ROWS + 5):
        id = (ada, bob)[number % 2].send_message(text=f"turn {number}", reply_to=id)["id"]
    view.page.goto(f"{room.hub.url}/room/{room.id}/messages/1")
    view.opened.get_by_role("link", name="5 later messages").click()
    expect(view.opened.locator("[aria-current]")).to_be_in_viewport()
    expect(view.opened.locator(".message > .prose").last).to_have_text(f"turn {details.ROWS + 4}")


def test_lease_changes_fold_into_one_line_and_push_no_entry_out(room, ada, bob, view):
    ada.send_message(text="Starting")
    bob.claim_paths(paths=["web/"])
    fold = view.feed.locator(".fold")
    expect(fold).to_contain_text("bob leased web/")
    for number in range(ENTRIES // 2 + 1):
        ada.claim_paths(paths=[f"src/{number}.py"])
        ada.release_paths(paths=[f"src/{number}.py"])
    expect(fold.locator("summary")).to_have_text("103 lease changes, last ada no longer holds src/50.py")
    assert_equals_a_reload(view)
    fold.locator("summary").click()
    expect(fold.locator("li").first).to_have_text("83 earlier changes")
    expect(view.feed.get_by_text("Starting")).to_be_visible()


def test_every_entry_has_its_time(room, ada, view):
    ada.claim_paths(paths=["a.py"])
    ada.report_activity(calls=[{"tool": "Bash", "detail": "make"}])
    ada.propose_contract_change(doc="api", reason="First", content="GET /\n")
    ada.send_message(text="Done")
    expect(view.feed).to_contain_text("Done")
    assert {entry.locator("time:visible").count() for entry in view.feed.locator("> li").all()} == {1}


def test_an_agents_view_has_nothing_of_an_earlier_namesake(room, bob, view):
    bob.send_message(text="The earlier bob")
    bob.report_activity(calls=[{"tool": "Bash", "detail": "make earlier"}])
    bob.leave()
    room.sam.bring("bob").send_message(text="The second bob")
    view.page.goto(f"{room.hub.url}/room/{room.id}/agents/bob")
    expect(view.opened).to_contain_text("The second bob")
    expect(view.opened).not_to_contain_text("earlier")


@pytest.mark.parametrize("width", [360, 390])
def test_a_requests_header_fits_a_phone(browser, room, width):
    room.sam.bring("a" * 64)
    for name in ("Christopher", "W" * 64):
        room.seat(name).request(text="Prices are in cents")
    with RoomPage(browser, room.sam.link, viewport={"width": width, "height": 800}) as view:
        headers = view.feed.locator(".request header")
        expect(headers.get_by_role("button", name="Withdraw")).to_have_count(2)
        for header in headers.all():
            assert header.bounding_box()["height"] < 100
            assert header.locator(".quiet").bounding_box()["height"] < 25
        name = headers.first.locator(".who")
        assert name.evaluate("name => name.scrollWidth <= name.clientWidth")
        assert name.bounding_box()["height"] < 25
        assert view.page.locator("#scroller").evaluate("it => it.scrollWidth <= it.clientWidth")
