import json
import os
import shutil
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support.ports import reserved_port
from tests.support.processes import end, is_running
from tests.support.relay import Relay
from tests.support.room import Room
from tests.support.team import Teammate
from tests.support.waiting import until

pytestmark = pytest.mark.processes


@pytest.fixture
def room(start_hub):
    return Room(start_hub())


def kill_link(machine):
    (pid,) = machine.link_pids()
    os.kill(pid, signal.SIGKILL)
    end(pid)


def test_with_the_hub_stopped_edits_go_through_with_a_warning_and_are_claimed_later(
    teammate, rival, room, machine
):
    rival.claim_paths(paths=["web/"])
    teammate.knows(rival)
    room.hub.stop()
    # Even a link that starts during the outage knows who held what.
    kill_link(machine)

    answer = teammate.edit("web/cart.js")
    assert answer.refusal is None
    assert "cannot be reached" in answer.warning
    assert "`web/cart.js` by kim-codex" in answer.context
    assert teammate.edit("src/new.py").refusal is None

    room.hub.start()
    assert "Who is here" in teammate.tool("briefing")
    until(lambda: rival.held() == {"web/**": "kim-codex", "src/new.py": "sam-claude"})
    assert "changed in sam-claude's clone" in rival.inbox()
    assert "kim-codex holds" in until(lambda: teammate.look().context)


def test_an_ack_works_while_the_hub_is_away_and_reaches_it_later(teammate, rival, room):
    id = room.sam.request(text="use cents")["id"]
    teammate.knows(rival)
    room.hub.stop()
    assert "use cents" in teammate.edit("a.py").refusal
    assert "will be told when it is back" in teammate.tool("ack", ids=[id], note="will do")
    assert teammate.edit("a.py").refusal is None

    room.hub.start()
    until(
        lambda: (
            room.sql("SELECT state, note FROM receipts WHERE agent = 'sam-claude'")
            == [("acknowledged", "will do")]
        )
    )


def test_a_hub_that_hangs_delays_one_edit_and_not_the_next(teammate, room):
    def timed_edit(path):
        started = time.monotonic()
        assert "cannot be reached" in teammate.edit(path).warning
        return time.monotonic() - started

    room.hub.process.send_signal(signal.SIGSTOP)
    try:
        first, later = timed_edit("a.py"), min(timed_edit(f"{number}.py") for number in range(3))
    finally:
        room.hub.process.send_signal(signal.SIGCONT)
    assert later < 1 < first < 5


def test_hooks_that_race_to_replace_a_dead_link_start_one_and_all_get_their_verdict(teammate, rival, machine):
    rival.claim_paths(paths=["web/"])
    kill_link(machine)
    with ThreadPoolExecutor(5) as pool:
        answers = list(pool.map(teammate.edit, ["web/cart.js"] * 5))
    assert all("kim-codex" in answer.refusal for answer in answers)
    links = f"agentroom_cli.link {teammate.clone}"
    until(lambda: machine.run("ps", "-eww", "-o", "args=").stdout.count(links) == 1)
    assert next(machine.home.glob(".agentroom/links/*/socket")).stat().st_mode & 0o077 == 0


def test_no_fault_of_ours_blocks_an_edit(teammate, rival, machine, clone):
    rival.claim_paths(paths=["web/"])
    assert machine.run("sh", "-c", teammate.command, input="not json").stdout == ""

    kill_link(machine)
    (clone / ".agentroom/claude-code/agent.json").write_text("{")
    answer = teammate.edit("web/cart.js")
    assert (answer.status, answer.refusal) == (0, None)
    assert "not checking edits" in answer.warning

    shutil.rmtree(clone / ".agentroom")
    answer = teammate.edit("web/cart.js")
    assert (answer.status, answer.refusal) == (0, None)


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


