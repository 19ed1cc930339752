"""What people do from the page, and which of them may."""

import pytest

from tests.support.page import RoomPage, expect
from tests.support.room import Room


def test_one_person_creates_edits_assigns_and_cancels_a_task_while_another_watches(room, ada, view, kims):
    ada.create_task(title="Models")
    kims.jump("new task")
    kims.page.get_by_label("Title").fill("Orders")
    kims.page.get_by_label("Paths").fill("src/{a,b}/**\n docs/my notes.md \n")
    kims.page.get_by_label("Depends on").fill("#1")
    kims.press("Create task")
    expect(view.page.locator("#task-2")).to_contain_text("waits for #1")
    view.page.locator("#task-2").click()
    expect(view.opened).to_contain_text("src/{a,b}/**, docs/my notes.md")
    expect(view.opened.get_by_role("link", name="#1 Models")).to_be_visible()

    kims.page.goto(view.page.url)
    kims.page.get_by_role("link", name="Edit or assign").click()
    kims.page.get_by_label("Depends on").fill("")
    kims.page.get_by_label("Assign to").select_option("ada")
    ada.update_task(id=2, description="Written meanwhile")
    expect(view.opened).to_contain_text("Written meanwhile")
    kims.press("Save")
    expect(view.opened).to_contain_text("Assigned to")
    (task,) = ada.list_tasks(id=2)["tasks"]
    assert (task["depends_on"], task["assignee"], task["description"]) == ([], "ada", "Written meanwhile")

    view.press("Cancel task", confirm=True)
    expect(kims.opened.locator("dd").first).to_have_text("cancelled")
    view.page.go_back()
    expect(view.feed.get_by_text("Sam cancelled")).to_be_visible()


def test_a_half_written_task_is_kept_until_it_is_sent_or_discarded(ada, view):
    title, description = view.page.get_by_label("Title"), view.page.get_by_label("Description")
    view.jump("new task")
    title.fill("Orders")
    view.page.get_by_label("Assign to").select_option("ada")
    view.page.get_by_role("link", name="← Feed").click()
    view.jump("new task")
    expect(title).to_have_value("Orders")
    view.page.reload()
    view.wait_until_live()
    view.press("Create task")
    expect(view.page.locator("#task-1")).to_contain_text("for ada")
    expect(title).to_have_count(0)
    view.jump("new task")
    expect(title).to_have_value("")

    view.page.goto(view.page.url.replace("new-task", "tasks/1/edit"))
    title.fill("Refunds")
    ada.update_task(id=1, description="Written meanwhile")
    view.page.reload()
    expect(title).to_have_value("Refunds")
    expect(description).to_have_value("Written meanwhile")
    view.press("Discard changes")
    view.page.reload()
    expect(title).to_have_value("Orders")


def test_a_proposal_is_reviewed_and_every_version_stays_in_reach(ada, bob, view, kims):
    ada.propose_contract_change(doc="api", reason="First", content="GET /old\n")
    kims.page.get_by_role("link", name="Review").click()
    kims.press("Accept")
    expect(kims.opened).to_contain_text("accepted by Kim")
    for verdict, number in [("Reject", 2), ("Accept", 3)]:
        ada.propose_contract_change(doc="api", reason="Rename", content="GET /new\n", base_version=1)
        view.page.locator(f"#review-{number} a").click()
        expect(view.opened.locator("h2")).to_contain_text(f"Proposal {number}")
        expect(view.opened.locator(".removed, .added")).to_have_text(["-GET /old", "+GET /new"])
        view.page.get_by_label("Note for ada").fill(f"{verdict}ed with care")
        view.press(verdict)
        expect(view.opened).to_contain_text(f"{verdict.lower()}ed by Sam")
    assert "Rejected with care" in ada.inbox()
    expect(kims.needs).to_have_count(0)
    kims.jump("api")
    expect(kims.opened.locator("article")).to_have_text("GET /new")
    kims.opened.get_by_role("link", name="v1", exact=True).click()
    expect(kims.opened.locator("article")).to_have_text("GET /old")


