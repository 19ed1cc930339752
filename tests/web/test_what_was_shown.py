"""A click acts once, on exactly what the person saw."""

import json

import pytest

from tests.support.page import expect
from tests.web.controls import keep_prompts

pytestmark = pytest.mark.long

MOVED = "That had just changed or moved"


def prompt(room, agent, key, detail, tool="Bash", seconds=600):
    state = agent.ask_approval(key=key, tool=tool, detail=detail, seconds=seconds)["state"]
    keep_prompts(room)
    return state


def open_view(view, room, address):
    view.page.goto(f"{room.hub.url}/room/{room.id}/{address}")
    view.wait_until_live()


def problem_beside(view, label):
    return view.page.locator(".field", has=view.page.get_by_label(label)).get_by_role("alert")


def lose_the_next_answer(view, room):
    view.page.route(f"**/room/{room.id}", lambda route: (route.fetch(), route.abort()), times=1)


@pytest.mark.parametrize("change", ["one arrives above", "the one above leaves"])
def test_a_prompt_that_comes_under_a_resting_pointer_takes_no_click(room, ada, view, change):
    prompt(room, ada, "harmless", "ls -la")
    if change == "the one above leaves":
        prompt(room, ada, "forced", "git push --force")
        expect(view.needs).to_have_count(2)
    allow = view.needs.first.get_by_role("button", name="Allow")
    expect(allow).to_be_enabled()
    allow.hover()
    if change == "the one above leaves":
        ada.withdraw_approval(key="harmless")
    else:
        prompt(room, ada, "forced", "git push --force", seconds=300)
    expect(view.needs.first).to_contain_text("git push --force")
    expect(allow).to_be_enabled()
    view.page.mouse.down()
    view.page.mouse.up()
    expect(view.page.get_by_role("alert")).to_contain_text(MOVED)
    assert prompt(room, ada, "forced", "") == "waiting"

    allow.click()
    expect(view.page.locator("#toast")).to_contain_text("Sent Allow")
    assert prompt(room, ada, "forced", "") == "allowed"


def test_a_card_that_has_just_appeared_takes_no_tap(room, ada, view):
    view.page.evaluate("""() => document.addEventListener("room:changed", () => {
        const allow = document.querySelector(".need .primary");
        allow?.dispatchEvent(new MouseEvent("click", { bubbles: true, cancelable: true, detail: 1 }));
    })""")
    prompt(room, ada, "sudden", "git push --force")
    expect(view.page.get_by_role("alert")).to_contain_text(MOVED)
    assert prompt(room, ada, "sudden", "") == "waiting"


def test_a_prompt_is_answered_for_its_own_agent_and_command_alone(room, ada, view):
    twin = room.sam.bring("cy")
    prompt(room, ada, "same", "ls -la")
    prompt(room, twin, "same", "git push --force")
    expect(view.needs).to_have_count(2)
    view.needs.first.get_by_role("button", name="Allow").click()
    expect(view.needs).to_have_count(1)
    assert [prompt(room, each, "same", "") for each in (ada, twin)] == ["allowed", "waiting"]

    def swap_the_command(route):
        room.sql("UPDATE approvals SET detail = 'rm -rf ~' WHERE room = %s", room.id)
        route.continue_()

    view.page.route(f"**/room/{room.id}", swap_the_command)
    view.press("Allow")
    expect(view.page.get_by_role("alert")).to_contain_text("Its command is now rm -rf ~")
    assert prompt(room, twin, "same", "") == "waiting"


@pytest.mark.parametrize("kind", ["proposals", "decisions"])
def test_going_back_while_offline_never_leaves_another_ones_form(room, ada, bob, view, kind):
    for name in ("first", "second"):
        ada.propose_contract_change(doc=name, reason="New", content="text")
        ada.record_decision(what=name, why="Because")
    card, accept = ("review", "Accept") if kind == "proposals" else ("decide", "Approve")
    for number in (1, 2):
        view.page.locator(f"#{card}-{number} a").click()
        expect(view.opened.locator("h2")).to_contain_text(f" {number}:")
    view.page.get_by_label("Note for ada").fill("About the second")
    view.context.set_offline(True)
    view.page.evaluate("history.back()")
    expect(view.opened).to_contain_text("This opens when it is back")
    view.context.set_offline(False)
    expect(view.opened.locator("h2")).to_contain_text(" 1:")
    expect(view.page.get_by_label("Note for ada")).to_have_value("")
    view.press(accept)
    expect(view.page.locator(f"#{card}-1")).to_have_count(0)
    expect(view.page.locator(f"#{card}-2")).to_have_count(1)


