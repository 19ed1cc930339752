"""Two hubs, their Postgres and Redis, a room, its crowd and one real link."""

import itertools
import random
import shutil
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from types import SimpleNamespace

from agentroom_hub.room.core.migrations import LOCK
from tests.chaos.crowd import Client, Crowd
from tests.chaos.history import History
from tests.chaos.postgres import Postgres
from tests.support.hubs import HubProcess
from tests.support.ports import reserved_port
from tests.support.programs import REPOSITORY
from tests.support.relay import Relay
from tests.support.room import Room
from tests.support.team import Teammate
from tests.support.waiting import until

CLIENTS = 20


class Scene:
    def __init__(self, stack, seed, new_folder, redis, machine, clone):
        self.random = random.Random(seed)
        self.figures = defaultdict(list)
        self.numbers = itertools.count(1)
        self.pool = stack.enter_context(ThreadPoolExecutor())
        self.redis = redis
        self.postgres = stack.enter_context(closing(Postgres(new_folder("postgres"))))

        # The hubs read their migrations from a copy, to which a fault can add one.
        self.migrations = new_folder("release") / "agentroom_migrations"
        shutil.copytree(REPOSITORY / "migrations", self.migrations)
        (self.migrations / "__init__.py").touch()
        self.hubs = [self._hub(stack, new_folder("hub")) for _ in range(2)]
        self.start_together()

        self.relays = [stack.enter_context(closing(Relay(hub.port))) for hub in self.hubs]
        self.room = Room(self.hubs[0])
        self.link_relay = stack.enter_context(closing(Relay(self.hubs[0].port)))
        behind_relay = SimpleNamespace(hub=self.link_relay, sam=self.room.sam)
        self.teammate = Teammate(behind_relay, machine, clone)
        self.rival = self.room.seat("Kim").bring("rival")
        self.crowd = Crowd([self._client(number, seed) for number in range(CLIENTS)])
        stack.enter_context(self.crowd.running(self.pool))

    def _hub(self, stack, folder):
        port = stack.enter_context(reserved_port())
        hub = HubProcess(
            port,
            folder,
            DATABASE_URL=f"{self.postgres.url}?application_name={port}",
            REDIS_URL=self.redis.url,
            PYTHONPATH=self.migrations.parent,
        )
        stack.callback(lambda: hub.process and hub.kill())
        return hub

    def _client(self, number, seed):
        urls = [door.url for door in (self.relays if number < 8 else self.hubs)]
        member = self.room.sam.bring(f"agent-{number}")
        return Client(member, urls[::-1] if number % 2 else urls, seed, on_socket=number % 4 < 2)

    def start_together(self):
        """Holds both hubs at the start of their migrations, and lets go of them at one instant."""
        with self.postgres.connect() as gate:
            gate.execute("SELECT pg_advisory_xact_lock(%s)", [LOCK])
            for hub in self.hubs:
                hub.spawn()
            waiting = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"
            until(lambda: gate.execute(waiting).fetchone() == (2,), 60, self.logs)
        for hub in self.hubs:
            hub.wait_until_healthy()

    def add_migration(self):
        """Gives its name. It needs the busiest table to itself, and fails if it is run twice."""
        number = next(self.numbers)
        script = self.migrations / f"9{number:03}_chaos.sql"
        script.write_text(f"ALTER TABLE rooms ADD COLUMN chaos_{number} int")
        return script.name

    @contextmanager
    def within(self, seconds, what):
        began = time.monotonic()
        yield
        self.figures[what].append(took := time.monotonic() - began)
        assert took < seconds, what

    def logs(self):
        return "\n".join(hub.log.read_text() for hub in self.hubs)

    def history(self):
        """Call it while the crowd is quiet."""
        frames = self.postgres.ask("SELECT frame FROM events WHERE room = %s ORDER BY seq", self.room.id)
        self.crowd.hears(len(frames))
        clients = self.crowd.clients
        writes = [write for client in clients for write in client.writes]
        return History(frames, writes, {client.name: client.heard[:] for client in clients})
