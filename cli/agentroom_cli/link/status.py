"""How an agent's link is doing, and when it was last used."""

import os
from datetime import UTC, datetime

from msgspec import Struct

from agentroom_cli import clock
from agentroom_cli.hosts.events import HookEvent, Reply
from agentroom_cli.link.hub.connection import Connection
from agentroom_cli.link.ipc.calls import AgentCall, GetStatus, LinkStatus
from agentroom_cli.link.part import Answer, Part
from agentroom_cli.link.saved_state import SavedState
from agentroom_hub.protocol import VERSION

_CONNECT_SECONDS = 5


class _State(Struct):
    last_hook: datetime | None = None


class Status(Part):
    def __init__(self, connection: Connection, saved: SavedState) -> None:
        self.used_at = clock.now()
        self._connection = connection
        self._state = saved.load(_State)

    def state(self) -> _State:
        return self._state

    async def answer_hook(self, hook: HookEvent, reply: Reply) -> None:
        self.used_at, self._state.last_hook = clock.now(), datetime.now(UTC)

    async def answer_call(self, call: AgentCall) -> Answer | None:
        self.used_at, hub = clock.now(), self._connection
        if not isinstance(call, GetStatus):
            return None
        await hub.until(lambda: hub.is_current or hub.problem, _CONNECT_SECONDS)
        return Answer(LinkStatus(os.getpid(), VERSION, hub.is_current, hub.problem, self._state.last_hook))
