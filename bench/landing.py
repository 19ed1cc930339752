"""How many test runs the queue needs, what it adds to them, and what looking for conflicts costs."""

import itertools
import os
import time

import psutil

from bench.figures import Figure, in_turns
from tests.support.landing import FAILING, Developer, project_files, write
from tests.support.room import Room
from tests.support.runners import Up, configure
from tests.support.waiting import until

WATCH_SECONDS = 60


def open_shop(stage, files=0, **settings):
    """With a remote, a green main, and a runner that has its usual timings."""
    machine, clone = stage.new_clone("sam", files)
    room = Room(stage.hubs[0])
    shop = Developer(room.sam, machine, clone)
    shop.commit(project_files(**settings))
    machine.git("clone", "--bare", clone, "origin.git")
    shop.git("remote", "add", "origin", machine.home / "origin.git")
    shop.git("fetch")
    configure(machine)
    flags = ("--hub", room.hub.url, "--pair", room.sam.pair()["code"], "--accept-commands", "--allow", "all")
    shop.up = Up(machine, clone, *flags)
    shop.wait_for_base()
    return room, shop


def _runs_for_eight(shop, names, bad):
    changes = [
        shop.submit(name, FAILING if n == bad else {name: "1"})
        for n, name in zip(range(8), names, strict=False)
    ]
    shop.up.stop()
    for change in changes:
        change.approve()
    before = len(shop.runs())
    shop.up.start()
    until(lambda: all(each["stage"] in ("landed", "returned") for each in changes), 120)
    assert [each["stage"] for each in changes] == ["returned" if n == bad else "landed" for n in range(8)]
    return len(shop.runs()) - before


def _added(shop, name):
    """From the approval to `landed`, less the run itself."""
    change = shop.submit(name, {name: "1"})
    change.wait_for("own_run")
    commit, started = change["commit"], time.perf_counter()
    shop.person.review_change(id=change.id, commit=commit, accept=True)
    change.wait("landed")
    taken = time.perf_counter() - started
    started = time.perf_counter()
    shop.machine.run("sh", "-c", "sh test.sh", cwd=shop.worktree(name))
    return taken - (time.perf_counter() - started)


def queue(stage):
    _, shop = open_shop(stage)
    names = map("work{}".format, itertools.count())
    (added,) = in_turns(7, lambda: _added(shop, next(names)))
    yield Figure("Landing: added to set-up and tests", added, "s", at_most=2)
    yield Figure("Eight good changes: test runs", _runs_for_eight(shop, names, None), "", at_most=2)
    worst = max(_runs_for_eight(shop, names, bad) for bad in range(8))
    yield Figure("Eight changes, one bad, in its worst place: test runs", worst, "", at_most=8)
    shop.up.stop()


def _seconds_to_report(room, one, other, path):
    started = time.perf_counter()
    for agent in (one, other):
        agent.say(f"!write {path} {agent.name}")
    query = "SELECT 1 FROM messages WHERE room = %s AND text LIKE %s"
    until(lambda: room.sql(query, room.id, f"%conflict in `{path}`%"), 300)
    return time.perf_counter() - started


def _share_of_a_core(up, meanwhile):
    runner = psutil.Process(up.process.pid)
    before, started = sum(runner.cpu_times()[:4]), time.perf_counter()
    while time.perf_counter() - started < WATCH_SECONDS:
        meanwhile()
        time.sleep(2)
    return (sum(runner.cpu_times()[:4]) - before) / (time.perf_counter() - started) * 100


def conflicts(stage):
    room, shop = open_shop(stage, 50_000)
    # A lease would keep the second agent from writing the same file.
    room.sam.update_room(unleased=["lib/"])
    agents = []
    for number in range(10):
        agents.append(agent := shop.up.hire(name=f"agent{number}", until_state=None))
        agent.wait("idle")
    # The runner measures each new worktree's size once, which is no part of looking for conflicts.
    until(lambda: all(each.status["disk_bytes"] for each in agents), 120)
    # The checkouts would otherwise still be going to the disk during the measurements.
    os.sync()
    trees, edits = [each.tree for each in agents], itertools.count()
    # Each is in the middle of a turn, as one that is at work would be.
    for agent in agents[2:]:
        agent.say("!wait")

    def edit_all():
        for number, tree in enumerate(trees):
            write(tree, {f"lib/{number}/{number}.py": str(next(edits))})

    share = _share_of_a_core(shop.up, edit_all)
    yield Figure(
        "Looking for conflicts in ten busy worktrees of 50,000 files", share, "% of a core", at_most=5
    )
    taken = []
    for number in range(20, 23):
        edit_all()
        taken.append(_seconds_to_report(room, *agents[:2], f"lib/{number}/{number}.py"))
        time.sleep(15)
    yield Figure(
        "A conflict between two of them is reported: the slowest of three", max(taken), "s", at_most=10
    )
    shop.up.stop()
