"""Stopping, parking and resuming, and what is left when a part dies."""

import json
import os
import signal
import subprocess

import psutil
import pytest

from agentroom_cli.runner.machine import processes
from tests.support.room import Room
from tests.support.runners import Up, configure, running
from tests.support.waiting import until

pytestmark = pytest.mark.long

# A grandchild in a session of its own that ignores TERM, and a child that has dropped its environment.
STUBBORN = "!run (setsid sh -c \"trap '' TERM; sleep 2001\" &) ; env -i HOME=$HOME sleep 2002"


def stubborn(machine):
    return running(machine, "sleep 200")


def start_stubborn(up):
    agent = up.hire(STUBBORN, until_state="working")
    until(lambda: len(running(up.machine, "sleep 2001")) >= 3 and len(running(up.machine, "sleep 2002")) >= 2)
    return agent


def test_stop_ends_this_turns_commands_and_spares_an_earlier_server(up):
    agent = up.hire("!run sleep 3001 &")
    agent.say(STUBBORN)
    until(lambda: len(running(up.machine, "sleep 2002")) >= 2)
    up.run("agent", "stop", agent.name)
    agent.wait("idle")
    assert stubborn(up.machine) == []
    assert running(up.machine, "sleep 3001")

    # The runner gets both orders at once.
    up.process.send_signal(signal.SIGSTOP)
    agent.say("!run touch stopped")
    agent.order("stop")
    up.process.send_signal(signal.SIGCONT)
    agent.hear("stopped its turn", times=2)
    assert agent.do("!say Next") == "Next"
    assert not (agent.tree / "stopped").exists()
    assert len(up.received("initialize")) == 1


def test_a_host_that_will_not_stop_is_ended(up):
    agent = up.hire("!say Busy\n!hang", until_state="working")
    agent.hear("Busy", times=2)
    agent.order("stop")
    agent.wait("parked")
    until(lambda: not running(up.machine, "scripted_acp"))
    (state,) = up.machine.home.glob(".agentroom/runners/*/agents/*/state.json")
    assert not json.loads(state.read_text())["is_wanted"]
    assert "!hang" in agent.do("!recall")


def test_a_parked_agent_has_no_process_keeps_its_work_and_remembers(up, room, ada):
    task = room.sam.create_task(title="Cart", paths=["web/"])["id"]
    agent = start_stubborn(up)
    room.sql("UPDATE tasks SET status = 'claimed', holder = %s WHERE room = %s", agent.name, room.id)
    assert "is parked" in up.run("agent", "park", agent.name).stdout
    assert stubborn(up.machine) + running(up.machine, "scripted_acp") == []

    room.silence(agent.name, 600)
    assert agent.name not in ada.head()["away"]
    assert room.sam.list_tasks(id=task)["tasks"][0]["holder"] == agent.name
    assert "sleep 2001" in agent.do("!recall")
    assert "A replay" not in agent.said()


def test_an_idle_agent_is_parked_and_one_makes_way_when_the_machine_is_full(start_up):
    up = start_up("--max-agents", "1", idle_minutes=0.03)
    first = up.hire("!say One", until_state="parked")
    second = up.hire("!say Two\n!wait", until_state="working")
    first.say("!say Again")
    until(lambda: "fewer than 1 agents" in first.status["detail"], explain=first.explain)
    second.order("stop")
    first.hear("Again", times=2)
    assert second.status["state"] == "parked"


def test_a_killed_runner_leaves_nothing_running_and_the_next_carries_on(up, room):
    busy, idle = start_stubborn(up), up.hire("!say Pears")
    up.kill()
    until(lambda: not (stubborn(up.machine) or running(up.machine, "scripted_acp")))
    until(lambda: busy.row["state"] == "offline")
    assert "offline" in room.sam.prompt_agent(agent=idle.name, text="!recall")["summary"]
    up.start()
    busy.hear("Heard: [agentroom] Your last turn was cut short")
    idle.hear("!say Pears", times=2)
    assert stubborn(up.machine) == []
    assert room.sql("SELECT text FROM orders WHERE room = %s", room.id) == []


def test_the_next_runner_ends_what_survived_with_its_watchdog_and_no_strangers_process(up):
    start_stubborn(up)
    stranger = up.machine.run("sh", "-c", "sleep 4001 >/dev/null 2>&1 & echo $!").stdout
    for pid in running(up.machine, "agentroom-watchdog"):
        os.kill(pid, signal.SIGKILL)
    up.kill()
    assert stubborn(up.machine)
    up.start()
    assert stubborn(up.machine) == []
    assert running(up.machine, "sleep 4001") == [int(stranger)]


