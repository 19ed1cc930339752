"""Lists a clone's connectors from the settings of every host. It starts nothing."""

from pathlib import Path

from msgspec import Struct

from agentroom_cli.errors import CommandError
from agentroom_cli.git.clone import Clone
from agentroom_cli.hosts.adapter import Adapter
from agentroom_cli.hosts.connectors import McpServer
from agentroom_cli.hosts.registry import HOSTS
from agentroom_cli.hosts.settings_files import UnreadableSettings
from agentroom_cli.install.target import SERVER, Target
from agentroom_hub.protocol.connectors import key_of


class Listed(Struct):
    host: str
    server: McpServer
    is_switched_off: bool

    @property
    def is_on(self) -> bool:
        return not (self.server.off or self.is_switched_off)


class Listing(Struct):
    # Where the project's servers are started.
    tree: str
    servers: list[Listed] = []
    problems: list[str] = []


def of_host(clone: Clone, host: Adapter, tree: Path, switched_off: list[str]) -> list[Listed]:
    """The room's own server is left out."""
    found = host.connectors.find(Target(clone, host, tree), tree) if host.connectors else ()
    return [
        Listed(host.name, each, key_of(host.name, each.name) in switched_off)
        for each in sorted(found, key=lambda each: (each.scope, each.name))
        if each.name != SERVER
    ]


def of_clone(clone: Clone, tree: Path, switched_off: list[str]) -> Listing:
    listing = Listing(str(tree))
    for host in HOSTS.values():
        try:
            listing.servers += of_host(clone, host, tree, switched_off)
        except CommandError as error:
            # Another error may quote the file.
            cause = error if isinstance(error, UnreadableSettings) else "Run `agentroom doctor`."
            listing.problems.append(f"The connectors of {host.title} cannot be listed. {cause}")
    return listing
