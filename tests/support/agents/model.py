"""A model's HTTP endpoint that holds each request until the test answers it."""

import json
import threading
import time
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import urlsplit


class Raw(NamedTuple):
    """A response that is given as it is."""

    status: int
    body: str
    headers: dict = {}

    def send(self, handler):
        handler.send_response(self.status)
        for name, value in {"Content-Type": "application/json", **self.headers}.items():
            handler.send_header(name, value)
        handler.end_headers()
        handler.wfile.write(self.body.encode())


def server_sent(*events):
    return Raw(200, "".join(f"data: {each}\n\n" for each in events), {"Content-Type": "text/event-stream"})


@dataclass
class Request:
    body: dict
    headers: dict
    events: Future = field(default_factory=Future)
    at: float = field(default_factory=time.perf_counter)


class Model(ThreadingHTTPServer):
    def __init__(self, path, receive):
        """`receive` is given each Request posted to `path`, whose `events` are streamed back once set."""
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.path = path
        self.receive = receive
        self.requests = []
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self.shutdown()
        for request in self.requests:
            request.events.cancel()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if urlsplit(self.path).path != self.server.path:
            self.send_error(404)
            return
        request = Request(json.loads(body), dict(self.headers))
        self.server.requests.append(request)
        self.server.receive(request)
        with suppress(CancelledError, ConnectionError):  # The test, or the agent, has ended.
            events = request.events.result()
            if isinstance(events, Raw):
                events.send(self)
                return
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for event in events:
                self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass


def plain_text(value):
    """The text in messages of any API, without their structure."""
    if isinstance(value, list):
        return "\n".join(filter(None, map(plain_text, value)))
    if isinstance(value, dict):
        return plain_text(
            [
                value.get(key)
                for key in ("text", "content", "output", "parts", "functionResponse", "response", "error")
            ]
        )
    return value or ""
