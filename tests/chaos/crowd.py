"""Clients, written from docs/reference/api.md, that write and follow a room whatever happens to its hubs."""

import asyncio
import itertools
import json
import random
import sys
import time
from contextlib import closing, contextmanager, suppress

import httpx
from websockets.asyncio.client import connect
from websockets.exceptions import WebSocketException

from agentroom_cli.waiting import within
from tests.chaos.history import FILES, Write
from tests.support.waiting import until

# Short, so that a retry often overtakes an attempt that a hub is still working on.
PATIENCE_SECONDS = 2
LOST = (OSError, WebSocketException, httpx.TransportError)


class Client:
    def __init__(self, member, urls, seed, *, on_socket):
        self.name = member.name
        self.writes, self.heard = [], []
        self.connections = 0
        self.writing = False
        self.reset = None
        self._urls = urls
        self._headers = {"Authorization": f"Bearer {member.secret}"}
        self._random = random.Random(f"{seed} {member.name}")
        self._on_socket = on_socket
        self._socket = None
        self._answers = {}
        self._refs = itertools.count()
        self._doors = itertools.cycle(urls)

    async def follow(self):
        position = {"after": 0}
        for url in itertools.cycle(self._urls):
            with suppress(*LOST):
                async with connect(
                    str(httpx.URL(f"{url}/ws", params=position).copy_with(scheme="ws")),
                    additional_headers=self._headers,
                    proxy=None,
                    open_timeout=PATIENCE_SECONDS,
                    ping_interval=1,
                    ping_timeout=PATIENCE_SECONDS,
                    close_timeout=0,
                ) as self._socket:
                    self.connections += 1
                    async for text in self._socket:
                        frame = json.loads(text)
                        if "seq" in frame:
                            # Nothing is filtered out here, so an event that comes twice shows.
                            self.heard.append(sys.intern(text))
                            position["after"] = frame["seq"]
                        elif frame["kind"] == "hello":
                            position.setdefault("epoch", frame["epoch"])
                        elif frame["kind"] == "reset":
                            self.reset = frame["reason"]
                            return
                        elif frame.get("ref") in self._answers:
                            self._answers[frame["ref"]].put_nowait(frame)
            self._socket = None
            for answers in self._answers.values():
                answers.put_nowait(None)
            await asyncio.sleep(random.uniform(0.05, 0.3))

    async def work(self, http, allowed):
        holds = False
        for number in itertools.count():
            await asyncio.sleep(self._random.uniform(0, 0.5))
            await allowed.wait()
            talks, repeats = self._random.random() < 0.5, self._random.random() < 0.1
            pattern = self._random.choice(list(FILES))
            if talks:
                write = Write(self.name, "send_message", {"text": f"{self.name} says {number}", "to": "Sam"})
            elif holds:
                write = Write(self.name, "release_paths", {})
            else:
                write = Write(self.name, "claim_paths", {"paths": [pattern]})
            self.writing, write.began, write.attempts = True, time.monotonic(), 0
            await self._insist(http, write, str(number))
            write.ended = time.monotonic()
            if repeats and write.results:
                await self._insist(http, write, str(number))
            if not talks:
                holds = not holds and bool(write.results)
            self.writes.append(write)
            self.writing = False

    async def _insist(self, http, write, key):
        while True:
            write.attempts += 1
            answer = None
            with suppress(*LOST):
                answer = await (self._call(write, key) if self._on_socket else self._post(http, write, key))
            if answer and "result" in answer:
                write.results.append(answer["result"])
                return
            if answer and answer["error"]["code"] != "unavailable":
                assert (answer["error"]["code"], write.results) == ("leased", []), (write, answer)
                return
            await asyncio.sleep(random.uniform(0.05, 0.3))

    async def _post(self, http, write, key):
        response = await http.post(
            f"{next(self._doors)}/api/{write.operation}",
            json=write.arguments,
            headers=self._headers | {"Idempotency-Key": key},
        )
        assert response.status_code != 500, write
        return {"result": response.json()} if response.is_success else response.json()

    async def _call(self, write, key):
        if self._socket is None:
            return None
        ref = next(self._refs)
        call = {
            "ref": ref,
            "operation": write.operation,
            "arguments": write.arguments,
            "idempotency_key": key,
        }
        self._answers[ref] = asyncio.Queue()
        try:
            await self._socket.send(json.dumps({"kind": "call"} | call))
            return await within(self._answers[ref].get(), PATIENCE_SECONDS)
        finally:
            del self._answers[ref]


class Crowd:
    """Runs the clients in a thread, so that a test can stay synchronous."""

    def __init__(self, clients):
        self.clients = clients
        self._allowed, self._over = asyncio.Event(), asyncio.Event()

    @contextmanager
    def running(self, pool):
        self._allowed.set()
        with closing(asyncio.new_event_loop()) as self._loop:
            self._running = pool.submit(self._loop.run_until_complete, self._run())
            try:
                yield self
            finally:
                self._loop.call_soon_threadsafe(self._over.set)
                self._running.result()

    async def _run(self):
        limits = httpx.Limits(max_keepalive_connections=4)
        async with (
            httpx.AsyncClient(trust_env=False, timeout=PATIENCE_SECONDS, limits=limits) as http,
            asyncio.TaskGroup() as group,
        ):
            tasks = [group.create_task(client.follow()) for client in self.clients]
            tasks += [group.create_task(client.work(http, self._allowed)) for client in self.clients]
            await self._over.wait()
            for task in tasks:
                task.cancel()

    def each(self, condition):
        def behind():
            return [client.name for client in self.clients if not condition(client)]

        until(lambda: self._running.done() or not behind(), seconds=30, explain=lambda: f"Not {behind()}")
        if self._running.done():
            self._running.result()

    def carries_on(self):
        """Returns once every client has had another write answered."""
        before = {client: len(client.writes) for client in self.clients}
        self.each(lambda client: len(client.writes) > before[client])

    def hears(self, seq):
        self.each(lambda client: len(client.heard) >= seq)

    @contextmanager
    def quiet(self):
        async def hush():
            self._allowed.clear()

        asyncio.run_coroutine_threadsafe(hush(), self._loop).result(20)
        self.each(lambda client: not client.writing)
        yield
        self._loop.call_soon_threadsafe(self._allowed.set)
