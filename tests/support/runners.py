"""`agentroom up` as a process, on a machine whose one host is the scripted ACP agent."""

import json
import signal
import subprocess
import sys
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import psutil
import pytest

from tests.support import scripted_acp
from tests.support.processes import end
from tests.support.programs import AGENTROOM
from tests.support.room import Member, Refused
from tests.support.waiting import until

SCRIPTED = [sys.executable, "-I", "-S", scripted_acp.__file__]


def configure(machine, agents=None, **timings):
    """Writes agents.toml. `agents` gives each host's command."""
    lines = ["[runner]", *(f"{name} = {minutes}" for name, minutes in timings.items())]
    for name, command in ({"scripted": SCRIPTED} if agents is None else agents).items():
        lines += [f"[agents.{name}]", f"command = {json.dumps(list(map(str, command)))}"]
    (machine.home / ".agentroom").mkdir(mode=0o700, exist_ok=True)
    (machine.home / ".agentroom/agents.toml").write_text("\n".join(lines))


def processes_of(machine):
    """Whatever has this machine's home, wherever it is in the process tree."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get("HOME") == str(machine.home):
                found.append(process)
    return found


def running(machine, words):
    """The ids of the machine's processes that have these words in their command line."""
    found = []
    for process in processes_of(machine):
        with suppress(psutil.Error):
            found += [process.pid] if words in " ".join(process.cmdline()) else []
    return found


class Up:
    def __init__(self, machine, clone, *flags, env=None):
        self.machine, self.clone, self._env = machine, clone, env or {}
        self._log = machine.tmp / f"up-{clone.name}.log"
        machine.on_exit(self._end_all)
        self.start(*flags)

    def start(self, *flags):
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [AGENTROOM, "up", "--no-browser", *map(str, flags)],
                cwd=self.clone,
                env=self.machine.env | self._env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        until(lambda: "\nReady" in self.output() or self.process.poll() is not None, 90, self.output)
        assert self.process.poll() is None, self.output()

    def output(self):
        return self._log.read_text()

    @property
    def link(self):
        return self.output().partition("Ready: ")[2].split()[0]

    @cached_property
    def person(self):
        seat = json.loads((self.machine.home / ".agentroom/seats.json").read_text())[0]
        return Member(seat["hub"], seat["person"], seat["secret"], self.link)

    @cached_property
    def browser(self):
        return self.person.in_browser()

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        assert self.process.wait(60) == 0, self.output()
        assert "Traceback" not in self.output(), self.output()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _end_all(self):
        self.kill()
        while found := processes_of(self.machine):
            for process in found:
                end(process.pid)

    def run(self, *arguments, **options):
        return self.machine.agentroom(*arguments, cwd=self.clone, **options)

    def git(self, *arguments):
        return self.machine.git(*arguments, cwd=self.clone)

    def hire(self, text="", *, until_state="idle", **more):
        agent = Hired(self, self.person.hire(text=text, **more)["name"])
        if text and until_state == "idle":
            until(lambda: agent.row["tokens"], 60, agent.explain)
        if until_state:
            agent.wait(until_state)
        return agent

    def script(self, name, text):
        """A file that steers the scripted agent. None removes it."""
        (folder := self.machine.home / "scripted").mkdir(exist_ok=True)
        (folder / name).unlink() if text is None else (folder / name).write_text(text)

    def received(self, method):
        file = self.machine.home / "scripted/received"
        messages = map(json.loads, file.read_text().splitlines() if file.exists() else [])
        return [each for each in messages if each.get("method") == method]

    def prompt_card(self, room):
        """The one permission prompt or question that waits, once one does."""
        query = "SELECT key, tool, detail FROM approvals WHERE room = %s AND state = 'waiting'"
        ((key, tool, detail),) = until(lambda: room.sql(query, room.id), explain=self.output)
        return {"key": key, "tool": tool, "detail": detail}


class Hired:
    def __init__(self, up, name):
        self.up, self.name = up, name

    @property
    def row(self):
        return next(
            (each for each in self.up.person.list_agents()["agents"] if each["name"] == self.name), None
        )

    @property
    def status(self):
        return self.row["status"]

    @property
    def tree(self):
        return Path(self.status["worktree"])

    def entries(self):
        return self.up.person.read_conversation(agent=self.name)["entries"]

    def said(self):
        with suppress(Refused):
            return "\n".join(
                f"{each.get('title', '')} {each.get('text', '')}".strip() for each in self.entries()
            )
        return ""

    def explain(self):
        return f"{self.row}\n{self.said()}\n{self.up.output()}"

    def wait(self, state):
        """Gives what its runner says beside the state."""
        until(lambda: self.status["state"] == state, 60, self.explain)
        return self.status["detail"]

    def hear(self, words, times=1):
        until(lambda: self.said().count(words) >= times, 60, self.explain)

    def say(self, text):
        self.up.person.prompt_agent(agent=self.name, text=text)

    def do(self, text):
        """Gives it a turn, and returns the last thing that it said or ran."""
        tokens = self.row["tokens"]
        self.say(text)
        until(lambda: self.row["tokens"] > tokens and self.status["state"] == "idle", 60, self.explain)
        return self.entries()[-1].get("text", "")

    def order(self, action):
        return getattr(self.up.person, f"{action}_agent")(agent=self.name)

    def retire(self):
        """Gives what its person is told."""
        return json.loads(self.up.run("agent", "retire", self.name, "--json").stdout)["note"]


@pytest.fixture
def start_up(room, machine, clone):
    """`start_up(*flags, **timings)` brings Sam's machine to the room."""

    def start(*flags, env=None, **timings):
        configure(machine, **timings)
        return Up(machine, clone, "--hub", room.hub.url, "--pair", room.sam.pair()["code"], *flags, env=env)

    return start


@pytest.fixture
def up(start_up):
    return start_up()


@pytest.fixture
def commit(machine, clone):
    """`commit({path: text})` puts files on the base branch, also at the remote."""

    def push(files):
        for path, text in files.items():
            (clone / path).parent.mkdir(parents=True, exist_ok=True)
            (clone / path).write_bytes(text.encode())
        machine.git("add", *files, cwd=clone)
        machine.git("commit", "-m", "Change the project", cwd=clone)
        machine.git("push", cwd=clone)

    return push
