"""A host that is killed, and one that only seems to be."""

import json

import psutil
import pytest

from agentroom_cli import hook
from tests.support.agents import ClaudeCode, write
from tests.support.room import refused
from tests.support.team import caught_up, join
from tests.support.waiting import until


def presence(room, member):
    return next(each for each in room.sam.snapshot()["presence"] if each["name"] == member.name)


def until_supervised(room):
    until(lambda: room.sql("SELECT name FROM signs_of_life WHERE room = %s AND supervised", room.id))


def link_of(machine):
    (folder,) = machine.home.glob(".agentroom/links/*")
    return psutil.Process(hook.link_pid(str(folder)))


def saved_sessions(machine):
    states = (json.loads(file.read_text()) for file in machine.home.glob(".agentroom/links/*/link.json"))
    return {session["id"] for state in states for session in state.get("sessions", [])}


@pytest.mark.parametrize("with_link", [False, True], ids=["alone", "with its link"])
def test_a_killed_host_is_gone_within_15_seconds(agent, room, bob, with_link):
    me = join(room, agent.machine, agent.clone, agent.host)
    agent.start()
    agent.do(write("web/cart.js", "pears\n"))
    until_supervised(room)
    room.sam.request(text="Use cents")
    host = psutil.Process(agent.process.pid)
    for process in [host, *host.children(recursive=True), link_of(agent.machine)] if with_link else [host]:
        process.kill()
    until(lambda: presence(room, me)["dead"], 15)
    assert room.sam.snapshot()["requests"][0]["lead"] == "bob"
    bob.claim_paths(paths=["web/cart.js"], take_over=True)


def test_claude_code_keeps_its_files_through_clear_and_a_new_link_but_not_a_kill(room, machine, clone, bob):
    agent = ClaudeCode(machine, clone)
    me = join(room, machine, clone, agent.host)
    me.claim_paths(paths=["web/"])
    agent.open_terminal()
    until_supervised(room)
    first = until(lambda: saved_sessions(machine))
    with room.sam.socket() as socket:
        link_of(machine).kill()
        until(
            lambda: socket.next("presence")["presence"][0]["name"] == me.name and presence(room, me)["online"]
        )
    agent.type("/clear")
    # A kill between the end of one session and the start of the next would pass for a clean exit.
    until(lambda: saved_sessions(machine) - first)
    until_supervised(room)
    with refused("leased"):
        bob.claim_paths(paths=["web/"], take_over=True)
    assert room.sql("SELECT name FROM signs_of_life WHERE room = %s AND died_at IS NOT NULL", room.id) == []

    # It has still had no prompt.
    hosts = (psutil.Process(pid) for pid in agent._descendants())
    next(each for each in hosts if each.cmdline()[:1] == ["claude"]).kill()
    until(lambda: presence(room, me)["dead"], 15)


def test_a_headless_agent_keeps_its_files_between_runs_and_hears_a_refusal_once(agent, room, bob):
    me = join(room, agent.machine, agent.clone, agent.host)
    bob.claim_paths(paths=["src/"])
    agent.start()
    caught_up(agent.machine, bob)
    assert agent.do(write("src/new.py", "x\n")).count("is leased by bob") == 1
    agent.do(write("web/cart.js", "pears\n"))
    assert agent.finish() is None
    until(lambda: not presence(room, me)["online"])
    until(lambda: not room.sql("SELECT name FROM signs_of_life WHERE room = %s AND supervised", room.id))
    with refused("leased"):
        bob.claim_paths(paths=["web/cart.js"], take_over=True)
