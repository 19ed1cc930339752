"""A server of the test's own, on loopback."""

import threading
from contextlib import contextmanager
from http.server import ThreadingHTTPServer


@contextmanager
def serving(handler, port=0):
    """Gives the server. A handler may note what it is asked in the server's `seen`."""
    with ThreadingHTTPServer(("127.0.0.1", port), handler) as server:
        server.seen, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
