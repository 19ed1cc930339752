"""Clients that do next to nothing, since they share their cores with what they measure."""

import asyncio
import json
import re
import socket
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import partial

import uvloop

from agentroom_cli.waiting import within

TEXT = "Prices are in cents from now on. " * 6


class Caller:
    """One kept-alive HTTP connection."""

    @classmethod
    async def open(cls, hub):
        caller = cls()
        caller._reader, caller._writer = await asyncio.open_connection("127.0.0.1", hub.port)
        return caller

    async def post(self, path, secret="", key="", **arguments):
        body = json.dumps(arguments)
        head = f"Host: hub\r\nAuthorization: Bearer {secret}\r\nContent-Length: {len(body)}"
        if key:
            head += f"\r\nIdempotency-Key: {key}"
        self._writer.write(f"POST {path} HTTP/1.1\r\n{head}\r\n\r\n{body}".encode())
        answer = await self._reader.readuntil(b"\r\n\r\n")
        result = await self._reader.readexactly(int(re.search(rb"content-length: (\d+)", answer)[1]))
        assert answer.startswith(b"HTTP/1.1 200"), result
        return json.loads(result)

    def close(self):
        self._writer.close()


class Listener(asyncio.Protocol):
    """A websocket that answers pings, and notes when a text first arrives."""

    def __init__(self, request):
        self._request = request
        self._unread = b""
        self._awaited = None
        self.greeted = asyncio.get_running_loop().create_future()

    @classmethod
    async def open(cls, hub, path, header="Accept: */*"):
        upgrade = "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13"
        key = f"Sec-WebSocket-Key: {'A' * 22}=="
        request = f"GET {path} HTTP/1.1\r\nHost: hub\r\n{upgrade}\r\n{key}\r\n{header}\r\n\r\n".encode()
        loop = asyncio.get_running_loop()
        _, listener = await loop.create_connection(partial(cls, request), "127.0.0.1", hub.port)
        await within(listener.greeted, 60)
        return listener

    def hears(self, text):
        self._awaited = text.encode(), asyncio.get_running_loop().create_future()
        return self._awaited[1]

    def send(self, payload, opcode=1):
        """For short payloads. A mask of zeros leaves them as they are."""
        self.transport.write(bytes([0x80 | opcode, 0x80 | len(payload), 0, 0, 0, 0]) + payload)

    def connection_made(self, transport):
        self.transport = transport
        transport.write(self._request)

    def data_received(self, data):
        self._unread += data
        if self._request:
            if b"\r\n\r\n" not in self._unread:
                return
            answer, _, self._unread = self._unread.partition(b"\r\n\r\n")
            assert answer.startswith(b"HTTP/1.1 101"), answer
            self._request = None
        while len(frame := self._unread) >= 2:
            start = {126: 4, 127: 10}.get(frame[1], 2)
            end = start + (int.from_bytes(frame[2:start]) if start > 2 else frame[1])
            if len(frame) < end:
                return
            self._unread = frame[end:]
            self._hear(frame[0] & 15, frame[start:end])

    def _hear(self, opcode, payload):
        if opcode == 9:
            self.send(payload, 10)
        elif not self.greeted.done():
            self.greeted.set_result(None)
        elif self._awaited and self._awaited[0] in payload:
            self._awaited[1].set_result(time.perf_counter())
            self._awaited = None

    def close(self):
        self.transport.close()


@contextmanager
def distant(hub, seconds):
    """An address through which the hub's answers take that much longer to come back."""

    async def carry(reader, writer):
        loop = asyncio.get_running_loop()
        while data := await reader.read(1 << 16):
            loop.call_later(seconds / 2, lambda data=data: writer.is_closing() or writer.write(data))
        loop.call_later(seconds / 2, writer.close)

    async def relay(reader, writer):
        hubs_reader, hubs_writer = await asyncio.open_connection("127.0.0.1", hub.port)
        with closing(writer), closing(hubs_writer), suppress(asyncio.CancelledError):
            await asyncio.gather(
                carry(reader, hubs_writer), carry(hubs_reader, writer), return_exceptions=True
            )

    async def serve():
        async with await asyncio.start_server(relay, sock=listener):
            await asyncio.wrap_future(over)

    listener, over = socket.create_server(("127.0.0.1", 0)), Future()
    with ThreadPoolExecutor() as threads:
        threads.submit(uvloop.run, serve())
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            over.set_result(None)
