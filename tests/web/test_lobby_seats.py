"""Ordinary slips on the way into a room, and what a page does when its seat has ended."""

import pytest

from tests.support.lobby import people, send_join, signed_in_as
from tests.support.page import RoomPage, expect
from tests.support.room import Room

pytestmark = pytest.mark.long


def test_a_teammates_link_asks_before_it_replaces_a_seat(room, kim, view):
    tab = view.context.new_page()
    tab.goto(kim.link)
    expect(tab.get_by_role("heading")).to_have_text("Sign in as Kim?")
    tab.get_by_role("link", name="Stay as Sam").click()
    signed_in_as(tab, "Sam")
    signed_in_as(view.page, "Sam")

    tab.goto(kim.link)
    tab.get_by_role("button", name="Switch to Kim").click()
    signed_in_as(tab, "Kim")
    expect(view.page.get_by_role("heading")).to_have_text("This browser is now signed in as Kim")
    view.page.get_by_role("link", name="Continue as Kim").click()
    signed_in_as(view.page, "Kim")


def test_a_link_asks_nothing_of_the_same_person_or_about_another_room(hub, room, view):
    for link in (room.sam.link, Room(hub, "garden").seat("Kim").link):
        first = view.page.goto(link).request.redirected_from
        assert (first.url, first.redirected_from) == (link, None)
        view.wait_until_live()


def test_a_link_asks_nothing_about_a_seat_that_has_ended(room, kims):
    room.sam.remove(name="Kim")
    expect(kims.ending).to_be_visible()
    kims.page.goto(room.sam.link)
    signed_in_as(kims.page, "Sam")


def test_a_teammates_pairing_code_asks_too_and_warns_of_losing_the_only_device(stranger, room):
    send_join(stranger, room.code, "Lee")
    signed_in_as(stranger, "Lee")
    send_join(stranger, room.sam.pair()["code"], "")
    expect(stranger.locator("main")).to_contain_text("Lee's only way into the room")
    stranger.get_by_role("button", name="Switch to Sam").click()
    signed_in_as(stranger, "Sam")


def test_a_socket_that_reconnects_with_anothers_cookie_is_not_served(room, kim, view):
    # No tab is opened, so none can announce the change.
    view.context.request.post(kim.link, max_redirects=0)
    view.page.evaluate("dispatchEvent(new Event('offline'))")
    expect(view.page.get_by_role("heading", level=1)).to_have_text("This browser is now signed in as Kim")


@pytest.mark.parametrize(
    ("end", "reason"),
    [
        (lambda room: room.sam.remove(name="Kim"), "You have been removed from the room."),
        (lambda room: room.sam.delete_room(name="shop"), "The room has been deleted."),
    ],
)
def test_a_room_that_is_no_longer_theirs_leaves_the_screen(room, ada, kims, end, reason):
    ada.send_message(text="Pears are secret")
    expect(kims.feed).to_contain_text("Pears")
    end(room)
    expect(kims.ending).to_have_text(reason)
    assert "Pears" not in kims.page.content()
    kims.page.reload()
    expect(kims.ending).to_have_text(reason)


@pytest.mark.parametrize("pasted", ["{url}", "{join}", "uv tool install x\n{join}\n"])
def test_a_whole_invitation_serves_as_the_code(stranger, room, pasted):
    send_join(stranger, pasted.format_map(room.sam.invite()), "Lee")
    signed_in_as(stranger, "Lee")


def test_a_sign_in_link_serves_as_the_code(stranger, room):
    send_join(stranger, room.sam.link, "")
    signed_in_as(stranger, "Sam")


def test_a_pairing_code_takes_its_own_persons_name_and_outlasts_anothers(stranger, room):
    code = room.sam.pair()["code"]
    send_join(stranger, code, "Lee")
    expect(stranger.get_by_role("alert")).to_contain_text("That is Sam's pairing code")
    send_join(stranger, code, " sam ")
    signed_in_as(stranger, "Sam")
    assert people(room) == ["Sam"]


@pytest.mark.parametrize(("source", "line"), [("", "uv tool install ."), ("git+x", "uv tool install git+x")])
def test_bring_my_agent_and_invite_say_how_to_install(browser, hub, start_hub, source, line):
    room = Room(start_hub(HUB_CLIENT_SOURCE=source) if source else hub)
    with RoomPage(browser, room.sam.link) as view:
        for button in ("Bring my agent", "Invite"):
            view.press(button)
            expect(view.page.locator("#answer")).to_contain_text(line)
            view.press("Close")


@pytest.mark.parametrize(
    ("form", "typed", "field", "told"),
    [
        ("create", {"name": "shop", "you": "x" * 65}, "you", "Your name has 65 characters; the limit is 64."),
        ("create", {"name": "  ", "you": "Lee"}, "name", "The name is empty."),
        ("join", {"you": "<Lee>"}, "you", "Your name is '<Lee>'. A name starts with a letter"),
        ("join", {"you": ""}, "you", "That is a join code, which needs your name."),
        ("join", {"you": "SAM"}, "you", "Bring my agent"),
        ("join", {"code": "?", "you": "Lee"}, "code", "Give a code such as"),
        ("join", {"code": "K7QX", "you": "Lee"}, "code", "No room has that join code."),
        ("join", {"code": "K7QX", "you": ""}, "code", "That code is wrong"),
    ],
)
def test_an_error_is_in_plain_words_beside_its_field_and_on_a_phones_screen(
    stranger, room, form, typed, field, told
):
    stranger.set_viewport_size({"width": 360, "height": 560})
    stranger.goto(f"/room#{room.code}")
    for name, value in typed.items():
        stranger.locator(f"#{form}-{name}").fill(value)
    stranger.locator(f"#{form} button").click()
    alert, wrong = stranger.get_by_role("alert"), stranger.locator(f"#{form}-{field}")
    expect(alert).to_contain_text(told)
    expect(alert).to_be_in_viewport(ratio=1)
    expect(wrong).to_be_focused()
    expect(wrong).to_have_value(typed[field])
    expect(wrong).to_have_accessible_description(alert.inner_text())