@pytest.mark.parametrize("step", ["worktree", "setup", "start", "teardown"])
def test_a_runner_that_is_killed_at_any_step_goes_on_from_there(start_up, commit, clone, machine, step):
    def stall(name):
        return f"if test -e ~/stall-{name}; then rm ~/stall-{name}; sleep 5001; fi"

    commit({"agentroom.toml": f'setup = "{stall("setup")}"\nteardown = "{stall("teardown")}"'})
    (hook := clone / ".git/hooks/post-checkout").write_text(f"#!/bin/sh\n{stall('worktree')}\n")
    hook.chmod(0o755)
    (machine.home / f"stall-{step}").touch()
    up = start_up("--accept-commands")
    if step == "start":
        up.script("mute", "")
    agent = up.hire("!run echo once >> work.txt", until_state="idle" if step == "teardown" else None)
    if step == "teardown":
        agent.order("retire")
    until(
        lambda: running(machine, "sleep 5001") or (step == "start" and up.received("initialize")),
        explain=agent.explain,
    )
    up.kill()
    if step == "start":
        up.script("mute", None)
    up.start()
    if step != "teardown":
        until(lambda: agent.row["tokens"], explain=agent.explain)
        agent.order("retire")
    until(lambda: agent.row is None, explain=up.output)
    (ref,) = up.git("for-each-ref", "--format=%(refname)", "refs/agentroom").split()
    assert up.git("show", f"{ref}:work.txt") == "once"
    assert (up.git("branch"), running(machine, "sleep 5001")) == ("* main", [])


def test_an_adapter_that_dies_is_started_once_more_and_then_left(up):
    agent = up.hire("!say Going\n!die", until_state=None)
    agent.hear("Heard: [agentroom] Your last turn was cut short")
    agent.wait("idle")
    up.script("usual", "!die")
    agent.say("!run sleep 2003 &\n!die")
    assert "Its adapter ended by itself" in agent.wait("failed")
    assert len(up.received("initialize")) == 3
    until(lambda: not stubborn(up.machine))
    assert "failed" in up.run("inbox").stdout


def test_a_hub_that_is_killed_in_mid_turn_loses_no_word_and_reloads_no_session(start_hub, machine, clone):
    room = Room(start_hub())
    configure(machine)
    up = Up(machine, clone, "--hub", room.hub.url, "--pair", room.sam.pair()["code"])
    agent = up.hire(
        "!run until test -e ~/go; do sleep 0.05; done\n!say Done\n!ask touch ~/ran", until_state="working"
    )
    room.hub.kill()
    (machine.home / "go").touch()
    until(lambda: "The hub is away" in up.output(), explain=up.output)
    room.hub.start()
    up.browser.answer_approval(key=up.prompt_card(room)["key"], allow=True)
    until((machine.home / "ran").exists)
    agent.hear("Done", times=2)
    assert [len(up.received(each)) for each in ("initialize", "session/load", "session/prompt")] == [1, 0, 1]


def test_a_start_or_a_turn_that_stays_silent_is_given_up_but_a_wait_for_a_person_is_not(start_up, room):
    up = start_up(start_minutes=0.05, silent_minutes=0.02)
    agent = up.hire("!ask true", until_state="needs you")
    card = up.prompt_card(room)
    silent = up.hire("!wait", until_state=None)
    assert "Nothing came from it" in silent.wait("failed")
    up.script("mute", "")
    assert "opened no session within" in up.hire(until_state=None).wait("failed")
    up.browser.answer_approval(key=card["key"], allow=True)
    agent.wait("idle")


def test_a_lost_session_is_given_up_only_at_the_second_try(up):
    agent = up.hire("!say Pears")
    agent.order("park")
    agent.wait("parked")
    up.script(up.received("session/prompt")[0]["params"]["sessionId"], None)
    agent.say("!say Plums")
    assert "could not be resumed" in agent.wait("failed")
    agent.order("retry")
    agent.hear("Plums", times=2)
    assert "remembers none of the above" in agent.said()


def test_ending_the_terminal_ends_its_runner_and_keeps_the_work(up, room):
    tree = up.hire("!run echo mine > notes.txt").tree
    (terminal,) = (each for each in room.sam.list_devices()["devices"] if each["agents"])
    room.sam.end_device(id=terminal["id"])
    assert up.process.wait(30) == 1
    assert "no longer knows this runner" in up.output()
    assert running(up.machine, "scripted_acp") == []
    assert (tree / "notes.txt").exists()


def test_a_process_that_one_look_missed_is_still_ended():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as child:
        looks = iter([set(), {psutil.Process(child.pid)}])
        processes.end(lambda: next(looks, set()))
        assert child.wait(20) == -signal.SIGTERM
