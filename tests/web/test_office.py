"""The office: several rooms of one browser on one page."""

import pytest

from tests.support.page import CATCH_NOTIFICATIONS, RoomPage, expect
from tests.support.played_runner import PlayedRunner
from tests.support.room import Room
from tests.support.waiting import until
from tests.web.controls import keep_prompts

BADGE = "navigator.setAppBadge = async (count) => void (window.badge = count)"


def open_office(browser, hub, *links, **options):
    office = RoomPage(browser, links[0], **options)
    for link in links[1:]:
        office.page.request.get(link, max_redirects=0)
    office.page.add_init_script(BADGE)
    office.sockets = []
    office.page.on("websocket", lambda socket: office.sockets.append(socket))
    office.page.goto(f"{hub.url}/office")
    office.wait_until_live()
    return office


def part(office, name):
    return office.page.get_by_role("region", name=name, exact=True)


def prompt(room, agent, command):
    agent.ask_approval(key="one-key-for-all", tool="Bash", detail=command, seconds=600)
    keep_prompts(room)
    return lambda: agent.ask_approval(key="one-key-for-all", tool="Bash", detail=command, seconds=600)


@pytest.fixture
def rooms(hub):
    return [Room(hub, name) for name in ("api", "shop", "<b>docs")]


@pytest.fixture
def office(browser, hub, rooms):
    with open_office(browser, hub, *(each.sam.link for each in rooms)) as office:
        yield office


def test_three_rooms_change_at_once_and_a_prompt_is_answered_in_place(office, rooms):
    api, shop, docs = rooms
    ada, bob, cy = (each.sam.bring("ada") for each in rooms)
    with PlayedRunner(docs.sam) as laptop:
        ada.claim_task(id=ada.create_task(title="Orders")["id"])
        bob.report_activity(turn="working", calls=[{"tool": "Bash", "detail": "npm test"}])
        laptop.set_rules()
        laptop.test_base(passed=False)
        expect(part(office, "api").locator(".desk")).to_contain_text("#1 Orders")
        expect(part(office, "shop").locator(".desk")).to_contain_text("working")
        expect(part(office, "shop").locator(".desk")).to_contain_text("Bash npm test")
        expect(part(office, "<b>docs")).to_contain_text("tests fail")

        in_api, in_shop = prompt(api, ada, "make deploy"), prompt(shop, bob, "make deploy")
        expect(office.needs).to_have_count(3)
        expect(office.page).to_have_title("(3) Office · agentroom")
        assert office.page.evaluate("badge") == 3
        office.page.locator(f"#needs-{api.id}").get_by_label("Reason for denying").fill("Not on a Friday")
        office.press("Allow", f"#needs-{shop.id}")
        expect(office.needs).to_have_count(2)
        assert (in_shop()["state"], in_api()["state"]) == ("allowed", "waiting")
        office.press("Deny", f"#needs-{api.id}")
        expect(office.needs).to_have_count(1)
        assert in_api()["note"] == "Not on a Friday"
        cy.send_message(text="Which port?", to="Sam")
        office.page.locator(".need", has_text="Which port?").get_by_role("link", name="Open").click()
        expect(office.opened).to_contain_text("Which port?")


def test_twenty_rooms_cost_one_socket_and_ctrl_k_reaches_any_room_or_agent(browser, hub):
    rooms = [Room(hub, f"room {number}") for number in range(20)]
    with open_office(browser, hub, *(each.sam.link for each in rooms)) as office:
        for number, room in enumerate(rooms):
            room.sam.bring(f"agent-{number}")
        expect(office.page.locator(".desk")).to_have_count(20)
        assert len(office.sockets) == 1
        office.page.keyboard.press("Control+k")
        office.page.keyboard.type("AGENT-17\n")
        expect(office.page).to_have_url(f"{hub.url}/room/{rooms[17].id}/agents/agent-17")
        office.wait_until_live()
        office.page.keyboard.press("Control+k")
        office.page.keyboard.type("room 12\n")
        expect(office.page).to_have_url(f"{hub.url}/room/{rooms[12].id}")


def test_a_hidden_room_stays_hidden_and_out_of_the_queue(office, rooms):
    prompt(rooms[0], rooms[0].sam.bring("ada"), "ls")
    expect(office.needs).to_have_count(1)
    (other := office.context.new_page()).goto(office.page.url)
    other.get_by_role("button", name="Hide api").click()
    expect(part(office, "api")).to_be_hidden()
    office.wait_until_live()
    expect(office.page.locator(".office-room")).to_have_count(2)
    expect(office.needs).to_have_count(0)
    office.page.get_by_role("button", name="Show api").click()
    expect(office.needs).to_have_count(1)


def test_it_follows_the_browsers_seats_and_shows_each_person_only_their_own_queue(office, hub, rooms):
    theirs = Room(hub, "blog")
    kim = theirs.seat("Kim")
    prompt(theirs, theirs.sam.bring("ada"), "deploy --token secret")
    office.context.new_page().goto(kim.link)
    expect(part(office, "blog").locator(".desk")).to_contain_text("ada")
    prompt(theirs, kim.bring("bob"), "ls")
    expect(office.needs).to_have_count(1)
    assert "secret" not in office.page.content()
    office.press("Allow")
    expect(office.needs).to_have_count(0)
    theirs.sam.remove(name="Kim")
    rooms[0].sam.delete_room(name="api")
    expect(office.page.locator(".office-room h2")).to_have_text(["<b>docs", "shop"])
    office.wait_until_live()


def test_a_browser_with_no_seat_is_shown_the_way_in(stranger):
    stranger.goto("/office")
    expect(stranger.get_by_role("main")).to_contain_text("no seat yet")
    expect(stranger.locator("#connection")).to_have_text("Live")


def test_it_can_be_installed_and_a_notification_opens_its_card(office, rooms):
    found = office.context.new_cdp_session(office.page).send("Page.getAppManifest")
    assert (found["errors"], found["manifest"]["display"]) == ([], "kStandalone")
    assert [office.page.request.get(each["url"]).status for each in found["manifest"]["icons"]] == [200, 200]

    office.page.evaluate(CATCH_NOTIFICATIONS)
    office.press("Notify me")
    for room in rooms[:2]:
        prompt(room, room.sam.bring("ada"), "deploy --token secret")
    _, shown = until(
        lambda: (
            len(every := office.page.evaluate("shown")) == 2 and sorted(every, key=lambda each: each["title"])
        )
    )
    assert (shown["title"], shown["body"]) == ("shop", "ada wants to run")
    # Only a real click may focus a window, so that last step fails here.
    (worker,) = office.context.service_workers
    worker.evaluate("data => openCard(data).catch(() => {})", shown["data"])
    card = office.page.locator(f"#needs-{rooms[1].id} .need")
    expect(card).to_be_focused()
    office.page.goto("about:blank")
    address = "({page, card}) => `${page}#${encodeURIComponent(card)}`"
    office.page.goto(rooms[1].hub.url + worker.evaluate(address, shown["data"]))
    expect(card).to_be_focused()
