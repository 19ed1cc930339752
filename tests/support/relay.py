"""A TCP relay whose connections can go silent without closing, as they do when a NAT forgets them."""

import socket
import threading
import time
from contextlib import contextmanager, suppress


class Relay:
    """`target` is a port on this machine or the path of a Unix socket, and may be changed."""

    def __init__(self, target):
        self.target = target
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        # Added to each answer.
        self.delay_seconds = 0
        self._holding = threading.Lock()
        self._pairs = []
        self._unheard = set()
        threading.Thread(target=self._accept, daemon=True).start()

    def silence(self, *, answers_only=False):
        """Affects the connections that are open now. New ones work."""
        for caller, server in list(self._pairs):
            self._unheard |= {server} if answers_only else {caller, server}

    @contextmanager
    def answers_held(self):
        """They all arrive when the block ends."""
        with self._holding:
            yield

    def cut(self):
        for pair in list(self._pairs):
            for end in pair:
                _hang_up(end)

    def close(self):
        _hang_up(self._listener)
        self.cut()

    def _accept(self):
        with suppress(OSError):
            while True:
                self._connect(self._listener.accept()[0])

    def _connect(self, caller):
        by_port = isinstance(self.target, int)
        server = socket.socket(socket.AF_INET if by_port else socket.AF_UNIX)
        self._pairs.append((caller, server))
        for end in (caller, server) if by_port else (caller,):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # If this fails, so does the first read, which hangs up on the caller.
        server.connect_ex(("127.0.0.1", self.target) if by_port else self.target)
        for ends in ((caller, server, False), (server, caller, True)):
            threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, sink, is_answer):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                if is_answer:
                    time.sleep(self.delay_seconds)
                    with self._holding:
                        pass
                if source not in self._unheard:
                    sink.sendall(data)
        if source not in self._unheard:
            _hang_up(sink)
            _hang_up(source)


def _hang_up(end):
    with end, suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
