"""A home, a hub, a repository and a runner, all in a folder that is deleted afterwards."""

import json
import os
import shlex
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from agentroom_cli.demo import shop
from agentroom_cli.demo.sweeping import swept_afterwards
from agentroom_cli.errors import CommandError
from agentroom_cli.home import FOLDER
from agentroom_cli.hosts.registry import HOSTS
from agentroom_cli.python import RUN_MODULE
from agentroom_cli.runner.toml_files import PROJECT_FILE
from agentroom_cli.terminal.browser import open_in_browser
from agentroom_cli.terminal.output import say

SCRIPTED_HOSTS = ["scripted-a", "scripted-b"]
_KEPT = ("TMPDIR", "LANG")
_GIT_SETTINGS = "[user]\nname = Demo\nemail = demo@example.com\n[init]\ndefaultBranch = main\n"


class DemoEnvironment:
    def __init__(self, folder: Path, usual_environment: dict[str, str]) -> None:
        self._usual_environment = usual_environment
        self._folder = folder
        self.repository = folder / "shop"
        (folder / ".gitconfig").write_text(_GIT_SETTINGS)

    def run(self, *command: str) -> subprocess.CompletedProcess[str]:
        """In the repository, with its errors among its output."""
        return subprocess.run(
            command, cwd=self.repository, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )

    def open_in_browser(self, link: str) -> None:
        """The user's own browser, which needs their own home."""
        open_in_browser(link, self._usual_environment)

    def start_hub(self, port: int) -> str:
        """Gives its address."""
        log = self._folder / "hub.log"
        with log.open("w") as errors:
            output = self._start(errors, "hub", f"--port={port}", f"--data-dir={self._folder / 'hub'}")
        if not (greeting := output.readline()):
            raise CommandError(log.read_text().strip())
        threading.Thread(target=output.read, daemon=True).start()
        return greeting.split()[-1]

    def make_repository(self) -> None:
        settings = f'test = {_toml(shlex.join(shop.TEST))}\nreview = "agent"\nland = "squash"\n'
        for path, text in {**shop.FILES, PROJECT_FILE: settings}.items():
            (self.repository / path).parent.mkdir(parents=True, exist_ok=True)
            (self.repository / path).write_text(text, "utf-8")
        for step in (["init"], ["add", "."], ["commit", "-m", "Open the shop"]):
            if (done := self.run("git", *step)).returncode != 0:
                raise CommandError(f"The demo could not be set up: {done.stdout.strip()}")

    def start_runner(self, hub: str, pairing_code: str, pace: float) -> None:
        command = _toml([*RUN_MODULE, f"{__package__}.agent", str(pace)])
        (self._folder / FOLDER).mkdir(mode=0o700, exist_ok=True)
        (self._folder / FOLDER / "agents.toml").write_text(
            "".join(f"[agents.{name}]\ncommand = {command}\n" for name in SCRIPTED_HOSTS), "utf-8"
        )
        flags = f"--hub={hub}", f"--pair={pairing_code}", "--no-browser", "--accept-commands"
        output, said = self._start(subprocess.STDOUT, "up", *flags), ""
        while not (line := output.readline()).startswith("Ready"):
            if not line:
                raise CommandError(f"The demo's runner did not start: {said}")
            said = line.strip()
        threading.Thread(target=_pass_on_problems, args=[output], daemon=True).start()

    def _start(self, errors: IO[str] | int, *arguments: str) -> IO[str]:
        # In a session of its own, so that Ctrl-C leaves the order of stopping to the sweep.
        process = subprocess.Popen(
            [*RUN_MODULE, "agentroom_cli", *arguments],
            cwd=self.repository,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
            start_new_session=True,
        )
        threading.Thread(target=process.wait, daemon=True).start()
        assert process.stdout is not None
        return process.stdout


def _toml(value: str | list[str]) -> str:
    return json.dumps(value, ensure_ascii=False)


def _pass_on_problems(output: IO[str]) -> None:
    for line in output:
        if line.startswith("!"):
            say(line)


def _path_without_agents(links: Path) -> str:
    """A runner would ask a real host for its version and login, and offer it for hire."""
    if not shutil.which("git"):
        raise CommandError("The demo needs git.", "Install it.")
    links.mkdir()
    # These may share a folder with a host.
    for program in filter(None, map(shutil.which, ("git", "sh"))):
        (links / Path(program).name).symlink_to(Path(program).absolute())
    hosts = [each.program for each in HOSTS.values() if each.program]
    kept = [each for each in os.get_exec_path() if not any(shutil.which(host, path=each) for host in hosts)]
    return os.pathsep.join([*kept, str(links)])


@contextmanager
def demo_environment() -> Iterator[DemoEnvironment]:
    """While it stands, this process has a home of its own, and none of the user's settings."""
    with ExitStack() as stack:
        folder, usual = Path(tempfile.mkdtemp(prefix="agentroom-demo-")).resolve(), dict(os.environ)
        stack.enter_context(swept_afterwards(str(folder)))
        own = {"HOME": str(folder), "PATH": _path_without_agents(folder / "bin"), "GIT_CONFIG_NOSYSTEM": "1"}
        stack.callback(os.environ.update, usual)
        stack.callback(os.environ.clear)
        os.environ.clear()
        os.environ.update({each: usual[each] for each in _KEPT if each in usual} | own)
        yield DemoEnvironment(folder, usual)
