"""Lets a person lift a pause while the hub is away, and tells the hub once it is back."""

import asyncio
import logging

from agentroom_cli import hub_api
from agentroom_cli.errors import CommandError
from agentroom_cli.identity import seats
from agentroom_cli.identity.membership import AgentConfig
from agentroom_cli.link.hub.connection import Connection
from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.errors import Refusal

log = logging.getLogger(__name__)


class OfflineResume:
    def __init__(self, connection: Connection, config: AgentConfig, *, untold: bool) -> None:
        self._connection = connection
        self._config = config
        self._untold = asyncio.Event()
        if untold:
            self._untold.set()

    @property
    def untold(self) -> bool:
        return self._untold.is_set()

    def resume(self) -> bool:
        """Says whether the agent was paused."""
        if was_paused := self._connection.replica.paused:
            self._untold.set()
            self.reloaded()
        return was_paused

    def reloaded(self) -> None:
        replica = self._connection.replica
        if self.untold and replica.paused:
            replica.agents[replica.me].paused = False

    async def run(self) -> None:
        while await self._untold.wait():
            await self._connection.until(lambda: self._connection.is_current, None)
            try:
                await asyncio.to_thread(self._notify_hub)
            except hub_api.HubAway:
                await asyncio.sleep(1)
                continue
            except (Refusal, CommandError) as error:
                log.warning("The hub did not take the resume: %s", error)
            self._untold.clear()

    def _notify_hub(self) -> None:
        """With the person's seat, since no agent may lift its own pause."""
        config = self._config
        for seat in seats.remembered():
            if (seat.room, seat.person) == (config.room, config.person) and seat.is_at(config.hub):
                hub_api.call(config.hub, seat.secret, ops.RESUME, takes.WhichAgent(config.name), seconds=5)
                return
