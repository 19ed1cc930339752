"""The agents that a link is serving. Each is started when it is first needed, and has its own websocket."""

import asyncio
from collections.abc import Iterator
from typing import NamedTuple

from agentroom_cli.identity.membership import Membership
from agentroom_cli.link.agent_link import AgentLink
from agentroom_cli.link.hub.outbox import OutboxState
from agentroom_cli.link.saved_state import SavedState
from agentroom_cli.link.session.sessions import SessionsState


class _Running(NamedTuple):
    link: AgentLink
    stopping: asyncio.Event
    task: asyncio.Task[None]


class RunningAgents:
    def __init__(self, group: asyncio.TaskGroup) -> None:
        self._group = group
        self._by_key: dict[str, _Running] = {}

    def __iter__(self) -> Iterator[AgentLink]:
        return iter([each.link for each in self._by_key.values()])

    def find(self, key: str) -> AgentLink | None:
        return self._by_key[key].link if key in self._by_key else None

    def start(self, membership: Membership) -> AgentLink:
        """Gives the one that is running, if there is one."""
        key = membership.config.key
        if key not in self._by_key:
            link, stopping = AgentLink(membership), asyncio.Event()
            task = self._group.create_task(link.run(stopping))
            task.add_done_callback(lambda _: self._by_key.pop(key))
            self._by_key[key] = _Running(link, stopping, task)
        return self._by_key[key].link

    def resume(self, membership: Membership) -> None:
        """Starts an agent that the last link left with open sessions or with calls to send."""
        saved = SavedState(membership)
        if saved.load(SessionsState).sessions or saved.load(OutboxState).pending:
            self.start(membership)

    async def stop(self, key: str) -> None:
        """Returns once its state is saved."""
        if running := self._by_key.get(key):
            running.stopping.set()
            await asyncio.wait([running.task])

    async def stop_all(self) -> None:
        # A hook that is still being answered may start another meanwhile.
        while self._by_key:
            await asyncio.gather(*map(self.stop, self._by_key))
