"""Stops agents from keeping each other going for ever."""

from collections.abc import Callable

from msgspec import Struct

from agentroom_cli.hosts.events import HookEvent, Reply
from agentroom_cli.link.hub.connection import Connection
from agentroom_cli.link.hub.outbox import Outbox
from agentroom_cli.link.part import Part
from agentroom_cli.link.saved_state import SavedState
from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import events, limits
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.events import Event, Frame
from agentroom_hub.protocol.records import Snapshot


class _State(Struct):
    rounds: int = 0


class LoopLimit(Part):
    """Counts wakes, continued turns and answered waits since a person spoke or anything changed."""

    def __init__(
        self, connection: Connection, outbox: Outbox, saved: SavedState, stall_changed: Callable[[], None]
    ) -> None:
        self.count = saved.load(_State).rounds
        self._connection = connection
        self._outbox = outbox
        self._stall_changed = stall_changed

    def state(self) -> _State:
        return _State(self.count)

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

    def after_hook(self, hook: HookEvent, reply: Reply) -> None:
        if hook.kind == "after_tool" and hook.edits:
            self.reset()

    def on_frame(self, frame: Frame) -> None:
        changes = events.TaskEvent | events.ContractChanged | events.HandedOver
        edit = isinstance(frame, events.LeasesTaken) and any(lease.literal for lease in frame.leases)
        if edit or isinstance(frame, changes) or (isinstance(frame, Event) and frame.by_kind == "person"):
            self.reset()

    def on_snapshot(self, before: Snapshot) -> None:
        """A person may have spoken while no link was listening."""
        if any(message.by_kind == "person" for message in self._connection.replica.unseen().values()):
            self.reset()
