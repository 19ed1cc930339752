"""`agentroom hub`: the one place where the client reaches into the server."""

import asyncio
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter, validators

from agentroom_cli.errors import CommandError
from agentroom_cli.terminal.output import AsJson, show
from agentroom_hub.embedded import default_data_dir, existing_postgres
from agentroom_hub.settings import CannotStart, Settings

hub = App(name="hub", version_flags=[])

DataDir = Annotated[
    Path | None, Parameter(help="Where the embedded Postgres keeps its data, when DATABASE_URL is not set.")
]


@hub.default
def run(
    *,
    host: str = "127.0.0.1",
    port: Annotated[int | None, Parameter(validator=validators.Number(gte=0, lte=65535))] = None,
    data_dir: DataDir = None,
    until_unused: Annotated[bool, Parameter(show=False)] = False,
) -> None:
    """Run a hub.

    Args:
        host: The address to listen on. 0.0.0.0 lets other machines in.
        port: The port to listen on. Without it, $PORT or 8787.
    """
    from agentroom_web.serve import serve

    if until_unused:
        from agentroom_cli.runner.machine import local_hub

        local_hub.exit_when_unused()
    with operating() as settings:
        serve(settings, host, settings.port if port is None else port, data_dir or default_data_dir())


@hub.command
def backup(file: Path, /, *, data_dir: DataDir = None) -> None:
    """Write every room of the embedded database to a new file. The hub can keep running."""
    from agentroom_hub import backups

    with operating() as settings:
        _check_embedded(settings, "pg_dump")
        backups.back_up(data_dir or default_data_dir(), file)
    print(f"Wrote {file}.")


@hub.command
def restore(file: Path, /, *, data_dir: DataDir = None) -> None:
    """Load a backup into an embedded database that has no rooms. Stop its hub first."""
    from agentroom_hub import backups

    with operating() as settings:
        _check_embedded(settings, "pg_restore")
        rooms = backups.restore(data_dir or default_data_dir(), file)
    print(f"Restored {rooms} room{'' if rooms == 1 else 's'}. Start the hub, and clients will follow it.")


@hub.command
def owner_link(room: str, /, *, data_dir: DataDir = None, json: AsJson = False) -> None:
    """Print a sign-in link for a room's owner who is locked out.

    Args:
        room: The room's name or id.
    """
    from agentroom_hub.room import owner_recovery

    with operating() as settings:
        address = settings.public_url or f"http://127.0.0.1:{settings.port}"
        with database_url(settings, data_dir) as url:
            found = asyncio.run(owner_recovery.owner_link(url, room, address))
    lines = [
        f"For a day, this signs a browser in as {found.owner}, who owns {found.room!r}:",
        f"  {found.link}",
    ]
    if settings.public_url is None:
        lines.append("PUBLIC_URL is not set. If the hub has another address, put that before /link/.")
    show(found, "\n".join(lines), as_json=json)


hub.command(
    "agentroom_market.commands.inviting:market_invite",
    name="market-invite",
    help="Print a code that gives someone an account in the marketplace.",
)


def database_url(settings: Settings, data_dir: Path | None) -> AbstractContextManager[str]:
    given = settings.database_url
    return nullcontext(given) if given else existing_postgres(data_dir or default_data_dir())


@contextmanager
def operating() -> Iterator[Settings]:
    try:
        yield Settings.read(os.environ)
    except CannotStart as error:
        raise CommandError(str(error)) from None


def _check_embedded(settings: Settings, tool: str) -> None:
    # The Postgres programs that we ship cannot speak TLS, which hosted databases require.
    if settings.database_url:
        raise CommandError(
            f"This is for the embedded database, and DATABASE_URL is set. Use {tool} on that one."
        )
