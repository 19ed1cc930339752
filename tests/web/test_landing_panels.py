"""Landing around the page: the board, the header, the side sections, "Needs you", the feed and search."""

from agentroom_cli.terminal import feed
from agentroom_hub.protocol.frames import read_frame
from tests.support.page import RoomPage, expect
from tests.support.played_runner import PlayedRunner


def needs(person):
    return [each["text"] for each in person.list_needs()["needs"]]


def test_a_room_where_nothing_lands_shows_nothing_of_it(laptop, view):
    view.page.get_by_role("link", name="Board", exact=True).click()
    expect(view.opened.locator("h3")).to_have_text(["To do · 0", "Working · 0", "Done · 0"])
    for part in ("#bases", "#landing", "#conflicts"):
        expect(view.page.locator(part)).to_be_hidden()


def test_a_card_follows_its_change_from_review_to_landed(room, ada, laptop, view):
    laptop.set_rules()
    ada.create_task(title="Checkout")
    ada.claim_task(id=1)
    change = laptop.submit(ada, "checkout", task=1)
    laptop.submit(room.sam, "footer", subject="Mend the footer")
    view.page.get_by_role("link", name="Board", exact=True).click()
    expect(view.opened.locator("h3")).to_have_text(["To do · 0", "Working · 0", "Review · 2", "Landed · 0"])
    expect(view.opened.locator("#card-1")).to_have_text("#1 Checkout ada not tested yet ● waits for you")
    expect(view.opened.locator("#column-review #card-change-2")).to_contain_text("Mend the footer")
    expect(view.page.locator("#agent-ada .state")).to_have_text("in review")
    assert room.sam.list_agents()["agents"][0]["state"] == "idle"

    room.sam.review_change(**change, accept=True)
    laptop.keep_queue(testing=[1])
    expect(view.opened.locator("#card-1")).to_contain_text("✓ approved by Sam ● testing, 0:")
    expect(view.page.locator("#landing .card")).to_contain_text("#1 Checkout ● testing")
    laptop.send_back(change, "Tests fail with `main`.")
    expect(view.opened.locator("#column-working #card-1")).to_contain_text("sent back: Tests fail with main.")

    change = laptop.submit(ada, "checkout", task=1)
    room.sam.review_change(**change, accept=True, note="Splendid")
    commit = laptop.land(change)[:7]
    expect(view.opened.locator("#column-done #card-1")).to_contain_text(commit)
    expect(view.feed).to_contain_text(f"#1 Checkout landed as {commit}")
    expect(view.page.locator("#landing")).to_be_hidden()

    view.jump("#1 Checkout")
    view.opened.get_by_role("link", name="Change 1").click()
    expect(view.opened).to_contain_text(f"landed as {commit}")
    view.jump("footer")
    expect(view.opened.get_by_role("heading")).to_have_text("Mend the footer")
    view.jump("splendid")
    expect(view.opened.get_by_role("heading")).to_have_text("#1 Checkout")


def test_the_header_has_the_base_branchs_state_and_leads_to_its_log(room, laptop, view):
    header = view.page.locator("#bases")
    laptop.set_rules()
    expect(header).to_have_text("main ○ not tested")
    laptop.test_base(passed=False)
    run = room.sam.list_changes()["bases"][0]["run"]
    expect(header).to_contain_text(f"main ✕ tests fail · {run['commit'][:7]} · just now")
    expect(view.needs).to_contain_text("Tests fail on main")
    header.get_by_role("link").click()
    expect(view.opened.locator(".output")).to_have_text(f"The output of {run['key']}")
    view.press("Try again")
    expect(view.page.locator("#toast")).to_contain_text("Trying main")
    assert laptop.keep_queue()["retries"] == 1

    laptop.test_base()
    expect(header).to_contain_text("✓ tests pass")
    expect(view.needs).to_have_count(0)
    conflict = {"one": "Sam", "other": "", "files": ["a.py"]}
    laptop.keep_queue(conflicts=[conflict], blind="Its git is too old.")
    expect(view.page.locator("#conflicts .card")).to_have_text(
        ["Sam and main both change a.py", "Unknown on laptop: Its git is too old."]
    )


