"""Hubs as users run them: `agentroom hub` in a process of its own."""

import os
import signal
import subprocess
from contextlib import ExitStack, contextmanager

import httpx
import pytest

from tests.support.ports import reserved_port
from tests.support.programs import AGENTROOM, COVERAGE
from tests.support.waiting import until

# Loading the certificates takes longer than a call, so it is done once.
TRUSTED = httpx.create_ssl_context(trust_env=False)


class HubProcess:
    def __init__(self, port, folder, *arguments, program=AGENTROOM, **environment):
        """A variable given as None is left unset."""
        self.port = port
        self.url = f"http://127.0.0.1:{port}"
        self.database_url = environment.get("DATABASE_URL")
        self.log = folder / "hub.log"
        self.environment = (
            {"PATH": os.defpath, "HOME": folder, "PYTHONUNBUFFERED": 1} | COVERAGE | environment
        )
        self.process = None
        self.command = [program, "hub", "--port", str(port), *arguments]

    def start(self):
        self.spawn()
        self.wait_until_healthy()

    def spawn(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command,
                cwd=self.log.parent,
                env={name: str(value) for name, value in self.environment.items() if value is not None},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def wait_until_healthy(self):
        with httpx.Client(trust_env=False, verify=TRUSTED) as client:
            until(lambda: self._is_healthy(client), seconds=60, explain=self.log.read_text)

    def stop(self):
        # After SIGTERM Python runs no exit handler, so the measurements would not be saved.
        self.process.send_signal(signal.SIGINT if COVERAGE else signal.SIGTERM)
        try:
            self.process.wait(30)
        except subprocess.TimeoutExpired:
            self.kill()
            pytest.fail(f"The hub ignored SIGTERM:\n{self.log.read_text()}")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def failed_chores(self):
        """A hub outlives these, so nothing but its log shows them."""
        return [line for line in self.log.read_text().splitlines() if "A chore failed" in line]

    def _is_healthy(self, client):
        if self.process.poll() is not None:
            pytest.fail(f"The hub exited with {self.process.returncode}:\n{self.log.read_text()}")
        try:
            return client.get(f"{self.url}/healthz").is_success
        except httpx.TransportError:
            return False


@contextmanager
def running_hubs(count, tmp_path_factory, *arguments, **environment):
    # Each test makes its own room, and all come from one address.
    environment.setdefault("HUB_ROOMS_PER_MINUTE", 0)
    with ExitStack() as stack:
        hubs = []
        for _ in range(count):
            port = stack.enter_context(reserved_port())
            hub = HubProcess(port, tmp_path_factory.mktemp("hub"), *arguments, **environment)
            hub.spawn()
            stack.callback(hub.stop)
            hubs.append(hub)
        for hub in hubs:
            hub.wait_until_healthy()
        yield hubs


@pytest.fixture(scope="session")
def hub(tmp_path_factory, new_database):
    """One hub with no Redis, shared by tests that each make their own room."""
    with running_hubs(1, tmp_path_factory, DATABASE_URL=new_database()) as (hub,):
        yield hub
    assert hub.failed_chores()[:1] == []


@pytest.fixture(scope="session")
def hubs(tmp_path_factory, new_database, redis_url):
    """Two shared hubs on one database and one Redis."""
    with running_hubs(2, tmp_path_factory, DATABASE_URL=new_database(), REDIS_URL=redis_url) as hubs:
        yield hubs
    assert [line for hub in hubs for line in hub.failed_chores()[:1]] == []


@pytest.fixture
def start_hub(tmp_path_factory, new_database):
    """`start_hub(*arguments, **environment)` starts a hub of the test's own.

    It has a fresh database unless DATABASE_URL is given; None means the embedded Postgres.
    """
    with ExitStack() as stack:

        def start(*arguments, **environment):
            if "DATABASE_URL" not in environment:
                environment["DATABASE_URL"] = new_database()
            (hub,) = stack.enter_context(running_hubs(1, tmp_path_factory, *arguments, **environment))
            return hub

        yield start
