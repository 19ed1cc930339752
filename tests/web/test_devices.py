from playwright.sync_api import expect

from tests.support.page import RoomPage
from tests.support.room import http, refused

PHONE = "Mozilla/5.0 (iPhone; CPU iPhone OS 18_0 like Mac OS X) Version/18.0 Safari/604.1"


def test_a_person_ends_one_device_and_then_all_the_others(browser, room, ada, view):
    devices = view.page.locator(".device")
    with RoomPage(browser, room.sam.link, user_agent=PHONE) as phone:
        view.jump("devices")
        expect(devices).to_contain_text(["Chrome on Linux this one", "Safari on iPhone", "Brought ada"])
        view.page.set_viewport_size({"width": 360, "height": 740})
        assert view.opened.locator(".body").evaluate("body => body.scrollWidth <= body.clientWidth")
        view.press("End", within=".device:has-text('iPhone')", confirm=True)
        expect(phone.ending).to_have_text("This browser has been signed out.")
    expect(devices).to_have_count(2)
    ada.head()
    view.press("Sign out everywhere else", confirm=True)
    expect(devices).to_have_count(1)
    for ended in (room.sam, ada):
        with refused("unauthorized"):
            ended.head()
    view.wait_until_live()


def test_joining_in_a_browser_leaves_no_terminal_behind(room):
    joined = http.post(f"{room.hub.url}/room", data={"code": room.code, "you": "Lee"})
    http.cookies.clear()
    cookie = {"Cookie": f"room_{room.id}={joined.cookies[f'room_{room.id}']}"}
    listed = http.get(f"{room.hub.url}/room/{room.id}/devices", headers=cookie).text
    assert (listed.count("<b>Browser</b>"), listed.count("<b>Terminal</b>")) == (1, 0)


def test_the_owner_edits_the_standing_instructions_and_others_read_them(view, kims, ada):
    for page in (view, kims):
        page.jump("settings")
    view.page.get_by_label("What every agent should know").fill("Use <b>pnpm</b>\nNever push")
    view.press("Save the instructions")
    expect(kims.page.locator("#guidance")).to_have_text("Use <b>pnpm</b>\nNever push")
    assert "> Use <b>pnpm</b>\n> Never push" in ada.briefing()["text"]
