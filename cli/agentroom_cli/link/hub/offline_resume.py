"""Lets a person lift a pause while the hub is away, and tells the hub once it is back."""

import asyncio
import logging

from agentroom_cli import hub_api
from agentroom_cli.errors import Trouble
from agentroom_cli.identity import seats
from agentroom_cli.identity.membership import Card
from agentroom_cli.link.hub.connection import Uplink
from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.errors import Refusal

log = logging.getLogger(__name__)


class LocalResume:
    def __init__(self, uplink: Uplink, card: Card, *, untold: bool) -> None:
        self._uplink = uplink
        self._card = card
        self._untold = asyncio.Event()
        if untold:
            self._untold.set()

    @property
    def untold(self) -> bool:
        return self._untold.is_set()

    def resume(self) -> bool:
        """Says whether the agent was paused."""
        if was_paused := self._uplink.replica.paused:
            self._untold.set()
            self.reloaded()
        return was_paused

    def reloaded(self) -> None:
        replica = self._uplink.replica
        if self.untold and replica.paused:
            replica.agents[replica.me].paused = False

    async def run(self) -> None:
        while await self._untold.wait():
            await self._uplink.until(lambda: self._uplink.is_current, None)
            try:
                await asyncio.to_thread(self._tell_hub)
            except hub_api.HubAway:
                await asyncio.sleep(1)
                continue
            except (Refusal, Trouble) as error:
                log.warning("The hub did not take the resume: %s", error)
            self._untold.clear()

    def _tell_hub(self) -> None:
        """With the person's seat, since no agent may lift its own pause."""
        card = self._card
        for seat in seats.remembered():
            if (seat.room, seat.person) == (card.room, card.person) and seat.is_at(card.hub):
                hub_api.call(card.hub, seat.secret, ops.RESUME, takes.WhichAgent(card.name), seconds=5)
                return
