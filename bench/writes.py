"""How soon a write arrives, and how many fit in a second."""

import asyncio
import statistics
import time
import uuid

import psutil
import uvloop

from agentroom_cli.identity.membership import AgentConfig
from agentroom_cli.link.hub.connection import Connection
from agentroom_cli.link.hub.replica import Replica
from agentroom_cli.link.part import Part
from agentroom_hub.protocol.events import MessageSent
from bench.callers import TEXT, Caller, Listener
from bench.figures import Figure, percentile
from tests.support.room import Room

WRITERS = 32


class _Follower(Part):
    """Stands where the rest of a link would, behind its real connection and replica."""

    def __init__(self):
        self.arrivals = asyncio.Queue()

    def on_frame(self, frame):
        if isinstance(frame, MessageSent) and frame.message.kind == "request":
            self.arrivals.put_nowait(time.perf_counter())


def latency(stage):
    ours, floors = uvloop.run(_latencies(stage, Room(stage.hubs[0])))
    what = "Request sent, to its being in a link on the other hub"
    yield Figure(f"{what}: p50", percentile(ours, 50), "ms", percentile(floors, 50), at_most=2)
    yield Figure(f"{what}: p99", percentile(ours, 99), "ms", at_most=25)


async def _latencies(stage, room):
    room.seat("Kim").bring("bob")
    agent, follower = room.sam.bring("ada"), _Follower()
    card = AgentConfig(
        hub=stage.hubs[1].url, room=room.id, name="ada", person="Sam", host="other", token=agent.secret
    )
    connection = Connection(card.hub, card.token, Replica.blank(room.id, "ada"))
    following = asyncio.create_task(connection.follow(follower))
    await connection.until(lambda: connection.is_current, 10)
    hub, floor = await Caller.open(stage.hubs[0]), await Caller.open(stage.floors[0])
    listener = await Listener.open(stage.floors[1], "/rooms/0/ws")
    ours, floors = [], []
    for _ in range(500):
        started = time.perf_counter()
        sent = await hub.post("/api/request", room.sam.secret, text=TEXT)
        ours.append((await follower.arrivals.get() - started) * 1000)
        withdrawn = await hub.post("/api/withdraw_request", room.sam.secret, id=sent["id"])
        await connection.until(lambda: connection.replica.seq >= withdrawn["seq"], 10)  # noqa: B023

        heard, started = listener.hears(TEXT), time.perf_counter()
        await floor.post("/rooms/0", text=TEXT)
        floors.append((await heard - started) * 1000)
    following.cancel()
    for each in (hub, floor, listener):
        each.close()
    return ours, floors


def throughput(stage):
    hubs = [psutil.Process(hub.process.pid) for hub in stage.hubs]
    sizes = []
    for count in (1, WRITERS):
        rooms = [Room(stage.hubs[0]) for _ in range(count)]
        for room in rooms:
            room.sam.bring("reader")
        agents = [rooms[number % count].sam.bring(f"writer {number}") for number in range(WRITERS)]
        ours = [("/api/send_message", agent.secret) for agent in agents]
        floors = [(f"/rooms/{number % count}", "") for number in range(WRITERS)]
        rates = []
        for _ in range(3):
            runs = _rate(stage.hubs, ours), _rate(stage.floors, floors), _rate(stage.hubs, ours, keyed=True)
            rates.append(list(map(uvloop.run, runs)))
            sizes.append(max(hub.memory_info().rss for hub in hubs) / 2**20)
        rate, baseline, keyed = map(statistics.median, zip(*rates, strict=True))
        where = "in one room" if count == 1 else f"over {count} rooms"
        yield Figure(f"Messages from {WRITERS} writers {where}", rate, "a second", baseline, at_least=0.6)
        yield Figure(
            "The same, each with an idempotency key, as a link sends it", keyed, "a second", baseline
        )
    yield Figure(
        "A hub's memory after all those, and after the first sixth", sizes[-1], "MiB", sizes[0], at_most=1.05
    )


async def _rate(servers, writers, seconds=3, *, keyed=False):
    async def write(server, path, secret):
        caller, count = await Caller.open(server), 0
        while time.perf_counter() < started + seconds:
            await caller.post(path, secret, uuid.uuid4().hex if keyed else "", text=TEXT, to="reader")
            count += 1
        caller.close()
        return count

    started = time.perf_counter()
    counts = await asyncio.gather(*(write(servers[number % 2], *each) for number, each in enumerate(writers)))
    return sum(counts) / (time.perf_counter() - started)
