"""A hub that runs out of disk or of open files says so, and recovers."""

import os
import resource
import shutil
import signal
import socket
from contextlib import ExitStack, suppress

import psycopg
import pytest

from agentroom_hub import embedded
from tests.support.hubs import HubProcess
from tests.support.ports import reserved_port
from tests.support.room import Room
from tests.support.waiting import until


def test_a_postgres_that_died_of_a_full_disk_is_started_again_once_there_is_space(
    tmp_path, monkeypatch, caplog
):
    def rows():
        with suppress(psycopg.OperationalError), psycopg.connect(url) as connection:
            return connection.execute("SELECT * FROM kept").fetchall()

    monkeypatch.setattr(embedded, "RESTART_SECONDS", 0.1)
    with embedded.embedded_postgres(tmp_path) as url:
        with psycopg.connect(url) as connection:
            connection.execute("CREATE TABLE kept AS SELECT 1")
        with monkeypatch.context() as full:
            full.setattr(embedded, "FREE_BYTES_NEEDED", shutil.disk_usage(tmp_path).total)
            pid = (tmp_path / "postgres/cluster/postmaster.pid").read_text().split()[0]
            os.kill(int(pid), signal.SIGQUIT)
            until(lambda: "is full. Free some space" in caplog.text)
            assert rows() is None
        until(lambda: rows() == [(1,)])


@pytest.fixture
def hub_with(tmp_path, database_url):
    with ExitStack() as stack:

        def start(ulimit):
            hub = HubProcess(stack.enter_context(reserved_port()), tmp_path, DATABASE_URL=database_url)
            hub.command = ["sh", "-c", f'ulimit {ulimit} && exec "$@"', "sh", *hub.command]
            hub.start()
            stack.callback(hub.stop)
            return hub

        yield start


def connections(stack, hub, count):
    for _ in range(count):
        stack.enter_context(socket.create_connection(("127.0.0.1", hub.port)))


def test_a_hub_that_starts_with_256_open_files_takes_more_connections(hub_with):
    assert resource.getrlimit(resource.RLIMIT_NOFILE)[1] >= 1024
    hub = hub_with("-Sn 256")
    with ExitStack() as stack:
        connections(stack, hub, 300)
        assert Room(hub).sam.head()["seq"] > 0


def test_a_hub_that_cannot_have_more_open_files_says_so(hub_with):
    hub = hub_with("-n 64")
    with ExitStack() as stack:
        connections(stack, hub, 64)
        until(lambda: "used all of its 64 open files" in hub.log.read_text())
