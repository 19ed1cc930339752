"""The hub is away. Each test has a hub of its own to stop."""

import os
import signal
import sys
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support.processes import is_running
from tests.support.room import Room
from tests.support.waiting import until

pytestmark = pytest.mark.processes


@pytest.fixture
def room(start_hub):
    return Room(start_hub())


def test_with_the_hub_stopped_edits_go_through_with_a_warning_and_are_claimed_later(
    teammate, rival, room, machine
):
    rival.claim_paths(paths=["web/"])
    teammate.knows(rival)
    room.hub.stop()
    # Even a link that starts during the outage knows who held what.
    machine.kill_link()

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


@pytest.mark.long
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


@pytest.mark.long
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


@pytest.mark.long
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


@pytest.mark.long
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
