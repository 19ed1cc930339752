"""The conference page, as a person in Chromium uses it."""

from contextlib import contextmanager

from playwright.sync_api import expect

expect.set_options(timeout=20_000)

# Browsers and htmx log these for a refused form and for a hub that is away. They are not the page's faults.
_NETWORK_NOISE = (
    "Failed to load resource",
    "WebSocket connection to",
    "Failed to fetch",
    "establish a connection to the server at ws",
    "was interrupted while the page was loading",
    "NetworkError when attempting to fetch",
    "htmx:ws:error: [object Event]",
)
# A headless browser shows none, so this gathers them in `shown`.
CATCH_NOTIFICATIONS = """() => {
    window.shown = [];
    document.hasFocus = () => false;
    Object.defineProperty(Notification, "permission", { value: "granted" });
    Notification.requestPermission = async () => "granted";
    ServiceWorkerRegistration.prototype.showNotification = async (title, more) =>
        shown.push({ title, ...more });
}"""


def is_fault(error):
    return not any(noise in error for noise in _NETWORK_NOISE)


def faults_of(page):
    """A list that gathers the page's console errors and exceptions from now on."""
    faults = []
    page.on("console", lambda said: said.type == "error" and is_fault(said.text) and faults.append(said.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    return faults


class RoomPage:
    """Signs in with a sign-in link and waits until the page is live.

    A console error or a CSP violation fails the next action, `check()`, or the end of a `with` block.
    """

    def __init__(self, browser, link, **options):
        self.context = browser.new_context(**{"viewport": {"width": 1440, "height": 900}} | options)
        self.page = self.context.new_page()
        self.faults = faults_of(self.page)
        self._refused_clicks = []
        self.page.add_init_script(
            "document.addEventListener('room:click-refused', () => console.debug('Refused'))"
        )
        self.page.on("console", lambda said: said.text == "Refused" and self._refused_clicks.append(said))
        self.feed = self.page.locator("#feed")
        self.needs = self.page.locator(".need")
        self.opened = self.page.locator("#view")
        self.draft = self.page.get_by_role("textbox", name="Message")
        self.refusal = self.page.locator("#composer").get_by_role("alert")
        self.connection = self.page.locator("#connection")
        # Why the page has left the room.
        self.ending = self.page.locator("#reason")
        self.page.goto(link)
        self.wait_until_live()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.context.close()
        self.check()

    def check(self):
        assert not self.faults, "\n".join(self.faults)

    def wait_until_live(self):
        expect(self.connection).to_have_text("Live")
        self.check()

    @contextmanager
    def socket_down(self):
        """The page has no socket during the block, and has had its full update when the block has ended."""
        self.page.evaluate("""() => {
            const Usual = WebSocket;
            window.WebSocket = class extends Usual {
                constructor(address) { super(address.replace("/live", "/nothing/here")); }
            };
            window.mend = () => void (window.WebSocket = Usual);
            dispatchEvent(new Event("offline"));
        }""")
        expect(self.connection).to_have_text("Reconnecting")
        yield
        self.page.evaluate("mend()")
        self.wait_until_live()

    def request(self, text):
        self.page.get_by_role("radio", name="Request").check()
        self._send(text)

    def ask(self, text, to=None):
        self.page.get_by_role("radio", name="Ask").check()
        self.page.get_by_label("Whom to ask").select_option(to or "")
        self._send(text)

    def press(self, name, within="[data-home]", confirm=False):
        """Clicks again, as a person would, if the page refuses a button that has only just moved."""
        refused = None
        while refused != len(self._refused_clicks):
            refused = len(self._refused_clicks)
            self.page.locator(within).get_by_role("button", name=name, exact=True).click()
        if confirm:
            self.page.locator("#confirm .primary").click()

    def jump(self, words):
        """Takes the palette's first choice."""
        self.page.keyboard.press("Control+k")
        self.page.keyboard.type(words)
        self.page.keyboard.press("Enter")
        expect(self.page.locator("#palette")).to_be_hidden()

    def _send(self, text):
        """Returns once the hub has answered. If it said no, `refusal` shows why."""
        self.draft.fill(text)
        self.page.get_by_role("button", name="Send").click()
        expect(self.page.locator("#verdict p")).to_be_attached()
        self.check()
