"""The socket that keeps a page live. A room's page follows one seat on it, and the office many."""

from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack

from agentroom_hub.api.request_context import check_origin, hub_of
from agentroom_hub.api.socket_lifecycle import Socket, accept, refuse_handshake, run_until_closed
from agentroom_hub.live.channels import EncodedFrame
from agentroom_hub.live.closing import close_reason_for
from agentroom_hub.live.send_queue import SendQueue
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.events import Event
from agentroom_hub.room.core.act import Act
from agentroom_web import browsers
from agentroom_web.broadcasts import broadcasts_of


async def serve(socket: Socket, admit: Callable[[SendQueue, AsyncExitStack], Awaitable[None]]) -> None:
    try:
        check_origin(socket)
    except Refusal as refusal:
        await refuse_handshake(socket, refusal)
        return
    # A page cannot read why a handshake failed, so other refusals come as the reason for closing.
    if not await accept(socket):
        return
    queue = SendQueue(socket.send_text, hub_of(socket).senders)
    async with AsyncExitStack() as stack:
        try:
            await admit(queue, stack)
        except Refusal as refusal:
            lost = refusal.code == Code.UNAUTHORIZED
            await socket.close(*((1008, "You no longer have a seat here.") if lost else (1013, "")))
            return
        queue.open()
        await run_until_closed(socket, queue, _until_closed(socket))


async def follow(
    socket: Socket, seat: Act, queue: SendQueue, stack: AsyncExitStack, *, in_office: bool
) -> None:
    hub, room, caller = hub_of(socket), seat.room.id, seat.caller

    def guard(encoded: EncodedFrame) -> None:
        # The channel may lag, and an earlier sign-out does not concern this browser.
        news = not isinstance(encoded.frame, Event) or encoded.frame.seq > seat.head
        if news and (reason := close_reason_for(encoded.frame, caller)):
            queue.end(reason)

    stack.enter_context(hub.channels.listen(room, seat.head, guard))
    head = await stack.enter_async_context(hub.connections.track(browsers.bearer_in(socket, room), caller))
    stack.enter_context(broadcasts_of(socket).watch(room, head, queue, caller.person, in_office=in_office))


async def _until_closed(socket: Socket) -> None:
    while (await socket.receive())["type"] == "websocket.receive":
        pass
