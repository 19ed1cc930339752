"""How near a crew comes to the ideal time, and how soon a ready task reaches a worker."""

import json
import statistics
import time
from collections import defaultdict
from contextlib import suppress

from agentroom_cli import hub_api
from bench.figures import Figure
from bench.landing import open_shop
from tests.support.crews import Crew, follow, plan, work

TASKS, WORKERS, WORK_SECONDS = 8, 4, 20
CHAIN = 8


def _run(shop, tasks, seconds):
    """For each kind of event, and for workers' first prompts, the seconds from the plan's approval."""
    follow(shop.up, plan(*tasks), work(r"(\d+)", f"sleep {seconds}", r"echo done > file\1"))
    crew = Crew.hire(shop.up, "--size", WORKERS).wait("proposed")
    times, prompted, unread = defaultdict(list), set(), ""
    with (
        hub_api.socket(shop.person.url, shop.person.secret) as socket,
        (shop.machine.home / "scripted/received").open() as received,
    ):
        began = time.perf_counter()
        shop.person.review_plan(id=crew.id, accept=True)
        while len(times["change.landed"]) < len(tasks):
            assert time.perf_counter() - began < 300, crew.explain()
            with suppress(TimeoutError):
                times[json.loads(socket.recv(0.01))["kind"]].append(time.perf_counter() - began)
            *lines, unread = (unread + received.read()).split("\n")
            for message in map(json.loads, lines):
                is_for_worker = message.get("method") == "session/prompt" and "worker" in message["folder"]
                if is_for_worker and message["folder"] not in prompted:
                    prompted.add(message["folder"])
                    times["prompt"].append(time.perf_counter() - began)
    crew.wait("finished")
    shop.up.stop()
    assert len(times["task.claimed"]) == len(times["prompt"]) == len(tasks), "A worker was replaced."
    return times


def _starts(what, ready, times):
    """The last tasks to start are paired, in order, with the moments at which one became ready."""
    for step, kind in (("claimed", "task.claimed"), ("its worker's first prompt", "prompt")):
        waits = [(then - at) * 1000 for at, then in zip(ready, times[kind][-len(ready) :], strict=True)]
        label = f"{what}, to {step} (the slowest of {len(waits)}: {max(waits):,.0f} ms)"
        yield Figure(label, statistics.median(waits), "ms", at_most=1000)


def throughput_and_starts(stage):
    tasks = [{"title": f"Part {number}", "paths": [f"file{number}"]} for number in range(1, TASKS + 1)]
    what, ideal = f"{TASKS} tasks of {WORK_SECONDS} s on {WORKERS} workers", TASKS / WORKERS * WORK_SECONDS
    reviewed = _run(open_shop(stage, review="agent")[1], tasks, WORK_SECONDS)
    yield Figure(f"{what}, reviewed by an agent", reviewed["change.landed"][-1], "s", ideal, at_most=1.3)
    unreviewed = _run(open_shop(stage, review="none")[1], tasks, WORK_SECONDS)
    yield Figure(f'{what}, with `review = "none"`', unreviewed["change.landed"][-1], "s", ideal, at_most=1.3)
    yield from _starts("A place is freed", reviewed["change.landed"][: TASKS - WORKERS], reviewed)

    chain = [{"title": f"Step {each + 1}", "depends_on": [each] if each else []} for each in range(CHAIN)]
    chained = _run(open_shop(stage, review="agent")[1], chain, 0)
    yield from _starts("A task's dependency lands", chained["change.landed"][:-1], chained)
