"""A newcomer's browser in the waiting room."""

import httpx
import pytest

from tests.support.lobby import knock, people, send_join, signed_in_as
from tests.support.page import expect
from tests.support.room import Room, post

pytestmark = pytest.mark.long


def let_time_pass(room, interval):
    room.sql("UPDATE knocks SET expires_at = expires_at - %s::interval WHERE room = %s", interval, room.id)


def test_a_knock_outlasts_its_tab_and_the_invitation_then_leads_into_the_room(stranger, room):
    knock(stranger, room, "Lee")
    stranger.close()
    let_time_pass(room, "3 days")
    room.sam.admit(name="Lee")
    let_time_pass(room, "20 days")
    room.sam.rotate_code()

    page = stranger.context.new_page()
    page.goto(f"/room#{room.code}")
    expect(page.locator(".rooms")).to_contain_text("you have been let in")
    page.locator("#join").get_by_label("Your name").fill("Lee")
    page.get_by_role("button", name="Join").click()
    signed_in_as(page, "Lee")
    page.goto("/room")
    expect(page.locator(".rooms li")).to_have_count(1)


def test_a_second_knock_keeps_the_first_at_the_same_room_and_at_another(stranger, hub, room):
    garden = Room(hub, "garden")
    knock(stranger, room, "Lee")
    knock(stranger, room, "Leigh")
    expect(stranger.locator(".lede b")).to_have_text("Lee")
    knock(stranger, garden, "Max")
    for each, name in ((room, "Lee"), (garden, "Max")):
        stranger.goto("/room")
        each.sam.admit(name=name)
        stranger.locator(f"[href='/room/{each.id}/waiting']").click()
        signed_in_as(stranger, name)
        assert people(each) == ["Sam", name]


@pytest.mark.parametrize(
    ("end", "heading", "told"),
    [
        (lambda room: room.sam.turn_away(name="Lee"), "You were turned away", "has turned you away"),
        (lambda room: room.sam.rotate_code(), "The invitation has ended", "join code was replaced"),
        (lambda room: let_time_pass(room, "8 days"), "Your wait has lapsed", "Ask to join again"),
        (lambda room: room.sam.delete_room(name="shop"), "The room is gone", "has been deleted"),
    ],
)
def test_each_way_that_a_wait_ends_has_its_own_words(stranger, room, end, heading, told):
    knock(stranger, room, "Lee")
    end(room)
    expect(stranger.get_by_role("heading")).to_have_text(heading)
    expect(stranger.locator(".lede")).to_contain_text(told)
    stranger.get_by_role("link", name="Your rooms").click()
    expect(stranger.locator(".rooms")).to_contain_text(told)


def test_one_who_was_turned_away_can_ask_again(stranger, room):
    knock(stranger, room, "Lee")
    room.sam.turn_away(name="Lee")
    knock(stranger, room, "Lee")
    room.sam.admit(name="Lee")
    signed_in_as(stranger, "Lee")


def test_one_who_is_let_in_as_they_stop_waiting_keeps_their_seat(stranger, room):
    stranger.route("**/waiting.js*", lambda route: route.abort())
    knock(stranger, room, "Lee")
    room.sam.admit(name="Lee")
    stranger.get_by_role("button", name="Stop waiting").click()
    signed_in_as(stranger, "Lee")


def test_being_let_in_does_not_replace_a_seat_unasked(stranger, room):
    knock(stranger, room, "Lee")
    stranger.goto(room.sam.link)
    room.sam.admit(name="Lee")
    stranger.goto(f"/room/{room.id}/waiting")
    stranger.get_by_role("link", name="Stay as Sam").click()
    signed_in_as(stranger, "Sam")
    stranger.goto("/room")
    expect(stranger.locator(".rooms")).to_contain_text("Lee · you have been let in")


def test_turn_away_leaves_an_agent_of_the_same_name_alone(stranger, room, view):
    knock(stranger, room, "Robin")
    robin = room.sam.bring("robin")
    expect(view.page.locator("#agent-robin")).to_be_visible()
    view.press("Turn away")
    expect(stranger.get_by_role("heading")).to_have_text("You were turned away")
    assert robin.snapshot()["you"] == "robin"


def test_a_name_that_waits_in_another_browser_is_refused_with_a_cure(stranger, room):
    room.sam.update_room(waiting_room=True)
    post(f"{room.hub.url}/api/join", code=room.code, you="Lee")
    send_join(stranger, room.code, "lee")
    expect(stranger.get_by_role("alert")).to_contain_text("go back to that browser or terminal")


def test_a_browser_with_the_single_ticket_of_an_earlier_hub_goes_on_waiting(room):
    room.sam.update_room(waiting_room=True)
    ticket = post(f"{room.hub.url}/api/join", code=room.code, you="Lee")["ticket"]
    with httpx.Client(base_url=room.hub.url, follow_redirects=True, trust_env=False) as client:
        assert "Waiting to join" in client.get("/waiting", headers={"Cookie": f"ticket={ticket}"}).text
        room.sam.admit(name="Lee")
        assert 'data-me="Lee"' in client.get(f"/room/{room.id}/waiting").text
