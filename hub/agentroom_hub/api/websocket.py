"""The websocket door: every event after a sequence number, and calls over the same connection."""

import asyncio
from contextlib import AsyncExitStack

import msgspec
from litestar import websocket

from agentroom_hub.api.hub import Hub
from agentroom_hub.api.request_context import hub_of, visitor_of
from agentroom_hub.api.socket_lifecycle import Socket, accept, converse, turn_away
from agentroom_hub.live.channels import Channel, Parcel
from agentroom_hub.live.send_queue import Line, ending_for
from agentroom_hub.protocol import PROTOCOL, VERSION
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.events import Event, Frame
from agentroom_hub.protocol.fields import read_arguments
from agentroom_hub.protocol.frames import Answered, Call, Finding, Hello, Inquiry, Refused, Reset
from agentroom_hub.protocol.operations import operation_named
from agentroom_hub.room.core.act import Caller
from agentroom_hub.room.dispatch import Visitor
from agentroom_hub.room.views import snapshot

_CALLS_AT_ONCE = 32


@websocket("/ws")
async def follow(socket: Socket) -> None:
    hub, visitor = hub_of(socket), visitor_of(socket)
    async with AsyncExitStack() as stack:
        try:
            after = _position(socket)
            async with hub.rooms.visit(visitor) as act:
                hello = Hello(PROTOCOL, VERSION, await snapshot.epoch(act.sql), act.head)
            follower = _Follower(
                socket, hub, visitor, act.caller, hello, hello.head if after is None else after
            )
            channel = stack.enter_context(hub.channels.listen(act.room.id, act.head, follower.hear))
            until = channel.head
            channel.expect(await stack.enter_async_context(hub.attendance.attend(visitor, act.caller)))
        except Refusal as refusal:
            await turn_away(socket, refusal)
            return
        # A socket may stay for days, and need not keep the roster alive.
        del act
        if await accept(socket):
            await converse(socket, follower.line, follower.talk(channel, until))


def _position(socket: Socket) -> int | None:
    after = socket.query_params.get("after")
    if after is not None and not (after.isascii() and after.isdecimal() and len(after) < 19):
        raise Refusal(Code.INVALID, "`after` must be a sequence number: 0 or more.")
    return None if after is None else int(after)


class _Follower:
    def __init__(
        self, socket: Socket, hub: Hub, visitor: Visitor, caller: Caller, hello: Hello, after: int
    ) -> None:
        self.line = Line(socket.send_text, hub.couriers)
        self._socket = socket
        self._hub = hub
        self._visitor = visitor
        self._caller = caller
        self._hello = hello
        self._after = after

    def hear(self, parcel: Parcel) -> None:
        # The channel may lag behind what this client has seen, and behind what it was admitted on.
        seq = parcel.frame.seq if isinstance(parcel.frame, Event) else None
        if (seq is None or seq > self._hello.head) and (ending := ending_for(parcel.frame, self._caller)):
            self.line.end(ending)
        elif self._may_hear(parcel.frame) if seq is None else seq > self._after:
            self.line.push(parcel.text)

    def _may_hear(self, frame: Frame) -> bool:
        if isinstance(frame, Inquiry):
            return frame.keeper == self._caller.agent
        # A kind that a newer hub has published may be private too.
        return type(frame) not in (Finding, Frame)

    async def talk(self, channel: Channel, until: int) -> None:
        await self._say(self._hello)
        if self._socket.query_params.get("epoch", self._hello.epoch) != self._hello.epoch:
            await self._say(Reset("The database was restored."))
            return
        if self._after > self._hello.head:
            await self._say(Reset("You are ahead of this room."))
            return
        async for frame in channel.replay(self._after, until):
            await self._socket.send_text(frame)
        self.line.open()

        slots = asyncio.Semaphore(_CALLS_AT_ONCE)
        async with asyncio.TaskGroup() as calls:
            while (message := await self._socket.receive())["type"] == "websocket.receive":
                await slots.acquire()
                call = calls.create_task(self._answer(message.get("text") or message.get("bytes") or b""))
                call.add_done_callback(lambda _: slots.release())
            # Nobody is left to answer, and a wait that went on would mark messages as seen.
            raise ConnectionResetError

    async def _answer(self, data: str | bytes) -> None:
        ref = None
        try:
            call = _read_call(data)
            ref = call.ref
            operation = operation_named(call.operation)
            given = read_arguments(bytes(call.arguments), operation.arguments)
            result = await self._hub.call(self._visitor, operation, given, call.idempotency_key)
            await self._say(Answered(ref, msgspec.Raw(msgspec.json.encode(result))))
        except Refusal as refusal:
            await self._say(Refused(ref, refusal.error))

    async def _say(self, frame: Frame) -> None:
        await self._socket.send_text(msgspec.json.encode(frame))


def _read_call(data: str | bytes) -> Call:
    try:
        return msgspec.json.decode(data, type=Call)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        shape = '{"kind": "call", "ref": 1, "operation": "...", "arguments": {}}'
        raise Refusal(Code.INVALID, f"Bad frame: {str(error)[:200]}. Send {shape}.") from None
