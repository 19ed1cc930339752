"""The websocket endpoint: every event after a sequence number, and calls over the same connection."""

import asyncio
import logging
import time
from contextlib import AsyncExitStack

import msgspec
from litestar import websocket

from agentroom_hub.api.hub import Hub
from agentroom_hub.api.request_context import bearer_of, hub_of
from agentroom_hub.api.socket_lifecycle import Socket, accept, refuse_handshake, run_until_closed
from agentroom_hub.live.channels import Channel, EncodedFrame
from agentroom_hub.live.closing import close_reason_for
from agentroom_hub.live.send_queue import SendQueue
from agentroom_hub.protocol import PROTOCOL, VERSION
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.events import Event, Frame
from agentroom_hub.protocol.frames import Answered, Call, Hello, MachineQuery, MachineReply, Refused, Reset
from agentroom_hub.protocol.operations import operation_named
from agentroom_hub.room.core import event_log, presence
from agentroom_hub.room.core.act import Caller
from agentroom_hub.room.dispatch import Bearer

log = logging.getLogger(__name__)

_CALLS_AT_ONCE = 32
# The code with which the server closes its sockets when it stops.
_RESTARTING = 1012


@websocket("/ws")
async def follow(socket: Socket) -> None:
    hub, bearer = hub_of(socket), bearer_of(socket)
    async with AsyncExitStack() as stack:
        try:
            after = _position(socket)
            async with hub.rooms.as_bearer(bearer) as act:
                hello = Hello(PROTOCOL, VERSION, await event_log.epoch(act.sql), act.head)
            client = _Client(socket, hub, bearer, act.caller, hello, hello.head if after is None else after)
            channel = stack.enter_context(hub.channels.listen(act.room.id, act.head, client.on_frame))
            until = channel.head
            tracking = hub.connections.track(bearer, act.caller, lambda: client.hung_up)
            channel.expect(await stack.enter_async_context(tracking))
        except Refusal as refusal:
            await refuse_handshake(socket, refusal)
            return
        # A socket may stay for days, and need not keep the roster alive.
        del act
        if await accept(socket):
            await run_until_closed(socket, client.queue, client.serve(channel, until))


def _position(socket: Socket) -> int | None:
    after = socket.query_params.get("after")
    if after is not None and not (after.isascii() and after.isdecimal() and len(after) < 19):
        raise Refusal(Code.INVALID, "`after` must be a sequence number: 0 or more.")
    return None if after is None else int(after)


class _Client:
    def __init__(
        self, socket: Socket, hub: Hub, bearer: Bearer, caller: Caller, hello: Hello, after: int
    ) -> None:
        self.queue = SendQueue(socket.send_text, hub.senders)
        # The other end closed the socket while it was working, as happens when a process ends.
        self.hung_up = False
        self._socket = socket
        self._hub = hub
        self._bearer = bearer
        self._caller = caller
        self._hello = hello
        self._after = after

    def on_frame(self, encoded: EncodedFrame) -> None:
        # The channel may deliver events that this client already has, or that came before it connected.
        seq = encoded.frame.seq if isinstance(encoded.frame, Event) else None
        if (seq is None or seq > self._hello.head) and (
            reason := close_reason_for(encoded.frame, self._caller)
        ):
            self.queue.end(reason)
        elif self._may_receive(encoded.frame) if seq is None else seq > self._after:
            self.queue.push(encoded.text)

    def _may_receive(self, frame: Frame) -> bool:
        if isinstance(frame, MachineQuery):
            return frame.machine == self._caller.machine
        # A kind that a newer hub has published may be private too.
        return type(frame) is not Frame and not isinstance(frame, MachineReply)

    async def serve(self, channel: Channel, until: int) -> None:
        await self._send(self._hello)
        if self._socket.query_params.get("epoch", self._hello.epoch) != self._hello.epoch:
            await self._send(Reset("The database was restored."))
            return
        if self._after > self._hello.head:
            await self._send(Reset("You are ahead of this room."))
            return
        async for frame in channel.replay(self._after, until):
            await self._socket.send_text(frame)
        self.queue.open()

        slots = asyncio.Semaphore(_CALLS_AT_ONCE)
        heard_at = time.monotonic()
        async with asyncio.TaskGroup() as calls:
            while (message := await self._socket.receive())["type"] == "websocket.receive":
                heard_at = time.monotonic()
                await slots.acquire()
                call = calls.create_task(self._answer(message.get("text") or message.get("bytes") or b""))
                call.add_done_callback(lambda _: slots.release())
            was_working = time.monotonic() - heard_at < presence.HEARD_SECONDS
            self.hung_up = was_working and message.get("code") != _RESTARTING
            # Nobody is left to answer, and a wait that went on would mark messages as seen.
            raise ConnectionResetError

    async def _answer(self, data: str | bytes) -> None:
        ref = None
        try:
            call = _read_call(data)
            ref = call.ref
            operation = operation_named(call.operation)
            given = await self._hub.read(self._bearer, operation, bytes(call.arguments))
            result = await self._hub.call(self._bearer, operation, given, call.idempotency_key)
            answer: Frame = Answered(ref, msgspec.Raw(msgspec.json.encode(result)))
        except Refusal as refusal:
            answer = Refused(ref, refusal.error)
        except Exception:
            # If the socket closed instead, its client would connect again and repeat the call for ever.
            log.exception("A call failed.")
            answer = Refused(
                ref, Refusal(Code.INVALID, "The hub failed on this call. Its log says why.").error
            )
        await self._send(answer)

    async def _send(self, frame: Frame) -> None:
        await self._socket.send_text(msgspec.json.encode(frame))


def _read_call(data: str | bytes) -> Call:
    try:
        return msgspec.json.decode(data, type=Call)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        shape = '{"kind": "call", "ref": 1, "operation": "...", "arguments": {}}'
        raise Refusal(Code.INVALID, f"Bad frame: {str(error)[:200]}. Send {shape}.") from None
