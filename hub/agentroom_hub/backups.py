"""Backing up and restoring the embedded database, in the format of `pg_dump`."""

import os
import subprocess
import tempfile
from pathlib import Path

import psycopg

from agentroom_hub.embedded import embedded_postgres, existing_postgres
from agentroom_hub.postgres_programs import installed
from agentroom_hub.room.core.migrations import migrate
from agentroom_hub.settings import CannotStart


def back_up(data_dir: Path, file: Path) -> None:
    """Takes one instant's data, whether or not a hub is running."""
    if file.exists():
        raise CannotStart(f"{file} exists. Name a new file, so that no backup is lost.")
    if not os.access(file.parent, os.W_OK | os.X_OK):
        raise CannotStart(f"{file.parent.absolute()} is not a folder that you can write to. Name another.")
    # Written aside, so that a file of this name is always a whole backup.
    with existing_postgres(data_dir) as url, tempfile.TemporaryDirectory(dir=file.parent) as aside:
        draft = Path(aside) / "draft"
        # It holds join codes and all that was said.
        draft.touch(mode=0o600)
        _run("pg_dump", url, "--format=custom", f"--file={draft}")
        draft.rename(file)


def restore(data_dir: Path, file: Path) -> int:
    """Gives the number of rooms restored. It never replaces any."""
    if " TABLE public rooms " not in _run("pg_restore", None, "--list", str(file.absolute())):
        raise CannotStart(f"{file} is a Postgres backup, but not of a hub.")
    with embedded_postgres(data_dir) as url:
        if _rooms_in(url):
            raise CannotStart(f"{data_dir} has rooms, which this would replace. Give a new --data-dir.")
        with psycopg.connect(url) as connection:
            connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        _run("pg_restore", url, "--single-transaction", "--no-owner", "--no-acl", str(file.absolute()))
        return _rooms_in(url)


def _rooms_in(url: str) -> int:
    migrate(url)
    with psycopg.connect(url) as connection:
        return connection.execute("SELECT FROM rooms").rowcount


def _run(program: str, url: str | None, *arguments: str) -> str:
    command = [str(installed(program)), *([f"--dbname={url}"] if url else []), *arguments]
    done = subprocess.run(command, env={"LC_ALL": "C"}, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise CannotStart(f"Nothing was changed. {done.stderr.strip()}")
    return done.stdout
