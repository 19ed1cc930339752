"""How long a quiet room's call takes, while another room on the same process makes its heaviest call."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import httpx

from agentroom_hub.protocol import limits
from agentroom_hub.quotas import Quotas
from bench.callers import TEXT
from bench.figures import Figure, milliseconds
from bench.large_room import repeat, until_indexed
from tests.support.room import Room, http

ROUNDS = 3
QUOTAS = Quotas()
MOST = limits.PATTERNS_IN_A_CLAIM


def _beside(stage, kinds):
    """The slowest of the quiet room's calls in each round, and of the rounds the median."""
    quiet = Room(stage.hubs[0]).sam.bring("quiet")

    def slowest(heavy):
        over = threading.Event()

        def probe():
            times = [0]
            while not over.wait(0.005):
                times.append(milliseconds(lambda: quiet.claim_edit(files=["quiet.py"])))
            return max(times)

        with ThreadPoolExecutor(1) as threads:
            probing = threads.submit(probe)
            try:
                heavy()
                # What a call sets off, such as a broadcast, may come after its answer.
                time.sleep(0.05)
            finally:
                over.set()
            return probing.result()

    quiet.claim_edit(files=["quiet.py"])
    for what, heavy in kinds.items():
        taken = sorted(slowest(heavy) for _ in range(ROUNDS))[ROUNDS // 2]
        yield Figure(f"Another room's call, beside {what}", taken, "ms", at_most=100)


def _call(member, operation, *, answers=(200,), **arguments):
    """The answer is left unparsed, since that would hold up the quiet room's caller in this process."""
    headers = {"Authorization": f"Bearer {member.secret}"}
    request = http.build_request("POST", f"{member.url}/api/{operation}", json=arguments, headers=headers)
    return partial(_send, request, answers)


def _send(request, answers=(200,)):
    response = http.send(request)
    assert response.status_code in answers, response.text[:300]


def _all(*calls):
    return lambda: [call() for call in calls]


def _at_once(call):
    def run():
        with ThreadPoolExecutor(8) as threads:
            list(threads.map(lambda _: call(), range(8)))

    return run


def _fill(agent, count):
    for start in range(0, count, MOST):
        agent.claim_paths(paths=[f"{agent.name}/{n % 50}/{n}.py" for n in range(start, count)[:MOST]])


def leases(stage):
    room = Room(stage.hubs[0])
    ada, bob, cy, dee, eve = map(room.sam.bring, ("ada", "bob", "cy", "dee", "eve"))
    _fill(ada, QUOTAS.max_agent_leases)
    _fill(bob, QUOTAS.max_agent_leases)
    _fill(cy, QUOTAS.max_room_leases - 2 * QUOTAS.max_agent_leases - MOST)
    wide = [f"**/*.e{number}" for number in range(MOST)]
    braces = [f"{'{a,b}' * 6}/{'ab/' * 300}{number}" for number in range(8)]
    lent = [f"lent/{number}.py" for number in range(MOST - 1)]
    claim = partial(_call, dee, "claim_paths", answers=(200, 413))
    release = _call(dee, "release_paths")
    yield from _beside(
        stage,
        {
            "500 wide patterns against 19,500 leases": _all(claim(paths=wide), release),
            "patterns that reach the time limit": claim(paths=[f"**/{'?' * n}*/**/?" for n in range(1, 200)]),
            "the largest braces": _all(claim(paths=braces), release),
            "500 of the longest paths": _all(
                _call(dee, "claim_edit", files=[f"{n}/{'a/' * 500}x" for n in range(MOST)]), release
            ),
            "handing 8,000 leases over and back": _all(
                _call(ada, "release_paths", to="dee", answers=(200, 413)),
                _call(dee, "release_paths", to="ada", answers=(200, 413)),
            ),
            "lending 500 files of a lease and returning them": _all(
                claim(paths=["lent/"]),
                _call(dee, "release_paths", paths=lent, to="eve"),
                _call(eve, "release_paths"),
                release,
            ),
            "a refusal of 500 paths, and their release": _all(
                claim(paths=["lent/"]), _call(eve, "claim_edit", files=lent, answers=(409,)), release
            ),
            "eight lists of every lease at once": _at_once(_call(ada, "list_leases")),
        },
    )


def text(stage):
    room = Room(stage.hubs[0])
    ada, cookie = room.sam.bring("ada"), {"Cookie": f"room_{room.id}={room.sam.in_browser().secret}"}
    lines = [f"{number:x}" for number in range(95_000)]
    ada.propose_contract_change(doc="api", reason="First", content="\n".join(lines))
    # From now on proposals wait for a review, so the document stays as it is.
    room.sam.bring("bob")
    propose = partial(_call, ada, "propose_contract_change", doc="api", reason="Next", base_version=1)
    changed = "\n".join("x" if number % 140 == 0 else line for number, line in enumerate(lines))
    edits = [{"old": f"\n{line}\n", "new": "\nx\n"} for line in lines[1000:1400:2]]
    for number in range(12):
        ada.send_message(text=f"{number} " + "*a* [b](c) `d` " * 2000)
    ada.send_message(text="|a" * 250 + "\n" + "|-" * 250 + "\n" + "a\n" * 250)
    ada.create_task(title="Task", description=TEXT * 3)
    repeat(room, "tasks", "task", 15_000)
    until_indexed(room)

    def page(path=""):
        return partial(_send, httpx.Request("GET", f"{room.hub.url}/room/{room.id}{path}", headers=cookie))

    stranger = Room(stage.hubs[0]).sam.bring("stranger")
    stranger.secret = "unknown"
    yield from _beside(
        stage,
        {
            "a proposal that changes the longest document": propose(content=changed),
            "a proposal of 200 edits": propose(edits=edits),
            "a page of the longest messages": page(),
            "the page of the longest document": page("/contract/api"),
            "the largest snapshot": _call(ada, "snapshot"),
            "a search that finds every task": _call(ada, "search_room", query="prices"),
            "1 MiB of patterns with no token": _call(
                stranger, "claim_paths", answers=(401,), paths=[f"{'{a,b}' * 6}{'/ab' * 330}"] * 1000
            ),
        },
    )
