"""Runs a hub: its database, its migrations and its workers."""

import json
import logging
import multiprocessing
import os
import signal
import socket
import sys
from contextlib import ExitStack
from importlib import metadata
from ipaddress import ip_address
from pathlib import Path

import uvicorn
from uvicorn.supervisors import Multiprocess

from agentroom_hub import logs, open_files
from agentroom_hub.embedded import embedded_postgres
from agentroom_hub.protocol import limits
from agentroom_hub.room.core.handlers import load_handlers
from agentroom_hub.room.core.migrations import migrate
from agentroom_hub.settings import CannotStart, Settings

log = logging.getLogger(__name__)

# More would not fit the connections of the smallest Postgres plans while two versions overlap.
MOST_WORKERS = 2


def serve(settings: Settings, host: str, port: int, data_dir: Path) -> None:
    # A worker that failed this check would only be started again.
    load_handlers()
    _check_disk(settings, data_dir)
    open_files.raise_limit()
    config = _configure(max(min(settings.workers, MOST_WORKERS), 1) if settings.redis_url else 1)
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(host, port))
        # Workers are processes of their own, and read their settings from the environment.
        if (url := settings.database_url) is None:
            url = os.environ["DATABASE_URL"] = stack.enter_context(embedded_postgres(data_dir))
            log.info("DATABASE_URL is not set, so rooms are kept in an embedded Postgres in %s.", data_dir)
        if settings.redis_url is None:
            log.info("REDIS_URL is not set, so this hub runs one worker, with an in-process bus.")
        source = os.environ["HUB_CLIENT_SOURCE"] = settings.client_source or _installed_from()
        if settings.public_url or not ip_address(listener.getsockname()[0]).is_loopback:
            _warn_of_gaps(settings, source)
        migrate(url)
        _greet(settings, host, listener.getsockname()[1])
        server = uvicorn.Server(config)
        if config.workers > 1:
            Multiprocess(config, sockets=[listener]).run()
        else:
            server.run([listener])


def _check_disk(settings: Settings, data_dir: Path) -> None:
    if settings.platform and settings.database_url is None and not settings.platform.keeps(data_dir):
        raise CannotStart(
            f"DATABASE_URL is not set, and the disk of {settings.platform.name} is disposable: "
            f"every room would be lost at the next deploy. {settings.platform.cure}"
        )


def _warn_of_gaps(settings: Settings, client_source: str) -> None:
    """For a hub that other machines can reach."""
    if settings.admin_key is None:
        log.warning(
            "THIS HUB IS OPEN TO THE NETWORK WITH NO ADMIN KEY. Anyone who reaches it can create rooms "
            "and read /metrics. Set HUB_ADMIN_KEY to a long random text."
        )
    if not client_source:
        log.warning(
            "Invitations cannot tell teammates what to install. "
            "Set HUB_CLIENT_SOURCE to git+ and the URL of the repository that this hub was built from."
        )


def _configure(workers: int) -> uvicorn.Config:
    return uvicorn.Config(
        "agentroom_web.app:create_app",
        factory=True,
        workers=workers,
        lifespan="on",
        log_config=logs.configuration(plain=sys.stderr.isatty()),
        # It would record sign-in links.
        access_log=False,
        # A forwarded address can be forged, so nothing may rely on one.
        proxy_headers=False,
        server_header=False,
        # Well within the 55 s after which routers cut a silent socket. Pings are most of an idle hub's work.
        ws_ping_interval=limits.PING_SECONDS,
        ws_max_size=limits.BODY_BYTES,
        # Compression costs more than twice the CPU for each broadcast.
        ws_per_message_deflate=False,
        # Longer than routers keep a connection, so that we never close one that they are about to use.
        timeout_keep_alive=95,
        timeout_graceful_shutdown=5,
        callback_notify=_stop_if_orphaned,
        timeout_notify=0,
    )


async def _stop_if_orphaned() -> None:
    """Runs each second. Workers that outlived a killed hub would keep the next one from its port."""
    if (parent := multiprocessing.parent_process()) and not parent.is_alive():
        signal.raise_signal(signal.SIGTERM)


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, dualstack_ipv6=host == "::", backlog=2048)
    except (OSError, OverflowError) as error:
        raise CannotStart(
            f"The hub cannot listen on {host}:{port}: {error}. Stop what listens there, which may be "
            "the hub of `agentroom up`, or choose another --port or --host."
        ) from None


def _installed_from() -> str:
    """The git URL of this install, if it has one, so that teammates get the same version."""
    origin = json.loads(metadata.distribution("agentroom-hub").read_text("direct_url.json") or "{}")
    return f"git+{origin['url']}@{origin['vcs_info']['commit_id']}" if "vcs_info" in origin else ""


def _greet(settings: Settings, host: str, port: int) -> None:
    reachable = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
    address = settings.public_url or f"http://{reachable}:{port}"
    # On a command line, every user of the machine could read it.
    key = "HUB_ADMIN_KEY=YOUR_KEY " if settings.admin_key else ""
    print(
        f"The hub is at {address}\n\nNext, in another terminal:\n\n"
        f'    {key}agentroom create-room --hub {address} --name "My project" --you YOUR_NAME\n',
        flush=True,
    )
