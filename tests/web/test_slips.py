"""A slip of the hand or of the network neither repeats what a person did nor drops it."""

import pytest

from tests.support.page import expect
from tests.support.waiting import until
from tests.web.test_every_control import is_write
from tests.web.test_what_was_shown import lose_the_next_answer, open_view

pytestmark = pytest.mark.long


def test_an_unanswered_form_is_sent_once_though_another_like_it_was_used_meanwhile(room, ada, view):
    ada.create_task(title="Models")
    open_view(view, room, "new-task")
    view.page.get_by_label("Title").fill("Orders")
    lose_the_next_answer(view, room)
    view.press("Create task")
    expect(view.page.get_by_role("alert")).to_contain_text("did not answer")
    open_view(view, room, "tasks/1/edit")
    view.page.get_by_label("Title").fill("Tables")
    open_view(view, room, "new-task")
    view.press("Create task")
    expect(view.page.get_by_label("Title")).to_have_count(0)
    assert len(ada.list_tasks()["tasks"]) == 2


def test_a_choice_made_again_after_a_lost_answer_and_anothers_change_is_saved(room, ada, bob, view):
    ada.create_task(title="Orders")
    open_view(view, room, "tasks/1/edit")
    assignee = view.page.get_by_label("Assign to")
    assignee.select_option("ada")
    lose_the_next_answer(view, room)
    view.press("Save")
    expect(view.page.get_by_role("alert")).to_contain_text("did not answer")
    expect(assignee.locator("[selected]")).to_have_text("ada")
    room.sam.update_task(id=1, assignee="bob")
    expect(assignee).to_have_value("bob")
    assignee.select_option("ada")
    view.press("Save")
    expect(assignee).to_have_count(0)
    assert ada.list_tasks()["tasks"][0]["assignee"] == "ada"


def test_a_form_that_was_accepted_cannot_be_sent_again_while_the_next_view_is_slow_or_lost(room, view):
    # No live update comes to redraw the form.
    view.page.route_web_socket("**/live?*", lambda socket: None)
    view.page.goto(f"{room.hub.url}/room/{room.id}/new-task")
    held = []
    view.page.route("**/tasks", lambda route: held.append(route), times=1)
    view.page.get_by_label("Title").fill("Orders")
    view.press("Create task")
    expect(view.page.locator("#toast")).to_have_text("Created task #1.")
    assert view.page.get_by_label("Title").input_value() == ""

    view.page.route("**/tasks", lambda route: route.abort())
    until(lambda: view.page.evaluate("true") and held)[0].abort()
    expect(view.opened).to_contain_text("This opens when it is back")
    expect(view.page.get_by_role("alert")).to_have_count(0)


def test_a_key_that_is_held_down_presses_a_button_once(ada, view):
    posts = []
    view.page.on("request", lambda request: is_write(request) and posts.append(request))
    view.page.get_by_role("button", name="Pause all").focus()
    view.page.keyboard.down("Enter")
    resume = view.page.get_by_role("button", name="Resume all")
    expect(resume).to_be_enabled()
    expect(resume).to_be_focused()
    view.page.keyboard.down("Enter")
    view.page.keyboard.up("Enter")
    view.page.evaluate("fetch('/healthz').then(() => {})")
    assert len(posts) == 1
    view.page.keyboard.press("Enter")
    expect(view.page.get_by_role("button", name="Pause all")).to_be_visible()
