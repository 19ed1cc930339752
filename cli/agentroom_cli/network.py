"""How this machine reaches a hub: through which proxy, and trusting which certificates."""

import ipaddress
import os
import re
import ssl
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import msgspec

from agentroom_cli.files import write_atomically

# Set for the children of an MCP server whose host has kept the user's environment from it.
STRIPPED = "AGENTROOM_STRIPPED_ENVIRONMENT"
_VARIABLE = re.compile(r"(?i:(https?|wss?|socks|all|no)_proxy)|SSL_CERT_(FILE|DIR)")
_REMEMBERED = "network.json"
# For each scheme, the proxy settings that count, best first.
_PROXY_KINDS = {
    "http": ("http", "socks", "all"),
    "https": ("https", "socks", "all"),
    "ws": ("ws", "https", "http", "socks", "all"),
    "wss": ("wss", "https", "socks", "all"),
}
_recalled: set[str] = set()


def is_loopback(address: str) -> bool:
    host = urlsplit(address).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def proxy_for(url: str) -> str | None:
    parts = urlsplit(url)
    if is_loopback(url) or proxy_bypass(parts.netloc):
        return None
    proxies = getproxies()
    if (kind := next((kind for kind in _PROXY_KINDS[parts.scheme] if kind in proxies), None)) is None:
        return None
    scheme, _, place = proxies[kind].rpartition("://")
    # Python reports macOS's SOCKS proxy as http://, and GNOME writes socks://.
    if scheme == "socks" or (kind == "socks" and not scheme.startswith("socks")):
        scheme = "socks5h"
    return f"{scheme or 'http'}://{place}"


@cache
def tls_context() -> ssl.SSLContext:
    """The system's trust holds a company's CA, and python.org's Python for macOS has none of its own."""
    if os.environ.keys() & {"SSL_CERT_FILE", "SSL_CERT_DIR"}:
        return ssl.create_default_context()
    import truststore

    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def socket_options(url: str, failures: int = 0) -> dict[str, Any]:
    """For either of websockets' `connect` functions."""
    # A remembered proxy may belong to a network that this machine has left.
    direct = failures % 3 == 2 and any(name.lower().endswith("_proxy") for name in _recalled)
    return {
        "proxy": None if direct else proxy_for(url),
        "ssl": tls_context() if url.startswith("wss:") else None,
    }


def remember(link_folder: Path) -> None:
    """Keeps the user's proxy and certificate variables for a link or a panel that starts without them."""
    if STRIPPED not in os.environ:
        variables = {name: value for name, value in os.environ.items() if _VARIABLE.fullmatch(name)}
        # A full disk must not keep the link from starting. A proxy's address may hold a password.
        with suppress(OSError):
            write_atomically(link_folder / _REMEMBERED, msgspec.json.encode(variables), mode=0o600)


def recall(link_folder: Path) -> None:
    if STRIPPED in os.environ:
        with suppress(FileNotFoundError, msgspec.DecodeError):
            variables = msgspec.json.decode((link_folder / _REMEMBERED).read_bytes(), type=dict[str, str])
            _recalled.update(variables.keys() - os.environ.keys())
            os.environ.update({name: variables[name] for name in _recalled})
