"""Each control that the templates hold has its answer lost, and some are double-clicked. All act once."""

import re
from contextlib import ExitStack
from urllib.parse import parse_qs

import pytest

from tests.support.page import expect, faults_of
from tests.support.played_runner import PlayedRunner
from tests.support.waiting import until
from tests.web import controls

FOUND = list(controls.walk())
# Their answers hold a secret, which the hub never stores, so a repeat is given a new one.
NEW_SECRETS = ("pair", "new_link")


def for_each(some):
    return pytest.mark.parametrize("found", some, ids=lambda each: f"{each[0]}-{each[1]}")


def is_write(request):
    """The page also posts how far its person has read."""
    return request.method == "POST" and not request.url.endswith("/read")


class Tab:
    """One serves every control, since a new one costs as much again as loading a room in it."""

    def __init__(self, browser):
        self.page = browser.new_context().new_page()
        self.faults = faults_of(self.page)
        self.control = None
        self.page.route_web_socket("**/live?*", lambda socket: self.control.relay(socket))
        self.page.on("request", lambda request: is_write(request) and self.control.posts.append(request))

    def clear(self):
        self.control.frozen = True
        # A page of another origin would get a new process.
        self.page.goto(f"{self.control.room.hub.url}/static/icon.svg")
        self.page.evaluate("sessionStorage.clear(), localStorage.clear()")
        self.page.unroute_all()
        self.page.context.clear_cookies()
        self.page.mouse.move(0, 0)
        faults, self.faults[:] = list(self.faults), []
        assert not faults, "\n".join(faults)


class Control:
    def __init__(self, page, room, route):
        self.page, self.room, self.route = page, room, route
        self.posts = []
        self.frozen = self.socket_closed = False
        role = "option" if route.within == "#palette" else "button"
        self._button = page.locator(route.within).get_by_role(role, name=route.button, exact=True).first

    def reach(self, person):
        page, route = self.page, self.route
        page.set_viewport_size(
            {"width": 360, "height": 740} if route.phone else {"width": 1440, "height": 900}
        )
        page.request.get(person.link, max_redirects=0)
        page.goto(f"{self.room.hub.url}/room/{self.room.id}/{route.address}".rstrip("/"))
        expect(page.locator("#connection")).to_have_text("Live")
        if route.phone:
            page.get_by_role("radio", name="People").check()
        for fold in page.locator(".folded > summary").all() if route.typed else []:
            fold.click()
        for label, text in route.typed.items():
            page.get_by_role("textbox", name=label).fill(text)

    def relay(self, socket):
        def close(code, reason):
            self.socket_closed = True
            if not self.frozen:
                socket.close(code=code, reason=reason)

        server = socket.connect_to_server()
        server.on_message(lambda message: self.frozen or socket.send(message))
        server.on_close(close)

    def freeze(self):
        """The page learns nothing more: not over its socket, by its closing, or by reading its view again."""
        self.frozen = True
        view = re.compile(rf"{re.escape(self.page.url)}(\?.*)?$")
        self.page.route(
            view, lambda route: route.abort() if route.request.method == "GET" else route.fallback()
        )

    def press(self, click):
        if self.route.within == "#palette":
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


@pytest.fixture(scope="module")
def tab(browser):
    return Tab(browser)


@pytest.fixture
def control(tab, room, kim, found):
    template, place, _ = found
    route = controls.ROUTES[template][place]
    if not (route.empty_room or route.hires or route.landing or route.scene):
        controls.furnish(room, kim)
    with ExitStack() as stack:
        if route.hires:
            controls.furnish_with_hires(room, stack.enter_context(PlayedRunner(room.sam)))
        if route.landing:
            controls.furnish_with_changes(room, stack.enter_context(PlayedRunner(room.sam)))
        if route.scene:
            controls.SCENES[route.scene](stack.enter_context(PlayedRunner(room.sam)))
        tab.control = Control(tab.page, room, route)
        stack.callback(tab.clear)
        tab.control.reach(kim if route.by == "Kim" else room.sam)
        yield tab.control


def operation_of(request):
    return parse_qs(request.post_data)["operation"][0]


def test_every_control_has_a_route():
    counts = {template: place + 1 for template, place, _ in FOUND}
    assert counts == {template: len(routes) for template, routes in controls.ROUTES.items()}


@pytest.mark.long
@for_each(FOUND[::8])
def test_a_double_click_acts_once(control):
    """One listener guards every button, so a sample is enough."""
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


@pytest.mark.long
@for_each(FOUND)
def test_sending_again_after_a_lost_answer_acts_once(control, room, found):
    page, lost = control.page, []

    def lose(route):
        lost.append(route.fetch())
        route.abort()

    def click(button, answered):
        button.click()

    control.freeze()
    page.route(f"**/room/{room.id}", lose, times=1)
    first = control.press(click)
    assert found[2] in (None, operation_of(first))
    if loses_seat(first):
        until(lambda: page.evaluate("true") and control.socket_closed)
    expect(page.get_by_role("alert")).to_contain_text("The hub did not answer")
    assert lost[0].status == 200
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
        if second.response().text().startswith("<h2>"):
            expect(page.locator("#handout")).to_be_visible()
    assert control.stored() == once


def loses_seat(request):
    sent = parse_qs(request.post_data)
    return operation_of(request) == "delete_room" or (operation_of(request), sent.get("name")) == (
        "remove",
        sent["me"],
    )