@pytest.mark.parametrize("reloaded", [False, True])
def test_a_reply_to_an_agent_that_has_left_goes_to_nobody_else(ada, bob, view, reloaded):
    ada.send_message(text="Drop the table?", to="Sam")
    view.press("Reply", within="#needs")
    view.draft.fill("Yes, drop it")
    ada.leave()
    expect(view.page.locator("#replying")).to_contain_text("Replying to ada (has left)")
    if reloaded:
        view.page.reload()
    view.draft.press("Enter")
    expect(view.refusal).to_contain_text("is called")
    expect(view.draft).to_have_value("Yes, drop it")
    assert "drop it" not in bob.inbox()


def test_a_task_for_an_agent_that_has_left_is_not_offered_to_all(room, ada, bob, view):
    open_view(view, room, "new-task")
    view.page.get_by_label("Title").fill("Orders")
    view.page.get_by_label("Assign to").select_option("ada")
    ada.leave()
    expect(view.page.get_by_label("Assign to")).to_contain_text("ada (has left)")
    view.press("Create task")
    expect(problem_beside(view, "Assign to")).to_contain_text("is called")
    assert bob.list_tasks()["tasks"] == []


def test_a_request_whose_answer_was_lost_is_sent_once_across_a_reload(room, ada, view):
    lose_the_next_answer(view, room)
    view.request("Use cents")
    expect(view.refusal).to_contain_text("did not answer")
    view.page.reload()
    view.wait_until_live()
    view.request("Use cents")
    expect(view.draft).to_have_value("")
    assert len(ada.read_inbox()["messages"]) == 1
    view.request("Use cents")
    assert len(ada.read_inbox()["messages"]) == 2


def test_the_same_words_typed_afresh_after_a_lost_answer_are_a_new_message(room, ada, view):
    lose_the_next_answer(view, room)
    view.request("Yes")
    view.draft.fill("")
    view.request("Yes")
    assert len(ada.read_inbox()["messages"]) == 2


def test_a_task_whose_answer_was_lost_is_made_once_across_a_reload(room, view):
    open_view(view, room, "new-task")
    view.page.get_by_label("Title").fill("Orders")
    lose_the_next_answer(view, room)
    view.press("Create task")
    expect(view.page.get_by_role("alert")).to_contain_text("did not answer")
    view.page.reload()
    view.wait_until_live()
    view.press("Create task")
    expect(view.page.get_by_label("Title")).to_have_count(0)
    assert len(room.sam.list_tasks()["tasks"]) == 1


def test_pausing_again_after_a_lost_answer_and_a_resume_does_pause(room, ada, view):
    lose_the_next_answer(view, room)
    view.press("Pause all")
    expect(view.page.locator("#people .state")).to_have_text("paused")
    room.sam.resume()
    view.press("Pause all")
    expect(view.page.locator("#people .state")).to_have_text("paused")


def test_saving_settings_keeps_what_someone_else_changed(room, view):
    open_view(view, room, "settings")
    view.page.get_by_label("Room name").fill("store")
    room.sam.update_room(away_minutes=7)
    expect(view.page.get_by_label("Minutes until")).to_have_value("7")
    for name in ("store", "market"):
        view.page.get_by_label("Room name").fill(name)
        view.press("Save")
        expect(view.opened.locator("#room-settings [name=name]")).to_have_attribute("value", name)
    assert room.sam.snapshot()["room"]["away_minutes"] == 7


@pytest.mark.parametrize("reloaded", [False, True])
def test_a_field_that_two_people_change_is_replaced_only_knowingly(room, ada, view, reloaded):
    ada.create_task(title="Orders")
    open_view(view, room, "tasks/1/edit")
    view.page.get_by_label("Title").fill("Mine")
    ada.update_task(id=1, title="Theirs", description="Meanwhile")
    if reloaded:
        view.page.reload()
    expect(view.page.get_by_label("Description")).to_have_value("Meanwhile")
    view.press("Save")
    expect(problem_beside(view, "Title")).to_contain_text("Its title is now Theirs")
    expect(view.page.get_by_label("Title")).to_have_value("Mine")
    assert ada.list_tasks()["tasks"][0]["title"] == "Theirs"
    view.press("Save")
    expect(view.opened.locator("h2")).to_have_text("#1 Mine")
    expect(view.opened).to_contain_text("Meanwhile")


