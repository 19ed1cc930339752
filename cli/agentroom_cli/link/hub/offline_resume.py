"""Lets a person lift a pause while the hub is away, and tells the hub once it is back."""

import asyncio
import logging
from collections.abc import Callable

from msgspec import Struct

from agentroom_cli import hub_api
from agentroom_cli.errors import CommandError
from agentroom_cli.identity import seats
from agentroom_cli.identity.membership import AgentConfig
from agentroom_cli.link.hub.connection import Connection
from agentroom_cli.link.ipc.calls import AgentCall, Resume, Resumed
from agentroom_cli.link.part import Answer, Part
from agentroom_cli.link.saved_state import SavedState
from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.errors import Refusal
from agentroom_hub.protocol.records import Snapshot

log = logging.getLogger(__name__)


class _State(Struct):
    # The agent was resumed here, and the hub has yet to hear of it.
    resumed: bool = False


class OfflineResume(Part):
    def __init__(
        self, connection: Connection, config: AgentConfig, saved: SavedState, changed: Callable[[], None]
    ) -> None:
        self._connection = connection
        self._config = config
        self._changed = changed
        self._unsent = asyncio.Event()
        if saved.load(_State).resumed:
            self._unsent.set()

    def state(self) -> _State:
        return _State(self._unsent.is_set())

    async def answer_call(self, call: AgentCall) -> Answer | None:
        if not isinstance(call, Resume):
            return None
        if was_paused := self._connection.replica.paused:
            self._unsent.set()
            self._unpause()
            self._changed()
        return Answer(Resumed(was_paused))

    def on_snapshot(self, before: Snapshot) -> None:
        if self._unsent.is_set():
            self._unpause()

    def _unpause(self) -> None:
        replica = self._connection.replica
        if replica.paused:
            replica.agents[replica.me].paused = False

    async def run(self) -> None:
        while await self._unsent.wait():
            await self._connection.until(lambda: self._connection.is_current, None)
            try:
                await asyncio.to_thread(self._notify_hub)
            except hub_api.HubAway:
                await asyncio.sleep(1)
                continue
            except (Refusal, CommandError) as error:
                log.warning("The hub did not take the resume: %s", error)
            self._unsent.clear()

    def _notify_hub(self) -> None:
        """With the person's seat, since no agent may lift its own pause."""
        config = self._config
        for seat in seats.remembered():
            if (seat.room, seat.person) == (config.room, config.person) and seat.is_at(config.hub):
                hub_api.call(config.hub, seat.secret, ops.RESUME, takes.WhichAgent(config.name), seconds=5)
                return
