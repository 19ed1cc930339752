import asyncio
import random
import time
from collections import defaultdict
from types import SimpleNamespace

from agentroom_cli.link.hub.connection import Connection
from agentroom_cli.link.hub.replica import Replica
from agentroom_cli.waiting import within

LINKS = 20


def test_links_that_lose_their_hub_together_come_back_ever_later_and_not_together():
    attempts = defaultdict(list)

    async def turn_away(reader, writer):
        headers = (await reader.readuntil(b"\r\n\r\n")).decode()
        attempts[headers.partition("Bearer ")[2].split()[0]].append(time.monotonic())
        writer.write(b"HTTP/1.1 503 Service Unavailable\r\nContent-Length: 0\r\n\r\n")
        writer.close()
        if sum(len(times) >= 4 for times in attempts.values()) == LINKS:
            seen_enough.set()

    async def outage():
        async with (
            await asyncio.start_server(turn_away, "127.0.0.1", 0) as router,
            asyncio.TaskGroup() as group,
        ):
            hub = f"http://127.0.0.1:{router.sockets[0].getsockname()[1]}"
            cards = [SimpleNamespace(hub=hub, token=f"token{n}") for n in range(LINKS)]
            links = [Connection(card.hub, card.token, Replica.blank("shop", "ada")) for card in cards]
            tasks = [group.create_task(link.follow(None)) for link in links]
            await within(seen_enough.wait(), 20)
            for task in tasks:
                task.cancel()

    seen_enough = asyncio.Event()
    random.seed(1)
    asyncio.run(outage())
    for number, least in enumerate([0.1, 0.2, 0.4]):
        pauses = [times[number + 1] - times[number] for times in attempts.values()]
        assert min(pauses) > 0.9 * least
    assert max(pauses) - min(pauses) > 0.15
