"""What every part of an agent's link can react to. `agent_link.py` lists the parts."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from msgspec import Struct

from agentroom_cli.hosts.events import HookEvent, Reply
from agentroom_cli.link.ipc.calls import AgentCall
from agentroom_hub.protocol.events import Frame
from agentroom_hub.protocol.records import Snapshot


class Answer(NamedTuple):
    value: Struct
    # Called once the caller has passed the value on.
    on_delivery: Callable[[], None] = lambda: None


class Part:
    """A part overrides what concerns it."""

    async def run(self) -> None:
        """Its work in the background, which is started again if it raises."""

    async def finish(self) -> None:
        """Tells the hub what is left to tell, in the second before the link stops."""

    def state(self) -> Struct | None:
        """What must outlast the link. `SavedState.load` gives it back."""
        return None

    async def answer_hook(self, hook: HookEvent, reply: Reply) -> None:
        """Adds to the reply, which holds what the parts before this one have said."""

    def after_hook(self, hook: HookEvent, reply: Reply) -> None:
        """The reply is final."""

    async def answer_call(self, call: AgentCall) -> Answer | None:
        """None for a call that another part answers."""
        return None

    def on_connect(self) -> None:
        """The replica is current again."""

    def on_snapshot(self, before: Snapshot) -> None:
        """The replica, which had reached `before`, was replaced."""

    def on_frame(self, frame: Frame) -> None:
        """The hub sent this. If it is an event, the replica already shows it."""

    def on_turn_change(self) -> None:
        """Something other than a hook has changed whether the agent is at work."""


P = TypeVar("P", bound=Part)


class Parts(Part):
    """Passes everything on to its parts, in the order in which they were added."""

    def __init__(self) -> None:
        self.all: list[Part] = []

    def add(self, part: P) -> P:
        self.all.append(part)
        return part

    async def answer_hook(self, hook: HookEvent, reply: Reply) -> None:
        for part in self.all:
            await part.answer_hook(hook, reply)

    def after_hook(self, hook: HookEvent, reply: Reply) -> None:
        for part in self.all:
            part.after_hook(hook, reply)

    async def answer_call(self, call: AgentCall) -> Answer:
        for part in self.all:
            if answer := await part.answer_call(call):
                return answer
        raise LookupError(f"No part answers {type(call).__name__}.")

    def on_connect(self) -> None:
        for part in self.all:
            part.on_connect()

    def on_snapshot(self, before: Snapshot) -> None:
        for part in self.all:
            part.on_snapshot(before)

    def on_frame(self, frame: Frame) -> None:
        for part in self.all:
            part.on_frame(frame)

    def on_turn_change(self) -> None:
        for part in self.all:
            part.on_turn_change()
