"""The page in Chromium, on two hub processes behind a router that ends TLS."""

from contextlib import closing, contextmanager

import pytest

from tests.deploy.platform import Platform
from tests.support.hubs import running_hubs
from tests.support.page import RoomPage, expect
from tests.support.relay import Relay
from tests.support.room import Room
from tests.support.waiting import until

pytestmark = pytest.mark.long

POST = """(url) => fetch(url, {
    method: "POST", mode: "no-cors", credentials: "include",
    body: new URLSearchParams({ operation: "request", text: `From ${location.origin}` }),
}).then(() => null)"""
LISTEN = """(url) => new Promise((resolve) => Object.assign(new WebSocket(url), {
    onmessage: () => resolve("heard"), onclose: () => resolve("refused"),
}))"""


class Deployment:
    """A relay stands between the router and each process, so that a test can choose who answers."""

    def __init__(self, platform, hubs, browser):
        self.hubs, self._browser = hubs, browser
        self.relays = [platform.enter_context(closing(Relay(hub.port))) for hub in hubs]
        port = platform.port()
        platform.router(port, [relay.port for relay in self.relays], idle_seconds=60)
        self.url = f"https://localhost:{port}"
        # The second process is never killed.
        self.room = Room(hubs[1])

    def send_all_to(self, hub):
        for relay in self.relays:
            relay.target = hub.port

    def kill_the_first(self):
        """The router finds its port closed, and must turn to the second."""
        self.relays[1].target = self.hubs[1].port
        self.hubs[0].kill()
        self.relays[0].close()

    def page_of(self, person, hub):
        self.send_all_to(hub)
        link = person.link.replace(self.room.hub.url, self.url)
        return RoomPage(self._browser, link, ignore_https_errors=True)

    @contextmanager
    def answers_lost(self):
        with self.relays[0].answers_held(), self.relays[1].answers_held():
            yield
            for relay in self.relays:
                relay.cut()


@pytest.fixture
def deployment(tmp_path_factory, database_url, browser):
    with Platform() as platform:
        services = {"DATABASE_URL": platform.postgres(database_url), "REDIS_URL": platform.redis()}
        with running_hubs(2, tmp_path_factory, HUB_REDIS_SELF_SIGNED="true", **services) as hubs:
            yield Deployment(platform, hubs, browser)


def sockets_of(view):
    """Those that it opens from now on."""
    opened = []
    view.page.on("websocket", lambda socket: opened.append(socket.url))
    return opened


def test_the_cookie_the_socket_and_the_invitation_are_secure_and_another_origin_is_refused(deployment):
    ada = deployment.room.sam.bring("ada")
    with deployment.page_of(deployment.room.sam, deployment.hubs[0]) as sam, Platform() as elsewhere:
        flags = {(each["secure"], each["httpOnly"], each["sameSite"]) for each in sam.context.cookies()}
        assert flags == {(True, True, "Lax")}
        sockets = sockets_of(sam)
        sam.page.reload()
        sam.wait_until_live()
        assert sockets == [f"{sam.page.url.replace('https:', 'wss:')}/live?as=Sam"]
        sam.press("Invite")
        expect(sam.page.locator("#answer")).to_contain_text(f"{deployment.url}/room#")

        # Another port is the same site, so the browser sends the cookie and only the origin differs.
        elsewhere.router(port := elsewhere.port(), [deployment.hubs[0].port], idle_seconds=60)
        tab = sam.context.new_page()
        for origin, status, socket in [
            (f"https://localhost:{port}", 403, "refused"),
            (deployment.url, 200, "heard"),
        ]:
            tab.goto(f"{origin}/healthz")
            with tab.expect_response(sam.page.url) as answer:
                tab.evaluate(POST, sam.page.url)
            assert (answer.value.status, tab.evaluate(LISTEN, sockets[0])) == (status, socket)
    assert ada.inbox() == f"From {deployment.url}"


def test_people_on_different_processes_see_each_other_and_one_process_can_be_killed(deployment):
    room, (first, second) = deployment.room, deployment.hubs
    ada = room.sam.bring("ada")
    with deployment.page_of(room.sam, first) as sam, deployment.page_of(room.seat("Kim"), second) as kim:
        kim.request("Written on the second")
        expect(sam.feed).to_contain_text("Written on the second")
        deployment.send_all_to(first)
        sam.request("Written on the first")
        expect(kim.feed).to_contain_text("Written on the first")
        ada.ask_approval(key="a-prompt", tool="Bash", detail="make deploy", seconds=600)
        sam.press("Allow")
        expect(sam.page.get_by_text("make deploy")).to_have_count(0)
        assert (
            ada.ask_approval(key="a-prompt", tool="Bash", detail="make deploy", seconds=600)["state"]
            == "allowed"
        )

        reopened = sockets_of(sam)
        sam.draft.fill("Half a thought")
        deployment.kill_the_first()
        ada.send_message(text="Said meanwhile")
        for view in (sam, kim):
            expect(view.feed.get_by_text("Said meanwhile")).to_have_count(1)
            view.wait_until_live()
        assert reopened
        sam.press("Send")
        expect(kim.feed).to_contain_text("Half a thought")


def test_a_write_whose_answer_was_lost_acts_once_when_it_is_sent_to_the_other_process(deployment):
    room, (first, second) = deployment.room, deployment.hubs
    ada = room.sam.bring("ada")
    with deployment.page_of(room.sam, first) as sam:

        def send_twice(button, has_acted):
            deployment.send_all_to(first)
            with deployment.answers_lost():
                sam.press(button)
                until(has_acted)
            expect(sam.page.get_by_text("did not answer")).to_be_visible()
            deployment.send_all_to(second)
            sam.page.reload()
            sam.wait_until_live()
            with sam.page.expect_response(
                lambda response: "operation=" in (response.request.post_data or "")
            ) as answer:
                sam.press(button)
            assert answer.value.ok

        sam.draft.fill("Prices are in cents")
        send_twice("Send", ada.inbox)
        expect(sam.draft).to_have_value("")
        expect(sam.feed.locator(".request")).to_have_count(1)

        sam.jump("new task")
        sam.page.get_by_label("Title").fill("Orders")
        send_twice("Create task", lambda: ada.list_tasks()["tasks"])
        assert [task["title"] for task in ada.list_tasks()["tasks"]] == ["Orders"]
