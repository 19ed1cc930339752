"""A hub, a repository and its clones, all in a folder that is deleted afterwards."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from agentroom_cli.errors import CommandError
from agentroom_cli.git.clone import Clone
from agentroom_cli.identity import agents
from agentroom_cli.identity.membership import Membership
from agentroom_cli.link.ipc.client import stop_link
from agentroom_cli.terminal.browser import open_in_browser

_AGENTROOM = (sys.executable, "-E", "-P", "-m", "agentroom_cli")
_KEPT = ("PATH", "TMPDIR", "LANG")
_GIT_SETTINGS = "[user]\nname = Demo\nemail = demo@example.com\n[init]\ndefaultBranch = main\n"
_FILES = {"README.md": "# Shop\n", "src/api/orders.py": "orders = []\n", "web/cart.js": "let cart = [];\n"}


class DemoEnvironment:
    def __init__(self, folder: Path, stack: ExitStack, usual_environment: dict[str, str]) -> None:
        self._usual_environment = usual_environment
        self._folder = folder
        self._stack = stack
        (folder / ".gitconfig").write_text(_GIT_SETTINGS)

    def run(self, *command: str, cwd: Path | None = None) -> None:
        done = subprocess.run(command, cwd=cwd or self._folder, capture_output=True, text=True)
        if done.returncode != 0:
            raise CommandError(f"The demo could not be set up: {done.stderr.strip()}")

    def open_in_browser(self, link: str) -> None:
        """The user's own browser, which needs their own home."""
        open_in_browser(link, self._usual_environment)

    def start_hub(self, port: int) -> str:
        """Gives its address."""
        log = self._folder / "hub.log"
        command = [*_AGENTROOM, "hub", "--port", str(port), "--data-dir", str(self._folder / "hub")]
        # In a session of its own, so that Ctrl-C lets the links stop first.
        hub = subprocess.Popen(
            command,
            stdout=subprocess.PIPE,
            stderr=self._stack.enter_context(log.open("w")),
            text=True,
            start_new_session=True,
        )
        self._stack.enter_context(hub)
        # After Ctrl-C, Popen's own exit does not wait.
        self._stack.callback(hub.wait)
        self._stack.callback(hub.terminate)
        assert hub.stdout is not None
        if not (greeting := hub.stdout.readline()):
            raise CommandError(log.read_text().strip())
        return greeting.split()[-1]

    def make_repository(self) -> None:
        origin = self._folder / "origin"
        for path, text in _FILES.items():
            (origin / path).parent.mkdir(parents=True, exist_ok=True)
            (origin / path).write_text(text)
        for step in (["init"], ["add", "."], ["commit", "-m", "Open the shop"]):
            self.run("git", *step, cwd=origin)

    def bring(self, name: str, hub: str, pairing_code: str) -> Membership:
        clone = self._folder / name
        self.run("git", "clone", "origin", name)
        flags = [
            "--hub",
            hub,
            "--pair",
            pairing_code,
            "--name",
            name,
            "--agent",
            "claude-code",
            "--remote-approvals",
        ]
        self._stack.callback(_stop_links, clone)
        self.run(*_AGENTROOM, "join", *flags, cwd=clone)
        return agents.primaries_of(Clone.around(clone))[0]


def _stop_links(clone: Path) -> None:
    for membership in agents.primaries_of(Clone.around(clone)):
        stop_link(membership)


@contextmanager
def demo_environment() -> Iterator[DemoEnvironment]:
    """While it stands, this process has a home of its own, and none of the user's settings."""
    with TemporaryDirectory(prefix="agentroom-demo-") as name, ExitStack() as stack:
        folder, usual = Path(name).resolve(), dict(os.environ)
        stack.callback(os.environ.update, usual)
        os.environ.clear()
        os.environ.update({each: usual[each] for each in _KEPT if each in usual}, HOME=str(folder))
        yield DemoEnvironment(folder, stack, usual)
