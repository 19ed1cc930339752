"""Many sockets: how soon the last hears of an event, and what they cost while nothing happens."""

import asyncio
import statistics
import time
from functools import partial

import psutil
import uvloop

from agentroom_cli.link.hub.connection import CONFIRM_SECONDS
from agentroom_cli.waiting import within
from agentroom_hub.protocol.limits import PING_SECONDS
from bench.callers import TEXT, Caller, Listener
from bench.figures import Figure
from tests.support.room import Room

AUDIENCE = 1000
IDLE_ROOMS, IDLE_IN_EACH = 500, 20


async def _all(openers):
    """A few at a time, as they would come."""
    found = []
    for start in range(0, len(openers), 32):
        found += await asyncio.gather(*(each() for each in openers[start : start + 32]))
    return found


def _link(hub, secret):
    return partial(Listener.open, hub, "/ws", f"Authorization: Bearer {secret}")


def broadcast(stage):
    room, watched = Room(stage.hubs[0]), Room(stage.hubs[0])
    agents = [room.sam.bring(f"agent {number}") for number in range(10)]
    watched.sam.bring("agent")
    people = [watched.seat(f"Person {number}").in_browser() for number in range(10)]
    cookies = [f"Cookie: room_{watched.id}={person.secret}" for person in people]
    links = [_link(stage.hubs[1], agent.secret) for agent in agents]
    pages = [partial(Listener.open, stage.hubs[1], f"/room/{watched.id}/live", each) for each in cookies]
    audiences = [
        (stage.hubs[0], "/api/ask", room.sam.secret, links),
        (stage.hubs[0], "/api/ask", watched.sam.secret, pages),
        (stage.floors[0], "/rooms/0", "", [partial(Listener.open, stage.floors[1], "/rooms/0/ws")]),
    ]
    to_links, to_pages, floor = uvloop.run(_times_to_the_last(audiences))
    yield Figure(f"One event, to the last of {AUDIENCE:,} sockets", to_links, "ms", floor, at_most=1.5)
    yield Figure(f"One event, to the last of {AUDIENCE:,} pages", to_pages, "ms", floor, at_most=1.5)


async def _times_to_the_last(audiences):
    listeners = [await _all(openers * (AUDIENCE // len(openers))) for *_, openers in audiences]
    callers = [await Caller.open(server) for server, *_ in audiences]
    times = [[] for _ in audiences]
    for number in range(40):
        for (_, path, secret, _), caller, audience, taken in zip(
            audiences, callers, listeners, times, strict=True
        ):
            # Lets the last broadcast's echoes die down.
            await asyncio.sleep(0.1)
            heard, started = [each.hears(f"Event {number}.") for each in audience], time.perf_counter()
            await caller.post(path, secret, text=f"Event {number}. {TEXT}")
            taken.append((max(await within(asyncio.gather(*heard), 30)) - started) * 1000)
    for each in (*callers, *(listener for audience in listeners for listener in audience)):
        each.close()
    return map(statistics.median, times)


def idle(stage):
    return uvloop.run(_idle(stage))


async def _idle(stage):
    async def fill_a_room():
        caller = await Caller.open(stage.hubs[0])
        seat = (await caller.post("/api/rooms", name="idle", you="Sam"))["seat"]
        names = (f"agent {number}" for number in range(IDLE_IN_EACH))
        tokens = [
            (await caller.post("/api/join", seat=seat, name=name, agent="other"))["token"] for name in names
        ]
        caller.close()
        return tokens

    tokens = [token for room in await _all([fill_a_room] * IDLE_ROOMS) for token in room]
    hub = stage.start_hub()
    process = psutil.Process(hub.process.pid)
    empty = process.memory_info().rss
    listeners = await _all([_link(hub, token) for token in tokens])

    process.cpu_percent()
    await asyncio.sleep(PING_SECONDS)
    quiet, full = process.cpu_percent(), process.memory_info().rss
    # A link also asks for the room's head now and then, and that is not idle.
    asking, started = listeners[:: len(listeners) // 1000], time.perf_counter()
    for number, listener in enumerate(asking):
        await asyncio.sleep(started + CONFIRM_SECONDS * number / len(asking) - time.perf_counter())
        listener.send(b'{"kind": "call", "ref": 1, "operation": "head"}')
    confirming = process.cpu_percent() - quiet

    assert not any(listener.transport.is_closing() for listener in listeners)
    hub.kill()
    what = f"{len(listeners):,} idle sockets in {IDLE_ROOMS} rooms on one process"
    return [
        Figure(f"{what}: memory of each", (full - empty) / len(listeners) / 1024, "KiB", at_most=50),
        Figure(f"{what}: processor", quiet, "% of a core", at_most=5),
        Figure(f"Added by {len(asking):,} links that confirm their replicas", confirming, "% of a core"),
    ]
