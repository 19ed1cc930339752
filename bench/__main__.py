"""`python -m bench [PART...]` prints a row for each figure."""

import argparse
import os
import platform
import resource

from tests.support import network


def main():
    # Before anything starts a thread. Agent binaries must be able to reach nothing but our own servers.
    if network.can_isolate():
        network.isolate()
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 16384), most))

    from bench import (
        agents,
        client,
        crews,
        fan_out,
        hiring,
        landing,
        large_room,
        neighbours,
        questions,
        writes,
    )
    from bench.stage import Stage

    parts = {
        "hooks": client.hooks,
        "agents": agents.edits,
        "latency": writes.latency,
        "throughput": writes.throughput,
        "broadcast": fan_out.broadcast,
        "idle": fan_out.idle,
        "large": large_room.compare,
        "hundredfold": large_room.hundredfold,
        "beside-leases": neighbours.leases,
        "beside-text": neighbours.text,
        "tree": client.large_tree,
        "questions": questions.ask,
        "hiring": hiring.real_hosts,
        "runner": hiring.runner,
        "landing": landing.queue,
        "conflicts": landing.conflicts,
        "crews": crews.throughput_and_starts,
        "client": client.memory_and_starts,
    }
    parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    chosen = parser.parse_args().parts or [*parts]
    if unknown := set(chosen) - parts.keys():
        parser.error(f"There is no part called {unknown.pop()}. Choose from {', '.join(parts)}.")

    machine = f"{os.cpu_count()} cores, {platform.system()} {platform.machine()}"
    print(f"{machine}, Python {platform.python_version()}, load {os.getloadavg()[0]:.1f}\n")
    print("| What | agentroom | Baseline | Ratio | Target |\n|---|---|---|---|---|")
    with Stage() as stage:
        for part in chosen:
            for figure in parts[part](stage):
                stage.check_logs()
                print(figure, flush=True)


main()
