"""Brings the database up to this version's schema."""

from importlib import resources

import psycopg

from agentroom_hub.settings import CannotStart

LOCK = int.from_bytes(b"agentrm")


def migrate(url: str) -> None:
    """All or nothing, under a lock, so hubs that start at the same moment take turns."""
    scripts = sorted(
        (script.name, script.read_text("utf-8"))
        for script in resources.files("agentroom_migrations").iterdir()
        if script.name.endswith(".sql")
    )
    try:
        with psycopg.connect(url, prepare_threshold=None, connect_timeout=10) as connection:
            # A hub that froze or vanished while migrating would keep every other from starting.
            connection.execute("SET LOCAL idle_in_transaction_session_timeout = '10s'")
            connection.execute("SELECT pg_advisory_xact_lock(%(lock)s)", {"lock": LOCK})
            connection.execute(
                "CREATE TABLE IF NOT EXISTS migrations (name text PRIMARY KEY, at timestamptz DEFAULT now())"
            )
            applied = {name for (name,) in connection.execute("SELECT name FROM migrations")}
            for name, script in scripts:
                if name not in applied:
                    connection.execute(script)
                    connection.execute("INSERT INTO migrations (name) VALUES (%(name)s)", {"name": name})
    except psycopg.Error as error:
        cause = " ".join(str(error).split())
        raise CannotStart(f"The database could not be prepared: {cause} Check DATABASE_URL.") from None
