"""Lets urllib connect through a SOCKS proxy, which it cannot do by itself."""

import socket
from http.client import HTTPConnection, HTTPResponse, HTTPSConnection
from typing import Any
from urllib.request import HTTPHandler, HTTPSHandler, Request

from python_socks import ProxyError
from python_socks.sync import Proxy

from agentroom_cli.network import tls_context


class SocksHandler(HTTPHandler, HTTPSHandler):
    def __init__(self, proxy: str) -> None:
        super().__init__()
        scheme, _, place = proxy.partition("://")
        # With a final h or a, the proxy looks the hub's name up.
        self._proxy = Proxy.from_url(f"{scheme.rstrip('ha')}://{place}", rdns=scheme.endswith(("h", "a")))

    def http_open(self, req: Request) -> HTTPResponse:
        return self._open(HTTPConnection, req)

    def https_open(self, req: Request) -> HTTPResponse:
        return self._open(HTTPSConnection, req, context=tls_context())

    def _open(self, kind: type[HTTPConnection], request: Request, **options: Any) -> HTTPResponse:
        def connection(*arguments: Any, **more: Any) -> HTTPConnection:
            made = kind(*arguments, **more)
            made._create_connection = self._connect  # type: ignore[attr-defined]
            return made

        return self.do_open(connection, request, **options)

    def _connect(self, address: tuple[str, int], timeout: float, *_: object) -> socket.socket:
        try:
            return self._proxy.connect(*address, timeout)
        except ProxyError as error:
            raise ConnectionError(f"the SOCKS proxy says: {error}") from None
