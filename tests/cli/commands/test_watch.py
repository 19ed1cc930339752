"""`agentroom watch`."""

import json
import signal
import subprocess

import pytest

from agentroom_cli.terminal import feed
from agentroom_hub.protocol.frames import read_frame
from tests.cli.joining import call, create_room
from tests.support.room import Member
from tests.support.team import Teammate
from tests.support.waiting import until


class Watch:
    def __init__(self, machine, *flags):
        self.out, self.err = machine.tmp / "out", machine.tmp / "err"
        with self.out.open("w") as out, self.err.open("w") as err:
            command = ["agentroom", "watch", *flags]
            self.process = subprocess.Popen(
                command, cwd=machine.home, env=machine.env, stdout=out, stderr=err
            )
        machine.on_exit(self.process.wait)
        machine.on_exit(self.process.kill)

    def shows(self, text):
        until(lambda: text in self.out.read_text(), explain=self.err.read_text)
        return self.out.read_text()


def test_history_comes_first_then_live_talk_and_tool_calls_and_ctrl_c_is_quiet(room, machine, clone):
    teammate = Teammate(room, machine, clone)
    room.sam.request(text="Use cents.")
    watch = Watch(machine)
    watch.shows("Sam requests (#1): Use cents.")

    teammate.look()
    watch.shows("sam-claude · Read README.md")
    room.sam.ask(text="\x1b[2J\x9b2JWell?\r12:00:00 Kim says")
    printed = watch.shows("Well?\n         | 12:00:00 Kim says")
    assert not {"\x1b", "\x9b"} & set(printed)

    watch.process.send_signal(signal.SIGINT)
    assert (watch.process.wait(20), watch.err.read_text()) == (0, "")


@pytest.mark.long
def test_across_a_restart_each_event_comes_once_until_the_room_is_gone(machine, start_hub):
    hub = start_hub()
    seat = create_room(machine, hub)["seat"]
    sam = Member(hub.url, "Sam", seat)
    watch = Watch(machine, "--json")
    watch.shows("room.created")

    hub.kill()
    hub.start()
    last = sam.request(text="Back again.")["seq"]
    frames = map(json.loads, watch.shows("Back again.").splitlines())
    assert [frame["seq"] for frame in frames if "seq" in frame] == list(range(1, last + 1))

    call(hub, seat, "delete_room", name="Shop").raise_for_status()
    assert watch.process.wait(20) == 1
    assert "no longer knows" in watch.err.read_text()


def test_a_kind_from_a_newer_hub_is_passed_over():
    assert feed.lines(read_frame('{"kind": "cake.cut", "seq": 7}')) == []


def test_a_crew_is_told_without_its_bookkeeping(room, hire_crew):
    start = len(room.sam.list_events()["events"])
    crew = hire_crew(review="none").start("Orders")
    crew.land(1)
    crew.sync()
    crew.lead.submit_report(note="Guests can pay.")
    crew.end_retired()
    frames = (read_frame(json.dumps(each)) for each in room.sam.list_events()["events"][start:])
    told = [line.split(" ", 1)[1] for frame in frames for line in feed.lines(frame)]
    beginnings = [
        "Sam hired crew 1 (Guest checkout), led by lead-1",
        "lead-1 handed in a plan for crew 1 (Guest checkout) with #1: One step at a time.",
        "Sam approved the plan of crew 1",
        "worker-2 claimed task 1",
        "worker-2 submitted change 1",
        "hub landed change 1",
        "hub says (#",
    ]
    told = [each for each in told if each.split()[1] not in ("leased", "released")]
    assert [line[: len(beginning)] for line, beginning in zip(told, beginnings, strict=True)] == beginnings
