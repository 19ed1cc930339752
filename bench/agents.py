"""What all of agentroom's hooks add to an edit inside the real hosts, against a scripted model."""

import itertools
import statistics
import sys
import time
from functools import partial

from bench.client import bare_start
from bench.figures import Figure
from tests.support.agents import ClaudeCode, Codex, write
from tests.support.network import is_isolated
from tests.support.room import Room
from tests.support.team import join

EDITS = 80


def edits(stage):
    if not is_isolated():
        print("The agents were left out: they need a network namespace, and so Linux.", file=sys.stderr)
        return
    for rig, name in ((ClaudeCode, "Claude Code"), (Codex, "Codex")):
        alone, joined = (rig(*stage.new_clone("sam")) for _ in range(2))
        join(Room(stage.hubs[0]), joined.machine, joined.clone, joined.host).claim_paths(paths=["src/"])
        for agent in (alone, joined):
            agent.start()
        held, free = (map(f"{folder}/{{}}.py".format, itertools.count()) for folder in ("src", "web"))
        samplers = (
            partial(bare_start, alone.machine),
            partial(_edit, alone, held),
            partial(_edit, joined, held),
            partial(_edit, alone, free),
            partial(_edit, joined, free),
        )
        samples = [[sampler() for sampler in samplers] for _ in range(EDITS)]
        bare = statistics.median(each[0] for each in samples)
        for edit, column, target in (("an edit", 1, 2), ("the first edit of a free file", 3, 2.3)):
            added = statistics.median(each[column + 1] - each[column] for each in samples)
            yield Figure(f"Added to {edit} in {name}", added, "ms", bare, target)
        for agent in (alone, joined):
            agent.finish()
        joined.machine.end_links()


def _edit(agent, files):
    """From the model's answer to its next request."""
    path, started = next(files), time.perf_counter()
    agent.do(write(path, "x = 1\n"))
    assert (agent.clone / path).exists()
    # The hooks that do not block must not run into the next sample.
    time.sleep(0.05)
    return (agent.request.at - started) * 1000
