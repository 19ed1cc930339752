"""Gives each worktree on this machine a block of ports, so that two agents' servers do not collide."""

import socket
from pathlib import Path

from msgspec import Struct

from agentroom_cli.errors import CommandError
from agentroom_cli.identity.store import PrivateList

_SIZE = 10
# Above what development servers take by default, and below what the system gives to outgoing connections.
_STARTS = range(14000, 20000, _SIZE)


class _Block(Struct):
    # The folder of the agent's state. The block is free again once that is gone.
    holder: str
    first: int


def reserve(holder: Path) -> list[int]:
    store = PrivateList("ports", list[_Block])
    with store.locked():
        blocks = [each for each in store.read() if each.holder != str(holder) and Path(each.holder).exists()]
        taken = {each.first for each in blocks}
        for first in (each for each in _STARTS if each not in taken):
            if all(map(is_free, ports := range(first, first + _SIZE))):
                store.write([*blocks, _Block(str(holder), first)])
                return list(ports)
    raise CommandError(f"No {_SIZE} ports in a row are free from {_STARTS[0]}.", "Retire some agents.")


def variables(ports: list[int]) -> dict[str, str]:
    return {"PORT": str(ports[0]), "AGENTROOM_PORTS": f"{ports[0]}-{ports[-1]}"}


def is_free(port: int) -> bool:
    with socket.socket() as probe:
        # As a server would, so that connections which have just closed do not count.
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("127.0.0.1", port))
        except OSError:
            return False
    return True
