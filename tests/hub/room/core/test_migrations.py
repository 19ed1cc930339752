import logging
import re
from concurrent.futures import ThreadPoolExecutor
from importlib import resources
from typing import get_args

import psycopg
import pytest

from agentroom_hub.protocol import consults, records, results
from agentroom_hub.room.core import migrations
from agentroom_hub.settings import CannotStart
from tests.support.waiting import until

COLUMNS = {
    "agents_host": records.Host,
    "knocks_host": records.Host,
    "signs_of_life_turn": records.Turn,
    "approvals_state": results.ApprovalState,
    "messages_kind": records.Urgency,
    "messages_by_kind": records.Speaker,
    "messages_status": records.RequestStatus,
    "receipts_state": records.ReceiptState,
    "tasks_status": records.TaskStatus,
    "handovers_reach": records.Reach,
    "proposals_status": records.ProposalStatus,
    "decisions_status": records.DecisionStatus,
    "access_status": records.AccessStatus,
    "consults_status": consults.ConsultStatus,
    "people_tier": records.Tier,
}


@pytest.fixture
def first_schema(database_url):
    """A database that has had only the first migration."""
    with psycopg.connect(database_url) as connection:
        connection.execute((resources.files("agentroom_migrations") / "0001_room.sql").read_text())
        connection.execute("CREATE TABLE migrations (name text PRIMARY KEY, at timestamptz DEFAULT now())")
        connection.execute("INSERT INTO migrations (name) VALUES ('0001_room.sql')")
    return database_url


def applied(url):
    with psycopg.connect(url) as connection:
        return [name for (name,) in connection.execute("SELECT name FROM migrations ORDER BY name")]


@pytest.mark.parametrize("column", COLUMNS)
def test_a_column_allows_exactly_the_values_of_its_type(room, column):
    query = "SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conname = %s"
    ((definition,),) = room.sql(query, f"{column}_check")
    quoted = " ".join(re.findall("'(.+?)'", definition))
    assert set(re.findall(r"[\w-]+", quoted)) == set(get_args(COLUMNS[column]))


def test_postgres_refuses_a_status_that_clients_could_not_read(room, ada):
    ada.create_task(title="Work")
    with pytest.raises(psycopg.errors.CheckViolation):
        room.sql("UPDATE tasks SET status = 'review' WHERE room = %s", room.id)


def test_migrating_reads_no_old_message(first_schema):
    # Any scan would stumble on this row.
    with psycopg.connect(first_schema) as connection:
        connection.execute("INSERT INTO rooms VALUES ('r', 'shop', 30, false, '{}', 'code')")
        connection.execute(
            "INSERT INTO messages VALUES ('r', 1, 'odd', 'Sam', 'person', now(), 'Hi', '{}', "
            "NULL, false, false, NULL, NULL, '', NULL, false)"
        )
    migrations.migrate(first_schema)
    assert "0002_check_statuses.sql" in applied(first_schema)


def test_a_migration_that_waits_for_a_backup_lets_calls_through_and_ends_after_it(first_schema, caplog):
    caplog.set_level(logging.INFO)
    with ThreadPoolExecutor() as threads, psycopg.connect(first_schema) as backup:
        backup.execute("SELECT FROM messages")
        migrating = threads.submit(migrations.migrate, first_schema)
        until(lambda: "The migration waits" in caplog.text)
        # A hub allows a statement this long.
        with psycopg.connect(first_schema, autocommit=True, options="-c statement_timeout=3s") as hub:
            until(lambda: hub.execute("SELECT FROM rooms, messages") and len(caplog.records) > 2)
        assert applied(first_schema) == ["0001_room.sql"]
    migrating.result()
    assert "0002_check_statuses.sql" in applied(first_schema)


def test_a_table_that_stays_in_use_stops_the_start_and_changes_nothing(first_schema, monkeypatch):
    monkeypatch.setattr(migrations, "_GIVE_UP_SECONDS", 0.1)
    with psycopg.connect(first_schema) as backup:
        backup.execute("SELECT FROM consults")
        with pytest.raises(CannotStart, match="another session kept a table in use"):
            migrations.migrate(first_schema)
    assert applied(first_schema) == ["0001_room.sql"]
