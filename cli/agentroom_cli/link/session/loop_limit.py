"""The one counter that stops agents from keeping each other going for ever."""

from collections.abc import Callable

from agentroom_cli.link.hub.outbox import Outbox
from agentroom_cli.link.hub.replica import Replica
from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import events, limits
from agentroom_hub.protocol import operations as ops


class LoopLimit:
    """Wakes, continued turns and answered waits, counted since a person spoke or anything changed."""

    def __init__(self, outbox: Outbox, count: int, stall_changed: Callable[[], None]) -> None:
        self.count = count
        self._outbox = outbox
        self._stall_changed = stall_changed

    @property
    def stalled(self) -> bool:
        return self.count > limits.IDLE_ROUNDS

    def spend(self) -> bool:
        """Whether there may be one more. The first refusal tells the room."""
        if not self.stalled:
            self.count += 1
            if self.stalled:
                self._outbox.post(ops.REPORT_STALL, takes.Nothing())
                self._stall_changed()
        return not self.stalled

    def reset(self) -> None:
        was_stalled, self.count = self.stalled, 0
        if was_stalled:
            self._stall_changed()

    def applied(self, event: events.Event) -> None:
        changes = events.TaskEvent | events.ContractChanged | events.HandedOver
        edit = isinstance(event, events.LeasesTaken) and any(lease.literal for lease in event.leases)
        if edit or isinstance(event, changes) or event.by_kind == "person":
            self.reset()

    def reloaded(self, replica: Replica) -> None:
        """A person may have spoken while no link was listening."""
        if any(each.message.by_kind == "person" and not each.seen for each in replica.inbox.values()):
            self.reset()
