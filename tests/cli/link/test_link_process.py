"""The link as a process: how it starts, and how it is replaced when it dies or hangs."""

import json
import os
import shutil
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from agentroom_cli import hook
from tests.support.ports import reserved_port
from tests.support.processes import is_running
from tests.support.team import Teammate
from tests.support.waiting import until

pytestmark = pytest.mark.processes


def test_hooks_that_race_to_replace_a_dead_link_start_one_and_all_get_their_verdict(teammate, rival, machine):
    rival.claim_paths(paths=["web/"])
    machine.kill_link()
    with ThreadPoolExecutor(5) as pool:
        answers = list(pool.map(teammate.edit, ["web/cart.js"] * 5))
    assert all("kim-codex" in answer.refusal for answer in answers)
    links = f"agentroom_cli.link {teammate.clone}"
    until(lambda: machine.run("ps", "-eww", "-o", "args=").stdout.count(links) == 1)
    assert next(machine.home.glob(".agentroom/links/*/socket")).stat().st_mode & 0o077 == 0


def test_threads_that_dial_different_links_each_reach_their_own(machine, monkeypatch):
    monkeypatch.chdir(machine.home)

    def dial_often(name):
        (folder := machine.home / name).mkdir()
        path = str(folder / hook.SOCKET)
        with socket.create_server(path, family=socket.AF_UNIX) as listener:
            for _ in range(2000):
                with closing(hook.dial(str(folder))) as link:
                    assert link.getpeername() == path
                listener.accept()[0].close()

    with ThreadPoolExecutor() as threads:
        list(threads.map(dial_often, "abcd"))


def test_no_fault_of_ours_blocks_an_edit(teammate, rival, machine, clone):
    rival.claim_paths(paths=["web/"])
    assert machine.run("sh", "-c", teammate.command, input="not json").stdout == ""

    machine.kill_link()
    (clone / ".git/agentroom/claude-code.json").write_text("{")
    answer = teammate.edit("web/cart.js")
    assert (answer.status, answer.refusal) == (0, None)
    assert "not checking edits" in answer.warning

    shutil.rmtree(clone / ".git/agentroom")
    answer = teammate.edit("web/cart.js")
    assert (answer.status, answer.refusal) == (0, None)


@pytest.mark.long
def test_a_link_that_dies_or_hangs_while_its_agent_is_idle_is_replaced_and_wakes_it(teammate, room, machine):
    teammate.hook("SessionStart")
    teammate.tool("list_tasks")
    for fate in (signal.SIGKILL, signal.SIGSTOP):
        room.sam.ask(text="ready?")
        teammate.wake()
        teammate.hook("Stop")
        room.sam.create_task(title="Has the link save all of the above")
        teammate.knows(room.sam)
        (old,) = machine.link_pids()
        os.kill(old, fate)
        room.sam.ask(text="still there?")
        # No hook runs meanwhile, so this is the MCP server's doing.
        until(lambda old=old: machine.link_pids() not in ([], [old]))
        assert not is_running(old)
        assert "> still there?" in teammate.wake()
        teammate.hook("Stop")


def test_proxy_variables_do_not_apply_to_a_hub_on_this_machine(room, machine, clone, rival):
    with reserved_port() as closed:
        for name in ("http_proxy", "https_proxy", "all_proxy", "ws_proxy"):
            machine.env[name] = f"http://127.0.0.1:{closed}"
        teammate = Teammate(room, machine, clone)
        assert teammate.edit("a.py").warning == ""
    assert rival.held() == {"a.py": "sam-claude"}


def test_saved_letters_that_this_version_cannot_send_do_not_hold_up_the_rest(teammate, rival, machine):
    teammate.knows(rival)
    machine.kill_link()
    (file,) = machine.home.glob(".agentroom/links/*/link.json")
    letters = [
        {"operation": "from_a_later_version", "arguments": {}},
        {"operation": "ack", "arguments": {"messages": [1]}},
        {"operation": "claim_paths", "arguments": {"paths": ["a.py"]}},
    ]
    file.write_text(json.dumps(json.loads(file.read_text()) | {"letters": letters}))
    assert teammate.look().warning == ""
    until(lambda: rival.held() == {"a.py": "sam-claude"})
