"""Tells an agent that has stopped from one that is about to go on, so that only the first is nudged."""

from dataclasses import dataclass

from agentroom_hub.protocol.hiring import Hire
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.hiring import hires


@dataclass(frozen=True)
class Resting:
    """The hires that a runner says have nothing to do, and the latest message that it knew of by then."""

    runner: str
    keys: set[str]
    last_message: int

    async def includes(self, act: Act, hire: Hire) -> bool:
        """Not one that a person has stopped, or for which an order or a wake is on its way."""
        is_named = hire.runner == self.runner and hire.key in self.keys
        if not is_named or hire.stopped_by or act.roster.agents[hire.name].paused:
            return False
        return not await hires.has_orders(act, hire) and not await act.fetch(
            """SELECT FROM messages m JOIN receipts r ON (r.room, r.message) = (m.room, m.id)
               WHERE m.room = %(room)s AND m.id > %(after)s AND m.wakes AND r.agent = %(agent)s LIMIT 1""",
            agent=hire.name,
            after=self.last_message,
        )
