"""The pages outside a room. `page` is a Playwright page whose base URL is the hub's."""

from tests.support.page import expect


def people(room):
    return [person["name"] for person in room.sam.snapshot()["people"]]


def fill_in_join(page, code, name):
    page.goto("/room")
    page.get_by_label("Code").fill(code)
    page.locator("#join").get_by_label("Your name").fill(name)


def send_join(page, code, name):
    fill_in_join(page, code, name)
    page.get_by_role("button", name="Join").click()


def knock(page, room, name):
    room.sam.update_room(waiting_room=True)
    send_join(page, room.code, name)
    expect(page.get_by_role("heading")).to_contain_text("Waiting to join")


def signed_in_as(page, name):
    expect(page.locator("#room")).to_have_attribute("data-me", name)
    expect(page.locator("#connection")).to_have_text("Live")
