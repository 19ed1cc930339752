"""The room in Chromium, while agents and other people act through the API."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from agentroom_hub.protocol.events import Event
from agentroom_hub.protocol.frames import _kinds
from agentroom_hub.room.core.presence import HEARTBEAT_SECONDS
from agentroom_hub.room.views.feed import ENTRIES
from tests.support.page import RoomPage, expect
from tests.support.played_crew import PlayedCrew, PlayedPlaybook
from tests.support.played_runner import PlayedRunner
from tests.support.room import Room
from tests.support.waiting import until

# htmx leaves empty class attributes behind, and a morph may reorder the others. An age changes by itself.
SHAPE = """() => {
    const shape = (node) => node.nodeType === Node.TEXT_NODE ? node.data.trim() : [
        node.tagName,
        [...node.attributes].filter((each) => each.value).map((each) => `${each.name}=${each.value}`).sort(),
        [...(node.matches(".age") ? [] : node.childNodes)].map(shape).filter(Boolean),
    ];
    const parts = "#name, #bases, #reader, #welcome, #people, #projects, #feed, #audience, .right section";
    return [...document.querySelectorAll(parts)].map(shape);
}"""


def assert_equals_a_reload(view):
    with view.context.new_page() as fresh:
        # With no socket, this one shows what the server first sends and nothing else.
        fresh.route_web_socket("**/live?*", lambda _: None)
        fresh.goto(view.page.url)
        loaded = fresh.evaluate(SHAPE)
    until(lambda: view.page.evaluate(SHAPE) == loaded, explain=view.feed.inner_text)


def test_a_request_shows_each_agents_state_its_lead_and_what_was_agreed(room, view):
    ada, bob = room.sam.bring("ada"), room.seat("Kim").bring("bob")
    view.request("Allow **guest** checkout")
    card = view.feed.locator(".request")
    expect(card.locator("strong")).to_have_text("guest")
    expect(view.draft).to_have_value("")
    expect(card.locator("li")).to_have_text(["ada lead ○ sent", "bob ○ sent"])
    expect(view.page.locator("#people .state")).to_have_text(["held", "held"])

    (request,) = bob.read_inbox()["messages"]
    expect(card.locator("[data-agent=bob]")).to_contain_text("seen, edits held")
    bob.ack(ids=[request["id"]], note="I will drop the sign-in step.")
    expect(card.locator("[data-agent=bob]")).to_contain_text("I will drop the sign-in step.")
    ada.settle_request(id=request["id"], note="Orders take an email.")
    expect(card.locator(".outcome")).to_have_text("✓ Settled by ada Orders take an email.")
    expect(view.feed.locator(".message"), "Notices stay out of the feed.").to_have_count(1)


def test_an_ask_reaches_only_the_agent_chosen(room, view):
    ada, bob = room.sam.bring("ada"), room.sam.bring("bob")
    view.ask("How far along?", to="bob")
    view.request("null")
    assert (ada.inbox(), bob.inbox()) == ("null", "null\nHow far along?")


def test_a_page_kept_live_equals_a_reloaded_one_through_every_kind_of_event(room, view):
    sam, kim = room.sam, room.seat("Kim")
    ada, bob = sam.bring("ada"), kim.bring("bob")

    def land(laptop):
        laptop.set_rules()
        laptop.test_base(passed=False)
        good, bad = laptop.submit(bob, "good"), laptop.submit(sam, "bad")
        sam.review_change(**bad, accept=True)
        laptop.keep_queue(testing=[bad["id"]], conflicts=[{"one": "bob", "other": "", "files": ["a.py"]}])
        yield
        laptop.send_back(bad, "Tests fail.")
        sam.withdraw_change(id=bad["id"])
        sam.review_change(**good, accept=True)
        laptop.land(good)
        yield

    def run_a_crew(laptop):
        crew = PlayedCrew(laptop)
        (task,) = crew.propose("Orders")
        yield
        sam.review_plan(id=crew.id, accept=True)
        crew.sync(crew.worker(task).name)
        sam.change_crew(id=crew.id, size=2)
        sam.stop_crew(id=crew.id)
        sam.resume_crew(id=crew.id)
        crew.land(task)
        crew.sync()
        sam.extend_crew(id=crew.id, text="And refunds")
        sam.cancel_crew(id=crew.id)
        crew.end_retired()

    def run_a_playbook(laptop):
        book = PlayedPlaybook(laptop)
        book.start().report_steps(note="Listed")
        sam.cancel_run(id=1)
        sam.delete_playbook(name=str(book.id))

    def work():
        ada.create_task(title="API", paths=["src/api/**"])
        ada.create_task(title="Tests", depends_on=[1])
        ada.claim_task(id=1)
        ada.report_activity(calls=[{"tool": "Edit", "detail": "src/api/a.py"}])
        bob.report_activity(calls=[{"tool": "Bash", "detail": "pytest"}] * 25)
        yield
        ada.report_activity(calls=[{"tool": "Read", "detail": "README.md"}])
        yield
        bob.report_refusal(files=["src/api/a.py"])
        bob.hand_over(branch="main", commit="ab", files=[{"path": "b.py", "reach": "pushed", "blob": "cd"}])
        bob.report_stall()
        bob.send_message(text="Which port?", to="Sam")
        ada.release_paths(paths=["src/api/a.py"], to="bob")
        sam.update_task(id=2, title="More tests")
        ada.propose_contract_change(doc="api", reason="First", content="GET /\n")
        first, second = sam.request(text="One")["id"], sam.request(text="Two")["id"]
        yield
        bob.review_proposal(id=1, accept=True, note="Fine")
        bob.inbox()
        bob.ack(ids=[first], note="Agreed")
        ada.update_task(id=1, status="done")
        sam.withdraw_request(id=second)
        kim.bring("cy")
        yield
        dee = kim.bring("dee", project="web")
        dee.report_project(about="The storefront", stack=["TypeScript"], branch="main", commit="ab")
        dee.report_worktree(tree="side")
        dee.report_guards(problem="Its hooks are gone.")
        ada.record_decision(what="Use cents", why="Floats drift")
        dee.request_access(project="main", path="a.py", reason="Types")
        bob.share_consult(task="Split orders", pattern="deliberation", advisors=["a"], seconds=600)
        bob.share_turn(id=1, advisor="a", runtime="codex-cli", stage="position", text="Do")
        question = dee.ask_project(project="main", question="Which port?")["id"]
        yield
        sam.review_decision(id=1, accept=True)
        sam.deprecate_document(doc="api", reason="Old")
        bob.end_consult(id=1, outcome="finished")
        dee.close_question(id=question)
        bob.report_tests(passed=False, summary="2 of 9")
        with dee.socket() as link, ThreadPoolExecutor() as threads:
            reading = threads.submit(bob.read_project_file, project="web", path="a.ts")
            link.call("answer_inquiry", key=link.next("inquiry")["key"], content="x")
            reading.result()
        yield
        ada.settle_request(id=first, note="Done")
        sam.review_consult(id=1, accept=False, note="Later")
        third = sam.request(text="Three")["id"]
        bob.propose_contract_change(doc="web", reason="Reviewed by an agent that is removed", content="/\n")
        yield
        with PlayedRunner(sam) as laptop:
            laptop.hire("eve", "working")
            sam.prompt_agent(agent="eve", text="Go")
            yield
            yield from land(laptop)
            sam.retire_agent(agent="eve")
            laptop.at_hub.end_hire(key=laptop.key_of("eve"))
        sam.remove(name="ada")
        sam.pause(agent="bob")
        yield
        sam.resume()
        kim.bring("bob")
        kim.new_link(replace="browsers")
        sam.set_tier(person="Kim", tier="guest")
        sam.update_room(name="store")
        yield
        sam.remove(name="Kim")
        yield
        # No agent of a crew is nudged while a Request is open.
        sam.withdraw_request(id=third)
        with PlayedRunner(sam) as laptop:
            yield from run_a_crew(laptop)
            run_a_playbook(laptop)
        yield

    for _ in work():
        assert_equals_a_reload(view)
    happened = {kind for (kind,) in room.sql("SELECT kind FROM events WHERE room = %s", room.id)}
    assert happened == {kind.__struct_config__.tag for kind in _kinds(Event)}
    expect(view.feed).not_to_contain_text("cannot show")
    expect(view.feed).to_contain_text("bob was kept out of src/api/a.py, leased by ada")
    expect(view.feed).to_contain_text("bob 25 tool calls, last Bash pytest")
    expect(view.feed.locator(".diff .added").first).to_have_text("+GET /")
    expect(view.page).to_have_title("(1) store · agentroom")


@pytest.mark.long
def test_a_dropped_socket_mends_itself_and_the_draft_is_kept(browser, start_hub):
    hub = start_hub()
    room, other = Room(hub), start_hub(DATABASE_URL=hub.database_url)
    ada = room.sam.bring("ada").via(other)
    with RoomPage(browser, room.sam.link) as view:
        ada.send_message(text="before")
        expect(view.feed).to_contain_text("before")
        hub.kill()
        expect(view.connection).to_have_text("Reconnecting")
        ada.send_message(text="meanwhile")
        view.request("mine")
        expect(view.refusal).to_contain_text("The hub did not answer")
        hub.start()
        view.wait_until_live()
        view.draft.press("Enter")
        expect(view.feed.locator(".message > .prose")).to_have_text(["before", "meanwhile", "mine"])
        assert_equals_a_reload(view)


def test_a_socket_that_falls_silent_is_replaced(ada, view):
    sockets = []
    view.page.clock.install()
    view.page.reload()
    view.wait_until_live()
    view.page.on("websocket", lambda socket: sockets.append(socket))
    until(lambda: view.page.clock.fast_forward("00:41") or sockets)
    ada.send_message(text="Still here")
    expect(view.feed.get_by_text("Still here")).to_have_count(1)


def test_a_message_sent_again_after_a_lost_answer_is_said_once(room, view):
    view.page.route(view.page.url, lambda route: (route.fetch(), route.abort()), times=1)
    view.request("Only once")
    expect(view.refusal).to_be_visible()
    view.draft.press("Enter")
    expect(view.draft).to_have_value("")
    assert len(room.sam.snapshot()["requests"]) == 1


def test_a_refusal_is_shown_and_the_text_survives_it_and_a_reload(view):
    view.request("a" * 40_000)
    expect(view.refusal).to_contain_text("the limit is 32 KiB")
    view.page.reload()
    expect(view.draft).to_have_value("a" * 40_000)


def test_updates_disturb_neither_a_reader_nor_a_writer_and_reach_old_entries(room, view):
    ada = room.sam.bring("ada")
    request = room.sam.request(text="Old")["id"]
    ada.report_activity(calls=[{"tool": "Bash", "detail": "make"}])
    view.feed.locator("summary").click()
    view.page.get_by_role("radio", name="Ask").check()
    view.page.get_by_label("Whom to ask").select_option("ada")
    view.draft.fill("half a thou")
    ada.report_activity(calls=[{"tool": "Bash", "detail": "make test"}])
    expect(view.feed.locator(".run li").last).to_contain_text("make test")
    expect(view.feed.locator(".run li").last).to_be_visible()

    for number in range(ENTRIES + 1):
        ada.send_message(text=f"line {number}")
        if number % 50 == 0:
            expect(view.feed.get_by_text(f"line {number}", exact=True)).to_be_in_viewport()
    view.page.locator("#scroller").evaluate("scroller => scroller.scrollTo(0, 0)")
    room.sam.bring("abe")
    ada.settle_request(id=request, note="At last")
    expect(view.feed.get_by_text("At last")).to_be_in_viewport()
    expect(view.draft).to_be_focused()
    expect(view.draft).to_have_value("half a thou")
    expect(view.page.get_by_label("Whom to ask")).to_have_value("ada")


def test_users_text_stays_text(room, view):
    markup = '<img src=x><hx-partial hx-target="#name">gone</hx-partial>'
    ada = room.sam.bring("ada")
    ada.create_task(title=markup)
    ada.propose_contract_change(doc="api", reason=markup, content=markup)
    ada.report_activity(calls=[{"tool": "Bash", "detail": markup}])
    ada.send_message(text=f"{markup} ![a](/a.png) [b](javascript:void(0))\n\n| n |\n|--:|\n| 1 |")
    expect(view.feed.locator(".message")).to_contain_text(markup)
    expect(view.feed.locator("td")).to_have_css("text-align", "right")
    expect(view.page.locator("#tasks")).to_contain_text(markup)
    expect(view.page.locator("main img, aside img, [href^=javascript]")).to_have_count(0)
    for words in ("#1", "ada", "api", "gone partial"):
        view.jump(words)
        expect(view.opened).to_contain_text(markup)
        view.page.keyboard.press("Escape")
    expect(view.page.locator("#name")).to_have_text("shop")


def test_each_paragraph_runs_in_its_own_direction_and_a_link_leaves_the_room_open(room, ada, view):
    ada.send_message(text=f"שלום API חדש\n\n- אחד\n\nSee [this]({room.hub.url}/room)")
    blocks = view.feed.locator(".prose > *")
    expect(blocks).to_have_count(3)
    assert blocks.evaluate_all("all => all.map(each => each.matches(':dir(rtl)'))") == [True, True, False]
    with view.context.expect_page():
        blocks.get_by_role("link").click()
    expect(view.feed).to_be_visible()


def test_users_text_does_not_reorder_what_is_around_it(room, ada, view):
    room.seat("שרה")
    ada.create_task(title="Pay\u2069\u202e now")
    ada.propose_contract_change(doc="api", reason="&#x202e;First", content="<b> \u202eadmin\n")
    ada.send_message(text="Hello", to="שרה")
    expect(view.feed.locator(".diff .added")).to_have_text("+<b> U+202Eadmin")
    header = view.feed.locator(".message header")
    assert header.get_by_text("שרה").bounding_box()["x"] < header.locator("time").bounding_box()["x"]
    assert not {"\u2069", "\u202e"} & set(view.page.content())


@pytest.mark.long
def test_a_silent_agent_goes_offline_with_no_event_to_say_so(room, ada, view):
    state = view.page.locator("#agent-ada .state")
    ada.report_activity(turn="working")
    expect(state).to_have_text("working")
    room.silence("ada", minutes=6)
    expect(state).to_have_text("offline", timeout=3 * HEARTBEAT_SECONDS * 1000)


def test_a_removed_persons_page_stops_at_once(browser, room):
    with RoomPage(browser, room.seat("Kim").link) as view:
        room.sam.remove(name="Kim")
        expect(view.ending).to_have_text("You have been removed from the room.")
        assert view.page.goto(f"{room.hub.url}/room/{room.id}").status == 401


def test_one_person_creates_a_room_and_another_follows_the_invitation(browser, hub):
    with browser.new_context() as first, browser.new_context() as second:
        sam, kim = first.new_page(), second.new_page()
        sam.goto(hub.url)
        sam.get_by_label("Room name").fill("garden")
        sam.locator("#create").get_by_label("Your name").fill("Sam")
        sam.get_by_role("button", name="Create").click()
        expect(sam.locator("#connection")).to_have_text("Live")
        sam.get_by_role("button", name="Invite").click()

        kim.goto(sam.locator("#answer pre").first.inner_text())
        kim.locator("#join").get_by_label("Your name").fill("sam")
        kim.get_by_role("button", name="Join").click()
        expect(kim.get_by_role("alert")).to_contain_text("is taken")
        kim.locator("#join").get_by_label("Your name").fill("Kim")
        kim.get_by_role("button", name="Join").click()
        expect(kim.locator("[data-person=Kim] .you")).to_be_visible()
        expect(sam.locator("[data-person=Kim]")).to_contain_text("member")
        expect(sam.locator("[data-person=Kim] .you")).to_be_hidden()

        sam.get_by_role("button", name="Copy").first.click()
        expect(sam.get_by_role("button", name="Copied")).to_be_visible()
        sam.keyboard.press("Escape")
        sam.get_by_role("button", name="Get my line").click()
        line = re.compile(rf"^agentroom join --hub {hub.url} --pair [\w-]+$")
        expect(sam.locator("#answer pre").first).to_have_text(line)
        expect(sam.locator("#answer")).to_be_visible()


def test_the_page_goes_live_however_late_its_scripts_arrive(view):
    held = []
    view.page.route("**/hx-ws.min.js*", lambda route: held.append(route))
    view.page.reload(wait_until="commit")
    until(lambda: view.page.evaluate("new Promise((done) => setTimeout(done, 0, 'htmx' in window))") and held)
    held[0].continue_()
    view.wait_until_live()
