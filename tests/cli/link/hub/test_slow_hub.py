"""A hub that is slow, or that fails on one call, is still a hub."""

from contextlib import closing

import pytest

from tests.support.relay import Relay
from tests.support.room import Room
from tests.support.team import Teammate
from tests.support.waiting import until

pytestmark = [pytest.mark.processes, pytest.mark.long]


@pytest.fixture
def room(start_hub):
    return Room(start_hub())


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
    machine.kill_link()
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
