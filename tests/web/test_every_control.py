"""Each control that the templates hold is double-clicked, and has its answer lost. Both must act once."""

import re
from contextlib import ExitStack
from urllib.parse import parse_qs

import pytest

from tests.support.page import RoomPage, expect
from tests.support.played_runner import PlayedRunner
from tests.support.waiting import until
from tests.web import controls

FOUND = list(controls.walk())
# Their answers hold a secret, which the hub never stores, so a repeat is given a new one.
NEW_SECRETS = ("pair", "new_link")

for_every_control = pytest.mark.parametrize("found", FOUND, ids=lambda each: f"{each[0]}-{each[1]}")


def is_write(request):
    """The page also posts how far its person has read."""
    return request.method == "POST" and not request.url.endswith("/read")


class Control:
    def __init__(self, page, room, route):
        self.page, self.room = page, room
        self.posts = []
        self.frozen = False
        page.route_web_socket("**/live?*", self._relay)
        page.on("request", lambda request: is_write(request) and self.posts.append(request))
        page.goto(f"{page.url}/{route.address}".rstrip("/"))
        expect(page.locator("#connection")).to_have_text("Live")
        if route.phone:
            page.get_by_role("radio", name="People").check()
        for label, text in route.typed.items():
            page.get_by_role("textbox", name=label).fill(text)
        self._in_palette = route.within == "#palette"
        role = "option" if self._in_palette else "button"
        self._button = page.locator(route.within).get_by_role(role, name=route.button, exact=True).first

    def _relay(self, socket):
        socket.connect_to_server().on_message(lambda message: self.frozen or socket.send(message))

    def freeze(self):
        """The page learns nothing more, either over its socket or by reading its view again."""
        self.frozen = True
        view = re.compile(rf"{re.escape(self.page.url)}(\?.*)?$")
        self.page.route(view, lambda route: route.request.method == "GET" or route.fallback())

    def press(self, click):
        if self._in_palette:
            self.page.keyboard.press("Control+k")
        asks = self._button.evaluate("button => !!button.closest('[hx-confirm]')")
        if asks:
            click(self._button, answered=lambda: expect(self.page.locator("#confirm")).to_be_visible())
        with self.page.expect_event("request", is_write) as sent:
            button = self.page.locator("#confirm .primary") if asks else self._button
            click(button, answered=lambda: sent.value.response())
        return sent.value

    def stored(self):
        """A fingerprint of all that the room's members can change."""
        tables = ("events", "answers", "knocks", "access", "orders")
        queries = [
            f"SELECT md5(string_agg(t::text, '' ORDER BY t::text)) FROM {each} t WHERE room = %s"
            for each in tables
        ]
        return [self.room.sql(query, self.room.id) for query in queries]


@pytest.fixture
def control(browser, room, kim, found):
    template, place, _ = found
    route = controls.ROUTES[template][place]
    if not (route.empty_room or route.hires or route.landing):
        controls.furnish(room, kim)
    size = {"width": 360, "height": 740} if route.phone else {"width": 1440, "height": 900}
    with ExitStack() as stack:
        if route.hires:
            controls.furnish_with_hires(room, stack.enter_context(PlayedRunner(room.sam)))
        if route.landing:
            controls.furnish_with_changes(room, stack.enter_context(PlayedRunner(room.sam)))
        view = stack.enter_context(
            RoomPage(browser, (kim if route.by == "Kim" else room.sam).link, viewport=size)
        )
        yield Control(view.page, room, route)


def operation_of(request):
    return parse_qs(request.post_data)["operation"][0]


def test_every_control_has_a_route():
    counts = {template: place + 1 for template, place, _ in FOUND}
    assert counts == {template: len(routes) for template, routes in controls.ROUTES.items()}


@pytest.mark.long
@for_every_control
def test_a_double_click_acts_once(control, found):
    page = control.page

    def double_click(button, answered):
        """The worst kind: the page has changed before the second half."""
        button.click()
        answered()
        page.evaluate("new Promise(requestAnimationFrame)")
        page.mouse.down(click_count=2)
        page.mouse.up(click_count=2)

    # A control that ends the seat would otherwise take the page away before the second half.
    page.route("**/ended", lambda route: route.fulfill(status=204))
    sent = control.press(double_click)
    page.evaluate("fetch('/healthz').then(() => {})")
    assert control.posts == [sent]
    assert sent.response().status == 200
    assert found[2] in (None, operation_of(sent))
    if sent.response().text().startswith("<h2>"):
        expect(page.locator("#handout")).to_be_visible()


@pytest.mark.long
@for_every_control
def test_sending_again_after_a_lost_answer_acts_once(control, room):
    page, lost = control.page, []

    def lose(route):
        lost.append(route.fetch())
        route.abort()

    def click(button, answered):
        button.click()

    control.freeze()
    page.route(f"**/room/{room.id}", lose, times=1)
    first = control.press(click)
    expect(page.get_by_role("alert")).to_contain_text("The hub did not answer")
    assert until(lambda: lost)[0].status == 200
    # It may lie over the control.
    page.locator("#toast").dispatch_event("click")
    once = control.stored()
    if loses_seat(first):
        assert page.request.post(first.url, data=first.post_data, headers=first.headers).status == 401
    else:
        second = control.press(click)
        assert second.headers["idempotency-key"] == first.headers["idempotency-key"]
        assert second.response().status == 200
        # A remark on how the first try went may follow what it did.
        told_again = lost[0].text().startswith(second.response().text().removesuffix("</p>"))
        assert told_again == (operation_of(first) not in NEW_SECRETS)
    assert control.stored() == once


def loses_seat(request):
    sent = parse_qs(request.post_data)
    return operation_of(request) == "delete_room" or (operation_of(request), sent.get("name")) == (
        "remove",
        sent["me"],
    )