def test_each_reason_to_wait_is_shown_and_asks_the_person_who_can_end_it(room, kim, view):
    card, laptop = view.page.locator("#landing-1"), PlayedRunner(room.sam)
    laptop.set_rules()
    change = laptop.submit(kim, "mail")
    kim.review_change(**change, accept=True)
    expect(card).to_contain_text("It waits for a runner")
    with laptop:
        expect(card).to_contain_text("No runner that is online will test it until Sam approves it.")
        expect(view.needs).to_contain_text("Your approval lets yours test it")
        assert needs(kim) == []

        room.sam.review_change(**change, accept=True)
        asking = {"key": "c" * 16, "commands": {"setup": "npm ci", "test": "make\u200b secret\ntest"}}
        laptop.keep_queue(asking=asking)
        expect(card).to_contain_text("Sam has yet to accept the commands")
        expect(view.needs.locator(".command")).to_have_text(["npm ci", "makeU+200B secret\ntest"])
        assert needs(room.sam) == ["laptop asks you to accept the commands of agentroom.toml"]
        assert needs(kim) == []
        view.press("Accept the commands")
        expect(view.needs).to_have_count(0)
        assert laptop.keep_queue(asking=asking)["accepted"] == asking["key"]

        laptop.at_hub.report_change(**change, waits="The remote refused the push.")
        expect(card).to_contain_text("The remote refused the push.")
        assert (needs(kim), needs(room.sam)) == (["Change 1 is stuck in the queue: mail"], [])
        laptop.send_back(change, "Tests fail.")
        assert (needs(kim), needs(room.sam)) == (["Change 1 has come back: mail"], [])


def test_a_change_needs_a_person_only_while_no_agent_has_it(room, ada, bob, laptop):
    laptop.set_rules(review="agent")
    change = laptop.submit(ada, "mail")
    assert needs(room.sam) == []
    bob.review_change(**change, accept=False, note="No")
    assert needs(room.sam) == []
    room.sam.remove(name="ada")
    assert needs(room.sam) == ["Change 1 has come back: mail"]

    room.sam.withdraw_change(id=1)
    laptop.submit(room.sam, "hooks", sensitive=["agentroom.toml"])
    assert needs(room.sam) == ["Change 2 by Sam waits for a review: hooks"]


def test_a_pull_request_needs_its_person_only_once_it_has_waited_long(room, laptop):
    laptop.set_rules(land="pull-request")
    change = laptop.submit(room.sam, "mail")
    assert needs(room.sam) == ["Change 1 by Sam waits for a review: mail"]
    laptop.at_hub.report_change(**change, approved_by="octo", waits="It waits for its checks.")
    assert needs(room.sam) == []
    room.sql("UPDATE changes SET moved_at = now() - interval '31 minutes' WHERE room = %s", room.id)
    assert needs(room.sam) == ["Change 1 is stuck in the queue: mail"]


def test_the_summary_and_the_terminal_tell_what_became_of_changes(browser, room, ada, kim, laptop):
    laptop.set_rules()
    good, bad = laptop.submit(ada, "good"), laptop.submit(ada, "bad")
    room.sam.review_change(**bad, accept=False, comments=[{"path": "a.py", "line": 3, "text": "Why?"}])
    room.sam.review_change(**good, accept=True, untested=True)
    commit = laptop.land(good, tested=False)
    laptop.test_base(passed=False, summary="status 1")
    for number in range(30):
        ada.send_message(text=f"line {number}")
    with RoomPage(browser, kim.link) as view:
        expect(view.page.locator("#catch-up")).to_contain_text("Landed good Sent back bad Tests fail on main")

    stored = room.sql("SELECT frame FROM events WHERE room = %s ORDER BY seq", room.id)
    printed = "\n".join(line for (frame,) in stored for line in feed.lines(read_frame(frame.encode())))
    assert "Sam sent back change 2 (bad)\n         | a.py:3: Why?" in printed
    assert f"landed change 1 (good) as {commit[:12]}: not tested, as Sam chose" in printed
    assert "tests fail (status 1)" in printed