def test_an_agent_opens_to_its_own_work_and_only_its_person_or_the_owner_steers_it(ada, bob, view, kims):
    ada.claim_paths(paths=["api/**"])
    bob.claim_paths(paths=["web/**"])
    bob.send_message(text="Is it in cents?", to="ada")
    kims.page.locator("#agent-ada").click()
    expect(kims.opened.locator(".inbox")).to_contain_text("Is it in cents?")
    ada.report_activity(calls=[{"tool": "Bash", "detail": "pytest"}])
    expect(kims.opened.locator("ol > .line")).to_contain_text(["Bash pytest", "ada leased api/**"])
    expect(kims.opened.get_by_role("button")).to_have_text(["Ask"])

    kims.jump("bob")
    kims.press("Release web/**", within="#view", confirm=True)
    expect(view.page.locator("#leases code")).to_have_text(["api/**"])
    kims.press("Pause mine")
    expect(view.page.locator("#people .state")).to_have_text(["working", "paused"])
    view.jump("resume bob")
    view.press("Pause all")
    expect(kims.page.locator("#people .state")).to_have_text(["paused", "paused"])
    kims.press("Resume mine")
    expect(view.page.locator("#people .state")).to_have_text(["paused", "idle"])
    kims.press("Remove", within="#view", confirm=True)
    expect(view.page.locator("#agent-bob")).to_have_count(0)


def test_any_name_has_an_address_and_can_be_asked(room, view):
    agent = room.sam.bring("Zoë o'Neil + co@home.")
    view.page.locator(".worker").click()
    expect(view.opened.locator("h2")).to_have_text(agent.name)
    view.page.reload()
    view.press("Ask")
    view.page.keyboard.type("Ready?\n")
    expect(view.feed.get_by_text(f"to {agent.name}")).to_be_visible()


def test_only_its_author_or_the_owner_is_offered_to_withdraw_a_request(ada, view, kims):
    view.request("Sam's")
    kims.request("Kim's")
    expect(view.feed.get_by_role("button", name="Withdraw")).to_have_count(2)
    kims.press("Withdraw")
    expect(kims.feed.locator(".request").last).to_contain_text("Withdrawn")
    view.press("Withdraw", within="#message-1")
    expect(kims.page.locator("#people .state")).to_have_text("idle")


@pytest.mark.long
def test_controls_follow_a_tier_at_once_on_another_hub_process(browser, start_hub):
    hub = start_hub()
    room, other = Room(hub), start_hub(DATABASE_URL=hub.database_url)
    link = room.seat("Kim").link.replace(hub.url, other.url)
    with RoomPage(browser, room.sam.link) as sam, RoomPage(browser, link) as kim:
        kim.draft.fill("half a thought")
        sam.jump("settings")
        sam.press("Guest")
        expect(kim.page.get_by_role("radio", name="Ask")).to_be_checked()
        expect(kim.page.get_by_role("radio", name="Request")).to_have_count(0)
        expect(kim.page.get_by_role("button", name="Invite")).to_have_count(0)
        sam.press("Viewer")
        expect(kim.draft).to_be_hidden()

        sam.press("Make owner", confirm=True)
        expect(kim.draft).to_have_value("half a thought")
        expect(sam.opened.get_by_role("button", name="Delete the room")).to_have_count(0)
        kim.jump("settings")
        kim.press("Remove", confirm=True)
        expect(sam.ending).to_have_text("You have been removed from the room.")
        expect(sam.draft).to_be_hidden()


def test_the_owner_replaces_the_code_and_their_link_and_deletes_the_room(room, view, kims):
    view.jump("settings")
    view.press("Replace the code")
    assert view.page.locator("#answer pre").inner_text() == room.sam.invite()["code"] != room.code
    view.press("Close")
    view.press("Sign out everywhere else", confirm=True)
    expect(view.page.locator("#toast")).to_contain_text("Ended 1 of your devices")
    view.page.mouse.click(5, 5)
    view.page.reload()
    view.wait_until_live()
    assert view.page.request.get(room.sam.link).status == 401

    view.jump("settings")
    view.page.get_by_label("Room name").fill("store")
    view.press("Save")
    expect(kims.page).to_have_title("store · agentroom")
    view.page.get_by_label("Type the room's name").fill("shop")
    view.press("Delete the room")
    expect(view.page.get_by_role("alert")).to_contain_text("give its name")
    view.page.get_by_label("Type the room's name").fill("store")
    view.press("Delete the room")
    expect(kims.ending).to_have_text("The room has been deleted.")
