"""Follows the agent's MCP servers. Each lives as long as its host, and restarts this link if it dies."""

import asyncio
from collections.abc import Callable

from agentroom_cli import clock
from agentroom_cli.link.hub.connection import Connection
from agentroom_cli.link.ipc.calls import AgentCall, CheckIn, RoomUse
from agentroom_cli.link.part import Answer, Part

# A server checks in every 2 s.
_MISSED_SECONDS = 7


class McpServers(Part):
    def __init__(self, connection: Connection, changed: Callable[[bool], None]) -> None:
        self.any_running = False
        self._connection = connection
        self._changed = changed
        self._heard_at = 0.0

    async def answer_call(self, call: AgentCall) -> Answer | None:
        if not isinstance(call, CheckIn):
            return None
        self._heard_at = clock.now()
        self._set(any_running=True)
        replica = self._connection.replica
        return Answer(RoomUse.of(replica.me, replica.agents.values(), replica.bases.values()))

    async def run(self) -> None:
        while True:
            await asyncio.sleep(1)
            if clock.now() - self._heard_at > _MISSED_SECONDS:
                self._set(any_running=False)

    def _set(self, *, any_running: bool) -> None:
        if any_running != self.any_running:
            self.any_running = any_running
            self._changed(any_running)
