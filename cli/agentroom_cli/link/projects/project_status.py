"""Keeps this clone's project card current."""

import asyncio
from contextlib import suppress

from agentroom_cli import project_card
from agentroom_cli.hosts.events import HookEvent, Reply
from agentroom_cli.identity.membership import Membership
from agentroom_cli.link.hub.connection import Connection, Disconnected
from agentroom_cli.link.part import Part
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.errors import Refusal

# A card is a rough guide, so git is asked no more often than this, however busy the agent.
_REST_SECONDS = 5


class ProjectStatus(Part):
    def __init__(self, connection: Connection, membership: Membership) -> None:
        self._connection = connection
        self._membership = membership
        self._due = asyncio.Event()

    def on_connect(self) -> None:
        self._due.set()

    def after_hook(self, hook: HookEvent, reply: Reply) -> None:
        if hook.kind in ("prompt", "stop") or (hook.kind == "after_tool" and "git" in (hook.command or "")):
            self._due.set()

    async def run(self) -> None:
        root, roots, told = self._membership.project_folder, list[str](), None
        while await self._due.wait():
            self._due.clear()
            roots = roots or await asyncio.to_thread(project_card.first_commits, root)
            card = await asyncio.to_thread(project_card.describe, root, self._membership.config.about, roots)
            if card != told:
                with suppress(Disconnected, Refusal):
                    await self._connection.call(ops.REPORT_PROJECT, card, 15)
                    told = card
            await asyncio.sleep(_REST_SECONDS)
