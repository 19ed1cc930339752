"""Brings the database up to this version's schema, while an older hub may still be serving from it."""

import logging
import time
from importlib import resources

import psycopg
from psycopg.errors import DeadlockDetected, LockNotAvailable

from agentroom_hub.settings import CannotStart

log = logging.getLogger(__name__)

LOCK = int.from_bytes(b"agentrm")

# While a migration waits for a table, every call to a running hub waits behind it. So it soon gives up, and
# tries again. This is also below Postgres's deadlock_timeout, so in a deadlock the migration yields first.
_TABLE_LOCK_MILLISECONDS = 200
_RETRY_PAUSE_SECONDS = 1
_GIVE_UP_SECONDS = 300


def migrate(url: str) -> None:
    deadline = time.monotonic() + _GIVE_UP_SECONDS
    while time.monotonic() < deadline:
        try:
            return _apply(url)
        except (LockNotAvailable, DeadlockDetected):
            log.info("The migration waits for another session, such as a backup, to release a table.")
            time.sleep(_RETRY_PAUSE_SECONDS)
        except psycopg.Error as error:
            cause = " ".join(str(error).split())
            raise CannotStart(f"The database could not be prepared: {cause} Check DATABASE_URL.") from None
    raise CannotStart(
        f"The database could not be migrated: another session kept a table in use for {_GIVE_UP_SECONDS} s. "
        "Nothing was changed. Start the hub again when that backup, vacuum or transaction has ended."
    )


def _apply(url: str) -> None:
    """All or nothing, under a lock, so hubs that start at the same moment take turns."""
    scripts = sorted(
        (script.name, script.read_text("utf-8"))
        for script in resources.files("agentroom_migrations").iterdir()
        if script.name.endswith(".sql")
    )
    with psycopg.connect(url, prepare_threshold=None, connect_timeout=10) as connection:
        # A hub that froze or vanished while migrating would keep every other from starting.
        connection.execute("SET LOCAL idle_in_transaction_session_timeout = '10s'")
        connection.execute("SELECT pg_advisory_xact_lock(%(lock)s)", {"lock": LOCK})
        connection.execute(f"SET LOCAL lock_timeout = {_TABLE_LOCK_MILLISECONDS}")
        connection.execute(
            "CREATE TABLE IF NOT EXISTS migrations (name text PRIMARY KEY, at timestamptz DEFAULT now())"
        )
        applied = {name for (name,) in connection.execute("SELECT name FROM migrations")}
        for name, script in scripts:
            if name not in applied:
                connection.execute(script)
                connection.execute("INSERT INTO migrations (name) VALUES (%(name)s)", {"name": name})
