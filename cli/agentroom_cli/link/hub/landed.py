"""Asks the hub whether a commit has landed. After a squash, git alone cannot tell."""

from agentroom_cli.link.hub.connection import Connection
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.landing import ListChanges

_SECONDS = 5


async def has_landed(hub: Connection, commit: str) -> bool:
    found = await hub.call(ops.LIST_CHANGES, ListChanges(commit=commit), _SECONDS)
    return any(each.stage == "landed" for each in found.changes)