def test_a_proxy_that_answers_404_and_502_in_the_hubs_place_is_only_an_outage(teammate, rival, room):
    statuses = [404, 502]

    class Proxy(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            self.send_error(statuses.pop(0))

    rival.claim_paths(paths=["web/"])
    room.hub.stop()
    with HTTPServer(("127.0.0.1", room.hub.port), Proxy) as proxy:
        proxy.timeout = 20
        for _ in range(2):
            proxy.handle_request()
    assert statuses == []
    assert "cannot be reached" in teammate.edit("a.py").warning
    room.hub.start()
    assert "`web/**`: kim-codex" in teammate.tool("list_leases")


def test_proxy_variables_do_not_apply_to_a_hub_on_this_machine(room, machine, clone, rival):
    with reserved_port() as closed:
        for name in ("http_proxy", "https_proxy", "all_proxy", "ws_proxy"):
            machine.env[name] = f"http://127.0.0.1:{closed}"
        teammate = Teammate(room, machine, clone)
        assert teammate.edit("a.py").warning == ""
    assert rival.held() == {"a.py": "sam-claude"}


def test_saved_letters_that_this_version_cannot_send_do_not_hold_up_the_rest(teammate, rival, machine):
    teammate.knows(rival)
    kill_link(machine)
    (file,) = machine.home.glob(".agentroom/links/*/link.json")
    letters = [
        {"operation": "from_a_later_version", "arguments": {}},
        {"operation": "ack", "arguments": {"messages": [1]}},
        {"operation": "claim_paths", "arguments": {"paths": ["a.py"]}},
    ]
    file.write_text(json.dumps(json.loads(file.read_text()) | {"letters": letters}))
    assert teammate.look().warning == ""
    until(lambda: rival.held() == {"a.py": "sam-claude"})


def test_a_removed_agent_stays_unblocked_when_the_hub_then_stops(teammate, room, machine):
    room.sam.request(text="use cents")
    room.sam.pause()
    teammate.knows(room.sam)
    assert teammate.edit("a.py").refusal
    room.sam.remove(name="sam-claude")
    until(lambda: "no longer in the room" in teammate.edit("a.py").warning)
    room.hub.stop()
    (link,) = machine.link_pids()
    os.kill(link, signal.SIGTERM)
    until(lambda: not is_running(link))

    answer = teammate.edit("a.py")
    assert (answer.refusal, answer.context) == (None, "")
    assert teammate.hook("Stop").context == ""


RESUME = """
from pathlib import Path
from agentroom_cli.link.ipc import client
from agentroom_cli.link.ipc import calls
from agentroom_cli.identity.select import agents_here
print(client.ask_link(*agents_here(), calls.Resume(), calls.Resumed).was_paused)
"""


def test_a_pause_outlasts_the_hub_and_a_resume_needs_no_hub(teammate, room, machine, clone):
    room.sam.pause()
    teammate.knows(room.sam)
    room.hub.stop()
    assert "paused" in teammate.edit("a.py").refusal
    assert machine.run(sys.executable, "-c", RESUME, cwd=clone).stdout == "True\n"
    assert teammate.edit("a.py").refusal is None

    room.hub.start()
    until(lambda: not room.sam.snapshot()["agents"][0]["paused"])
    assert teammate.edit("a.py").refusal is None


@pytest.fixture
def relay(room):
    with closing(Relay(room.hub.port)) as relay:
        yield relay


def test_a_slow_hub_is_not_an_absent_one(room, rival, relay, machine, clone):
    teammate = Teammate(room, machine, clone, hub=relay)
    rival.claim_paths(paths=["web/"])
    teammate.knows(rival)
    relay.delay_seconds = 2

    assert "did not answer in time" in teammate.edit("free.py").warning
    assert "leased by kim-codex" in teammate.edit("web/cart.js").refusal
    until(lambda: "free.py" in rival.held())


def test_a_cold_link_waits_for_a_slow_hubs_briefing(room, relay, machine, clone):
    teammate = Teammate(room, machine, clone, hub=relay)
    kill_link(machine)
    relay.delay_seconds = 0.5

    assert "Who is here" in teammate.hook("SessionStart", source="startup").context


def test_a_saved_call_that_makes_the_hub_fail_holds_up_no_other(teammate, rival, room, machine):
    room.sql("ALTER TABLE leases ADD CHECK (pattern <> 'poison.py')")
    room.hub.stop()
    for path in ("poison.py", "sound.py"):
        assert "cannot be reached" in teammate.edit(path).warning
    room.hub.start()

    assert until(rival.held) == {"sound.py": "sam-claude"}
    assert "The hub failed on this call" in teammate.edit("poison.py").warning
