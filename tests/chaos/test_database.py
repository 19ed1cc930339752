import asyncio
import time

import psycopg
import pytest

from agentroom_hub.protocol.errors import Refusal
from agentroom_hub.room.core import database
from agentroom_hub.room.core.database import CONNECTIONS, Database
from tests.deploy.platform import Platform


def using(url, scenario):
    async def run():
        postgres = Database(url)
        async with postgres.pool:
            await scenario(postgres)

    asyncio.run(run())


def test_connections_that_postgres_has_closed_fail_no_call(database_url):
    async def scenario(postgres):
        for connection in [await postgres.pool.getconn() for _ in range(CONNECTIONS)]:
            await postgres.pool.putconn(connection)
        with psycopg.connect(database_url) as admin:
            others = "pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
            ended = admin.execute(f"SELECT pg_terminate_backend(pid, 9000) FROM {others}").fetchall()
        assert len(ended) >= CONNECTIONS
        for _ in ended:
            async with postgres.transaction() as sql:
                assert await sql.column("SELECT 1") == [1]

    using(database_url, scenario)


def test_through_pgbouncer_a_stalled_hub_loses_its_lock_and_no_timeout_stays_behind(
    database_url, monkeypatch
):
    monkeypatch.setattr(database, "_IDLE_SECONDS", 0.3)

    async def stall(postgres):
        async with postgres.transaction() as sql:
            await sql.fetch("SELECT pg_advisory_xact_lock(1)")
            # This blocks the event loop until Postgres has taken the lock away.
            with psycopg.connect(database_url, options="-c lock_timeout=20s") as other:
                other.execute("SELECT pg_advisory_xact_lock(1)")

    async def scenario(postgres):
        with pytest.raises(Refusal, match="cannot reach its database"):
            await stall(postgres)
        async with postgres.transaction() as sql:
            assert await sql.column("SHOW statement_timeout") == ["3s"]
        async with postgres.pool.connection() as connection:
            assert await (await connection.execute("SHOW statement_timeout")).fetchone() == ("0",)

    with Platform() as platform:
        using(platform.postgres(database_url), scenario)


def test_a_statement_that_takes_too_long_is_refused_and_keeps_its_connection(database_url):
    async def dawdle(postgres):
        async with postgres.transaction() as sql:
            sql.set_timeout(0.1)
            await sql.fetch("SELECT pg_sleep(20)")

    async def scenario(postgres):
        began = time.monotonic()
        with pytest.raises(Refusal, match="busy"):
            await dawdle(postgres)
        assert time.monotonic() - began < 10
        assert not postgres.pool.get_stats().get("returns_bad")

    using(database_url, scenario)
