"""`agentroom hub market-invite`, which the operator runs with the hub's own settings."""

import asyncio

from agentroom_cli.commands.hub import DataDir, database_url, operating
from agentroom_cli.errors import CommandError
from agentroom_cli.terminal.output import AsJson, show
from agentroom_hub.room.core.database import Database
from agentroom_hub.room.core.migrations import migrate
from agentroom_market.hub import accounts
from agentroom_market.protocol import limits


def market_invite(name: str, /, *, data_dir: DataDir = None, json: AsJson = False) -> None:
    """
    Args:
        name: The account's. One that was invited before is signed in again, with its balance.
    """
    with operating() as settings:
        if settings.market is None:
            raise CommandError(
                "HUB_MARKET is not set.", "Run this with the settings of a hub that has a marketplace."
            )
        with database_url(settings, data_dir) as url:
            migrate(url)
            name, code = asyncio.run(_invite(url, name))
    lines = [
        f"This signs one machine in as {name}, within {limits.INVITATION_LIFETIME.days} days:",
        f"  agentroom login --hub {settings.public_url or 'HUB_ADDRESS'} --invite {code}",
    ]
    show({"name": name, "code": code}, "\n".join(lines), as_json=json)


async def _invite(url: str, name: str) -> tuple[str, str]:
    database = Database(url)
    async with database.pool, database.transaction() as sql:
        return await accounts.invite(sql, name)
