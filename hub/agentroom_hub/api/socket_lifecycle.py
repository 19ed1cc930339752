"""Refusing, running and closing a websocket, for the API and the page alike."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

import msgspec
from litestar import WebSocket
from litestar.exceptions import WebSocketDisconnect

from agentroom_hub.live.closing import GONE, CloseReason
from agentroom_hub.live.send_queue import SendQueue
from agentroom_hub.protocol.errors import Code, ErrorBody, Refusal

Socket = WebSocket[Any, Any, Any]


async def refuse_handshake(socket: Socket, refusal: Refusal) -> None:
    """Answers the handshake as HTTP would, so that a client can tell our refusal from a proxy's."""
    start: Any = {
        "type": "websocket.http.response.start",
        "status": Code(refusal.code).status,
        "headers": [(b"content-type", b"application/json")],
    }
    body: Any = {
        "type": "websocket.http.response.body",
        "body": msgspec.json.encode(ErrorBody(refusal.error)),
    }
    with suppress(OSError):
        await socket.send(start)
        await socket.send(body)


async def accept(socket: Socket) -> bool:
    """Whether the client is still there. While a hub is slow, many give up and try another."""
    try:
        await socket.accept()
    except OSError:
        return False
    return True


async def run_until_closed(socket: Socket, queue: SendQueue, work: Coroutine[Any, Any, None]) -> None:
    """Runs the work on an accepted socket until the other side leaves or the hub ends the queue."""
    running = asyncio.create_task(_run(queue, work))
    either: list[asyncio.Future[Any]] = [running, queue.ended]
    try:
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if running.done():
            running.result()
    finally:
        running.cancel()
        queue.end(GONE)
    # A reader that has stopped reading would never take the closing frame.
    with suppress(TimeoutError, WebSocketDisconnect, OSError, RuntimeError):
        async with asyncio.timeout(1):
            await socket.close(*queue.ended.result())


async def _run(queue: SendQueue, work: Coroutine[Any, Any, None]) -> None:
    """Catches errors here, since the client may leave after nobody is awaiting this task any more."""
    try:
        await work
    except* Refusal:
        queue.end(CloseReason(1013, "The hub cannot reach its database."))
    except* (WebSocketDisconnect, OSError):
        pass
