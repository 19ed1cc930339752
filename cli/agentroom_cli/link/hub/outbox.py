"""What the hub must be told but nobody waits for. It is sent in order, and outlasts the hub and the link."""

import asyncio
import logging
from collections.abc import Callable
from secrets import token_hex
from typing import Any

import msgspec
from msgspec import Struct, field

from agentroom_cli.link.hub.connection import Connection, Disconnected
from agentroom_cli.link.part import Part
from agentroom_cli.link.saved_state import SavedState
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.fields import A
from agentroom_hub.protocol.operations import OPERATIONS, Operation

log = logging.getLogger(__name__)


class PendingCall(Struct):
    operation: str
    arguments: dict[str, Any]
    key: str = field(default_factory=token_hex)

    def decoded(self) -> tuple[Operation[Any, Any], Any]:
        operation = OPERATIONS[self.operation]
        return operation, msgspec.convert(self.arguments, operation.arguments)


def _can_be_sent(call: PendingCall) -> bool:
    """Another version may have saved it."""
    try:
        call.decoded()
    except (KeyError, msgspec.ValidationError) as error:
        log.warning("Dropped a saved %s, which this version cannot send: %r", call.operation, error)
        return False
    return True


class OutboxState(Struct):
    pending: list[PendingCall] = field(default_factory=list, name="letters")


class Outbox(Part):
    def __init__(self, connection: Connection, saved: SavedState, changed: Callable[[], None]) -> None:
        self.pending = list(filter(_can_be_sent, saved.load(OutboxState).pending))
        self._connection = connection
        self._changed = changed
        self._posted = asyncio.Event()
        self._empty = asyncio.Event()

    def state(self) -> OutboxState:
        return OutboxState(self.pending)

    async def finish(self) -> None:
        await self.sent()

    def post(self, operation: Operation[A, Any], given: A) -> None:
        call = PendingCall(operation.name, msgspec.to_builtins(given))
        # While the hub is away, one file may be edited a hundred times.
        if not any(
            (each.operation, each.arguments) == (call.operation, call.arguments) for each in self.pending[1:]
        ):
            self.pending.append(call)
            self._empty.clear()
            self._posted.set()
            self._changed()

    async def sent(self) -> None:
        await self._empty.wait()

    async def run(self) -> None:
        while True:
            while self.pending:
                await self._connection.until(lambda: self._connection.is_current, None)
                if await self._send(self.pending[0]):
                    del self.pending[0]
                    self._changed()
                else:
                    await asyncio.sleep(1)
            self._empty.set()
            self._posted.clear()
            await self._posted.wait()

    async def _send(self, call: PendingCall) -> bool:
        """False if the call must be sent again."""
        try:
            await self._connection.call(*call.decoded(), 15, call.key)
        except Disconnected:
            return False
        except Refusal as refusal:
            log.info("The hub refused %s: %s", call.operation, refusal.message)
            return refusal.code != Code.RATE_LIMITED
        return True