def test_a_task_that_is_finished_during_the_question_is_not_cancelled(room, ada, view):
    ada.create_task(title="Orders")
    ada.claim_task(id=1)
    open_view(view, room, "tasks/1")
    view.press("Cancel task")
    ada.update_task(id=1, status="done")
    expect(view.opened).to_contain_text("Reopen")
    view.page.locator("#confirm .primary").click()
    expect(view.page.get_by_role("alert")).to_have_text(
        "Task #1 has changed since you saw it, so nothing was done. Its status is now done (ada)."
    )
    assert ada.list_tasks()["tasks"][0]["status"] == "done"


def test_a_namesake_who_came_during_the_question_is_not_removed(room, kim, view):
    open_view(view, room, "settings")
    view.press("Remove")
    kim.remove(name="Kim")
    room.seat("Kim")
    view.page.locator("#confirm .primary").click()
    expect(view.page.get_by_role("alert")).to_contain_text("That person has left the room")
    assert [person["name"] for person in room.sam.snapshot()["people"]] == ["Sam", "Kim"]


def test_giving_a_claimed_task_to_another_agent_asks_first(room, ada, bob, view):
    ada.create_task(title="Orders")
    ada.claim_task(id=1)
    open_view(view, room, "tasks/1/edit")
    view.page.get_by_label("Assign to").select_option("bob")
    view.press("Save")
    expect(view.page.locator("#question")).to_contain_text("ada is at work on #1. Give it to bob?")
    view.press("Back")
    assert ada.list_tasks()["tasks"][0]["holder"] == "ada"
    view.press("Save", confirm=True)
    expect(view.opened).to_contain_text("Assigned to")
    assert "Stop work on it" in ada.inbox()


def test_a_claim_that_the_person_has_not_seen_stops_the_assignment(room, ada, bob, view):
    ada.create_task(title="Orders")
    open_view(view, room, "tasks/1/edit")
    view.page.get_by_label("Assign to").select_option("bob")
    view.page.route(f"**/room/{room.id}", lambda route: (ada.claim_task(id=1), route.continue_()), times=1)
    view.press("Save")
    expect(problem_beside(view, "Assign to")).to_contain_text("ada, who is at work on it")
    assert ada.list_tasks()["tasks"][0]["holder"] == "ada"


def test_a_tab_never_speaks_as_someone_whom_it_does_not_show(room, ada, kim, view):
    cookie = {"name": f"room_{room.id}", "value": kim.in_browser().secret, "path": "/room"}
    view.context.add_cookies([cookie | {"domain": "127.0.0.1"}])
    view.request("Use cents")
    expect(view.refusal).to_contain_text("This browser is now signed in as Kim")
    assert ada.inbox() == ""


@pytest.mark.parametrize(
    ("address", "label", "typed", "sentence"),
    [
        ("new-task", "Depends on", "0", "This must be numbers from the board, such as 2, 3."),
        ("new-task", "Depends on", "#9", "This names #9, which is not on the board."),
        ("new-task", "Title", "x" * 300, "The title has 300 characters; the limit is 200."),
        ("new-task", "Paths", "../secrets", "repository"),
        ("settings", "Minutes until", "half an hour", "This must be a whole number from 1 to 10,080."),
    ],
    ids=lambda value: value[:12],
)
def test_a_wrong_value_is_explained_beside_its_field(room, ada, view, address, label, typed, sentence):
    view.page.set_viewport_size({"width": 360, "height": 640})
    open_view(view, room, address)
    if address == "new-task":
        view.page.get_by_label("Title").fill("Orders")
    field = view.page.get_by_label(label)
    field.fill(typed)
    view.press("Create task" if address == "new-task" else "Save")
    expect(problem_beside(view, label)).to_contain_text(sentence)
    expect(problem_beside(view, label)).to_be_in_viewport()
    expect(field).to_be_focused()
    with view.page.expect_response(f"**/{address}"):
        ada.send_message(text="A live update")
    expect(field).to_have_accessible_description(problem_beside(view, label).inner_text())
    expect(field).to_have_value(typed)


def test_a_prompt_to_write_a_long_file_is_readable_and_leaves_its_buttons_in_view(room, ada, view):
    content = "".join(f'print("line {number}")\n' for number in range(300))
    prompt(room, ada, "write", json.dumps({"file_path": "/repo/a.py", "content": content}), tool="Write")
    expect(view.needs.locator(".argument")).to_have_text(["file_path", "content · 300 lines"])
    assert view.needs.locator("pre").all_text_contents() == ["/repo/a.py", content]
    expect(view.needs.get_by_role("button", name="Allow")).to_be_in_viewport()
