"""Ports that stay a test's own, even while its server is down."""

import socket
from contextlib import contextmanager

# Below the range from which the kernel picks ports for outgoing connections.
PORTS = range(21000, 22000)


@contextmanager
def reserved_port():
    """The UDP port of the same number is the lock, so no file or variable decides who shares it."""
    for port in PORTS:
        with socket.socket(type=socket.SOCK_DGRAM) as lock:
            try:
                lock.bind(("127.0.0.1", port))
                socket.create_server(("127.0.0.1", port)).close()
            except OSError:
                continue
            yield port
            return
    raise RuntimeError(f"No port is free in {PORTS}")
