"""Firefox over WebDriver BiDi, which it speaks itself. Playwright drives only its own build."""

import json
import re
import subprocess
from contextlib import contextmanager
from itertools import count

from websockets.sync.client import connect

from tests.support.machines import temporary_machine
from tests.support.network import is_isolated
from tests.support.page import is_fault
from tests.support.programs import need
from tests.support.waiting import until

LISTENING = re.compile(r"WebDriver BiDi listening on (ws:\S+)\n")
KEYS = {"Enter": "\ue007", "Escape": "\ue00c", "Control": "\ue009", "Shift": "\ue008", "ArrowDown": "\ue015"}

# The middle of the first control with these words that a click would reach, once it takes one.
FIND = """(words, within) => {
    const says = (control) => [control.ariaLabel, control.innerText].some((text) => text?.trim() === words)
        || [...control.labels ?? []].some((label) => label.innerText.trim().startsWith(words));
    const controls = `:is(${within}) :is(a, button, input, textarea, select, [role=option])`;
    for (const control of [...document.querySelectorAll(controls)].filter(says)) {
        control.scrollIntoView({ block: "nearest" });
        const box = control.getBoundingClientRect();
        const [x, y] = [box.x + box.width / 2, box.y + box.height / 2].map(Math.round);
        const reached = document.elementFromPoint(x, y);
        const isReached = [control, ...control.labels ?? []].some((each) => each.contains(reached));
        if (isReached && control.ariaDisabled !== "true") return { x, y };
    }
    return null;
}"""


class Firefox:
    def __init__(self, socket):
        self._socket, self._ids = socket, count(1)
        self.faults = []
        self.call("session.new", capabilities={})
        self.call("session.subscribe", events=["log.entryAdded"])

    def call(self, method, **params):
        id = next(self._ids)
        self._socket.send(json.dumps({"id": id, "method": method, "params": params}))
        while (message := json.loads(self._socket.recv(150))).get("id") != id:
            entry = message.get("params", {})
            if entry.get("level") == "error" and is_fault(entry["text"]):
                self.faults.append(entry["text"])
        assert message["type"] == "success", f"{method}: {message['error']}: {message['message']}"
        return message["result"]

    @contextmanager
    def window(self):
        """It has cookies of its own. A console error or a CSP violation fails the end of the block."""
        person = self.call("browser.createUserContext")
        try:
            yield Window(self, self.call("browsingContext.create", type="window", **person)["context"])
        finally:
            self.call("browser.removeUserContext", **person)
            faults, self.faults = self.faults, []
        assert not faults, "\n".join(faults)


class Window:
    """Acts through the pointer and the keyboard alone. `within` is a CSS selector."""

    def __init__(self, firefox, context):
        self._firefox, self._context = firefox, context
        self.resize(1440, 900)

    def resize(self, width, height):
        self._call("browsingContext.setViewport", viewport={"width": width, "height": height})

    def open(self, url):
        self._call("browsingContext.navigate", url=url, wait="complete")

    def reload(self):
        self._call("browsingContext.reload", wait="complete")

    def evaluate(self, function, *arguments):
        answer = self._firefox.call(
            "script.evaluate",
            expression=f"JSON.stringify(({function})(...{json.dumps(arguments)}) ?? null)",
            target={"context": self._context},
            awaitPromise=False,
        )
        assert answer["type"] == "success", answer["exceptionDetails"]["text"]
        return json.loads(answer["result"]["value"])

    def text(self, within="body"):
        """What can be seen there, with single spaces."""
        shown = """(within) => [...document.querySelectorAll(within)]
            .filter((each) => each.checkVisibility())
            .map((each) => (each.matches("input, textarea") ? each.value : each.innerText))"""
        return " ".join(" ".join(self.evaluate(shown, within)).split())

    def wait_for(self, words, within="body"):
        until(lambda: words in self.text(within), explain=self.text)

    def wait_until_gone(self, words, within="body"):
        until(lambda: words not in self.text(within), explain=self.text)

    def click(self, words, within="body"):
        self.click_at(**until(lambda: self.evaluate(FIND, words, within), explain=self.text))

    def click_at(self, x, y):
        press = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self._perform("pointer", [{"type": "pointerMove", "x": x, "y": y}, *press])

    def fill(self, label, text, within="body"):
        self.click(label, within)
        self.press("Control", "a")
        self.type(text)

    def type(self, text):
        self._perform("key", [{"type": kind, "value": key} for key in text for kind in ("keyDown", "keyUp")])

    def press(self, *keys):
        """Holds them down together."""
        values = [KEYS.get(key, key) for key in keys]
        down = [{"type": "keyDown", "value": value} for value in values]
        self._perform("key", down + [{"type": "keyUp", "value": value} for value in reversed(values)])

    def _perform(self, device, actions):
        self._call("input.performActions", actions=[{"type": device, "id": device, "actions": actions}])

    def _call(self, method, **params):
        return self._firefox.call(method, context=self._context, **params)


@contextmanager
def running_firefox():
    if not is_isolated():
        raise RuntimeError("Firefox calls its maker's servers, so it runs only in a loopback-only namespace")
    program = need("firefox-esr")
    with temporary_machine("firefox") as machine, (log := machine.tmp / "firefox.log").open("wb") as output:
        command = [program, "--headless", "--profile", machine.home, "--remote-debugging-port", "0"]
        process = subprocess.Popen(command, env=machine.env, stdout=output, stderr=output)
        machine.on_exit(process.wait)
        machine.on_exit(process.terminate)
        address = until(lambda: LISTENING.search(log.read_text()), 60, log.read_text)[1]
        with connect(f"{address}/session", proxy=None, max_size=None, ping_interval=None) as socket:
            yield Firefox(socket)
