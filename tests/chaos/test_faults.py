"""The promise in docs/hub/reliability.md. CHAOS_ROUNDS makes it the long run, and CHAOS_SEED another one."""

import json
import os
import time
from contextlib import ExitStack

import pytest

from tests.chaos import faults
from tests.chaos.scene import Scene
from tests.support.waiting import until

SEED = int(os.environ.get("CHAOS_SEED", "1"))
ROUNDS = int(os.environ.get("CHAOS_ROUNDS", "0"))


@pytest.fixture
def scene(tmp_path_factory, private_redis, machine, clone):
    print(f"\nCHAOS_SEED={SEED}")
    with ExitStack() as stack:
        yield Scene(stack, SEED, tmp_path_factory.mktemp, private_redis, machine, clone)


@pytest.mark.timeout(300 * max(ROUNDS, 1))
@pytest.mark.long
def test_nothing_confirmed_is_lost_repeated_or_granted_twice_whatever_breaks(scene):
    assert scene.teammate.edit("mine.py").warning == ""
    backup = scene.postgres.dump()
    scene.crowd.carries_on()
    for batch in [faults.ALL] * ROUNDS or [faults.QUICK]:
        for fault in scene.random.sample(batch, len(batch)):
            began = time.monotonic()
            fault(scene)
            scene.crowd.carries_on()
            print(f"{time.monotonic() - began:5.1f} s  {fault.__name__}")

    with scene.crowd.quiet():
        history = scene.history()
        report(scene, history)
        assert history.violations() == []
        assert any(write.attempts > len(write.results) > 0 for write in history.writes)
        assert any(not write.results for write in history.writes)
        assert [client.name for client in scene.crowd.clients if client.reset] == []
        assert [line for line in scene.logs().splitlines() if "Traceback" in line] == []
        the_link_knows_the_leases(scene)
        everyone_starts_afresh_from(backup, scene)


def the_link_knows_the_leases(scene):
    (memory,) = scene.teammate.machine.home.glob(".agentroom/links/*/link.json")

    def known():
        leases = json.loads(memory.read_text())["snapshot"]["leases"]
        return {lease["id"]: (lease["pattern"], lease["holder"]) for lease in leases}

    standing = scene.rival.list_leases()["leases"]
    until(lambda: known() == {lease["id"]: (lease["pattern"], lease["holder"]) for lease in standing})


def everyone_starts_afresh_from(backup, scene):
    scene.postgres.restore(backup)
    scene.crowd.each(lambda client: client.reset)
    faults.hubs_recover(scene)
    # The link is ahead, so if it kept its position it would pass over this event.
    scene.rival.claim_paths(paths=["restored.py"])
    the_link_knows_the_leases(scene)
    assert "rival" in until(lambda: scene.teammate.edit("restored.py").refusal)


def report(scene, history):
    writes = history.writes
    print(
        f"{sum(bool(write.results) for write in writes)} writes confirmed,",
        f"{sum(not write.results for write in writes)} claims refused,",
        f"{sum(write.attempts > 1 for write in writes)} calls sent more than once,",
        f"{len(history.frames)} events to each of {len(history.heard)} clients",
        f"over {sum(client.connections for client in scene.crowd.clients)} connections",
    )
    for what, times in sorted(scene.figures.items()):
        print(f"{max(times):5.2f} s at worst of {len(times)}: {what}")
