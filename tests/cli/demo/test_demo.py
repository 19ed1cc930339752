"""`agentroom demo` as a visitor meets it: in the terminal, and by the operations behind its page."""

import re
import signal
import subprocess
from contextlib import suppress
from urllib.parse import urljoin

import psutil
import pytest

from tests.support.programs import AGENTROOM
from tests.support.room import Member
from tests.support.waiting import until

pytestmark = pytest.mark.processes


class Demo:
    def __init__(self, machine, pace):
        self.machine, self._log = machine, machine.home / "demo.log"
        # It would be asked for its version if the demo's runner could find it.
        (machine.bin / "claude").write_text(f"#!/bin/sh\ntouch {machine.home}/claude-was-run\n")
        (machine.bin / "claude").chmod(0o755)
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [AGENTROOM, "demo", "--pace", str(pace)],
                cwd=machine.home,
                env=machine.env,
                stdout=log,
                stderr=log,
            )
        machine.on_exit(self.process.wait)
        machine.on_exit(self.process.terminate)
        self._at_home = set(machine.home.iterdir())

    def output(self):
        return self._log.read_text()

    def hear(self, pattern):
        return until(lambda: re.search(pattern, self.output(), re.MULTILINE), 120, self.output)

    def visitor(self):
        link = self.hear(r"^Open (\S+)")[1]
        return Member(urljoin(link, "/").rstrip("/"), "Visitor", None, link).in_browser()

    def traces(self):
        found = [
            *self.machine.tmp.glob("agentroom-demo-*"),
            *set(self.machine.home.iterdir()) - self._at_home,
        ]
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                words = " ".join([*process.cmdline(), process.environ().get("HOME", "")])
                found += [words] if f"{self.machine.tmp}/agentroom-demo-" in words else []
        return found


@pytest.mark.long
def test_an_unattended_crew_lands_its_plan_and_then_the_agents_admit_that_they_are_scripted(machine):
    demo = Demo(machine, 0.1)
    demo.hear("The page stays up")
    for step in (
        "the demo approves the plan",
        r"\(scripted-a\) starts #1 .*\n.*\(scripted-b\) starts #2 ",
        r"(?s)On #2 alone, tests pass.*The queue SENDS BACK #2: Tests fail on `main`.*The queue lands #2",
        r"(?s)\(scripted-a\) submits #3.*\(scripted-b\) SENDS BACK #3.*The queue lands #3",
        r"reports: 4 of the 4 scripted tasks are done",
        r"Ran 5 tests .*\s+OK",
    ):
        assert re.search(step, demo.output()), demo.output()
    (shop,) = machine.tmp.glob("agentroom-demo-*/shop")
    assert machine.git("log", "--oneline", "main", cwd=shop) in demo.output()

    visitor = demo.visitor()
    visitor.request(text="Prices must show tax.")
    demo.hear(r"settles Request \d+: I am scripted")
    visitor.ask(to="scripted-clerk", text="Are you there?")
    demo.hear(r"scripted-clerk \(scripted-a\) says: I am scripted")
    visitor.hire_crew(goal="Sell coffee too")
    demo.hear(r"Crew 2 is finished\. .* reports: I am scripted")

    demo.process.send_signal(signal.SIGINT)
    assert demo.process.wait(60) == 0
    assert demo.traces() == []


@pytest.mark.long
def test_a_killed_demo_leaves_nothing_behind(machine):
    demo = Demo(machine, 0.1)
    demo.hear("plans #1")
    (link,) = machine.tmp.glob("agentroom-demo-*/hub/postgres/runtime")
    sockets = link.resolve()
    demo.process.kill()
    until(lambda: not demo.traces(), 60, demo.traces)
    assert not sockets.exists()
