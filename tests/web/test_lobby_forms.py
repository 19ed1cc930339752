"""Every form outside a room acts once, however often it is sent. They are found by walking the templates."""

import re
import uuid
from collections.abc import Callable
from dataclasses import dataclass

import httpx
import psycopg
import pytest

from tests.support.lobby import fill_in_join, knock, people, signed_in_as
from tests.support.page import expect
from tests.support.programs import REPOSITORY
from tests.support.waiting import until

pytestmark = pytest.mark.long

TEMPLATES = REPOSITORY / "web/agentroom_web/templates"


@dataclass
class Case:
    form: str
    # Opens the form, fills it in, and returns a check of what one sending of it brings about.
    prepare: Callable


def create(page, room):
    name = uuid.uuid4().hex
    page.goto("/")
    page.get_by_label("Room name").fill(name)
    page.locator("#create").get_by_label("Your name").fill("Lee")

    def check():
        signed_in_as(page, "Lee")
        assert room.sql("SELECT count(*) FROM rooms WHERE name = %s", name) == [(1,)]

    return check


def join(page, room):
    fill_in_join(page, room.code, "Lee")

    def check():
        signed_in_as(page, "Lee")
        assert people(room) == ["Sam", "Lee"]

    return check


def join_with_a_pairing_code(page, room):
    fill_in_join(page, room.sam.pair()["code"], "")
    return lambda: signed_in_as(page, "Sam")


def join_a_waiting_room(page, room):
    room.sam.update_room(waiting_room=True)
    fill_in_join(page, room.code, "Lee")

    def check():
        expect(page.get_by_role("heading")).to_have_text("Waiting to join shop")
        assert room.sql("SELECT name FROM knocks WHERE room = %s", room.id) == [("Lee",)]
        room.sam.admit(name="Lee")
        page.reload()
        signed_in_as(page, "Lee")

    return check


def stop_waiting(page, room):
    knock(page, room, "Lee")

    def check():
        expect(page.locator("#join")).to_be_visible()
        expect(page.get_by_text("waiting to be let in")).to_have_count(0)
        assert room.sql("SELECT name FROM knocks WHERE room = %s", room.id) == []

    return check


def replace_seat(page, room):
    for person in (room.sam, room.seat("Kim")):
        page.goto(person.link)
    return lambda: signed_in_as(page, "Kim")


CASES = [
    Case("create", create),
    Case("join", join),
    Case("join", join_with_a_pairing_code),
    Case("join", join_a_waiting_room),
    Case("stop-waiting", stop_waiting),
    Case("replace-seat", replace_seat),
]
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.prepare.__name__)


def is_sheet(name):
    parent = re.search(r'{% extends "(.+?)" %}', (TEMPLATES / name).read_text())
    return name == "sheet.html" or (parent and is_sheet(parent[1]))


def with_what_it_includes(name):
    text = (TEMPLATES / name).read_text()
    parts = re.findall(r'{%-? (?:include|from|import) "(.+?)"', text)
    return text + "".join(map(with_what_it_includes, parts))


def test_every_form_outside_a_room_has_a_case():
    sheets = filter(is_sheet, (str(file.relative_to(TEMPLATES)) for file in TEMPLATES.rglob("*.html")))
    tags = re.findall(
        r"<form[^>]*method=.?post[^>]*>", "".join(map(with_what_it_includes, sheets)), re.IGNORECASE
    )
    found = {named[1] if (named := re.search(r' id="(.+?)"', tag)) else tag for tag in tags}
    assert found == {case.form for case in CASES}


@each_case
def test_a_double_click_acts_once(stranger, room, case):
    page = stranger
    check = case.prepare(page, room)
    # Playwright's own second click would wait for the first one's page.
    page.locator(f"#{case.form} button").evaluate("""button => {
        const again = new BroadcastChannel("again");
        again.onmessage = () => button.click();
        window.clickLater = () => setTimeout(() => button.click());
    }""")
    other_tab = page.context.new_page()
    other_tab.goto("/healthz")
    waiting = """SELECT count(*) FROM pg_stat_activity
                 WHERE datname = current_database() AND wait_event_type = 'Lock'"""
    with psycopg.connect(room.hub.database_url) as gate:
        # Holds the first click's answer back until the second has reached the hub too.
        gate.execute("LOCK TABLE rooms IN EXCLUSIVE MODE")
        page.evaluate("clickLater()")
        until(lambda: room.sql(waiting)[0][0] >= 1)
        other_tab.evaluate("new BroadcastChannel('again').postMessage('')")
        until(lambda: room.sql(waiting)[0][0] >= 2)
    check()


@each_case
@pytest.mark.parametrize("way", ["reload", "back"])
def test_a_form_whose_answer_is_lost_acts_once_when_it_is_sent_again(stranger, room, case, way):
    page = stranger
    check = case.prepare(page, room)
    button = page.locator(f"#{case.form} button")

    def lose_the_answer(route):
        request = route.request
        if request.method != "POST":
            return route.continue_()
        # Not through Playwright, which would give the browser the answer's cookies.
        sent = httpx.post(
            request.url, content=request.post_data, headers=request.all_headers(), trust_env=False
        )
        assert sent.status_code == 303
        return route.abort("connectionreset")

    page.route("**/*", lose_the_answer)
    with page.expect_event("framenavigated", lambda frame: frame.url.startswith("chrome-error:")):
        button.click()
    page.unroute_all()
    if way == "reload":
        page.reload()
    else:
        page.go_back()
        # The waiting page has nothing left to send.
        if case.form == "stop-waiting":
            page.goto("/room")
        else:
            button.click()
    check()
