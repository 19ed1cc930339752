"""What the hosts have in common in how their settings name MCP servers, and how a session gets others."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec import Struct

from agentroom_cli.hosts.settings_files import UnreadableSettings
from agentroom_cli.install.target import BROWSER_SERVER, SERVER, Target
from agentroom_hub.protocol import limits, quoting

T = TypeVar("T")
_NAME = re.compile(rf"[^{{?]{{1,{limits.NAME_CHARACTERS}}}")
_RESERVED = re.compile(f"{SERVER}_|{BROWSER_SERVER}")
_VARIABLE = re.compile(r"\$\{(?P<name>\w+)(?::-(?P<default>[^}]*))?\}")


class Endpoint(Struct, kw_only=True):
    """How a server is started or reached. None of this leaves the machine."""

    command: list[str] = []
    environment: dict[str, str] = {}
    folder: str = ""
    url: str = ""
    headers: dict[str, str] = {}
    uses_sse: bool = False


class McpServer(Struct):
    name: str
    scope: str
    # None if its entry cannot be understood.
    endpoint: Endpoint | None
    # Why the host's own settings keep it off, with the cure.
    off: str = ""


class SessionServers(NamedTuple):
    # The names of all that it is to have.
    kept: list[str]
    left_out: list[McpServer]
    # The commands of those that the runner adds, by name.
    added: Mapping[str, list[str]]
    # Their tools that need no permission, for a host whose requests do not say which tool is meant.
    free_tools: Sequence[str]
    # The agent's worktree, and a folder for files of the session's own.
    tree: Path
    folder: Path


class SessionOptions(NamedTuple):
    """What a hired agent's adapter is given beside the usual."""

    arguments: list[str]
    environment: dict[str, str]
    # The `_meta` of its session.
    meta: dict[str, Any]
    # For a host that cannot be told to leave a server out: the names to give a program that does nothing.
    replaced: Sequence[str] = ()
    # Where its process starts, if not in the worktree. Its session is there either way.
    start_folder: Path | None = None


class Connectors(ABC):
    # How a tool of the server `{}` is named.
    call_prefix: str
    # How a person signs the host in to a server.
    sign_in: str
    # Its servers get all of its environment, and not only the basics.
    passes_environment = True

    @abstractmethod
    def find(self, target: Target, tree: Path) -> Iterable[McpServer]:
        """Those that a session in `tree` would be offered. It only reads files."""

    @abstractmethod
    def options(self, servers: SessionServers, environment: Mapping[str, str]) -> SessionOptions:
        """`environment` is what the adapter gets anyway."""

    def prefix_for(self, server: str) -> str:
        return self.call_prefix.format(re.sub(r"[^\w-]", "_", server, flags=re.ASCII))


def servers_in(
    entries: Mapping[str, Any], scope: str, kind: type[T], endpoint_of: Callable[[T], Endpoint]
) -> Iterator[McpServer]:
    """One entry that cannot be understood does not hide the others."""
    for name, entry in entries.items():
        # A server is kept off by its name, so a host must not be able to read that in another way.
        if not _NAME.fullmatch(name) or not name.isprintable() or _RESERVED.match(name):
            raise UnreadableSettings(
                f"A {scope} server cannot be called {quoting.inline(ascii(name), 80)}.", "Rename it."
            )
        try:
            endpoint = endpoint_of(msgspec.convert(entry, kind))
        except msgspec.ValidationError:
            endpoint = Endpoint()
        yield McpServer(name, scope, endpoint if any(endpoint.command) or endpoint.url else None)


def _expand(text: str) -> str:
    return _VARIABLE.sub(lambda found: os.environ.get(found["name"]) or found["default"] or "", text)


class CommonEntry(Struct, rename="camel"):
    """An entry of `mcpServers`, as Claude Code, Copilot CLI and Gemini CLI all write it."""

    type: str = ""
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    cwd: str = ""
    url: str = ""
    http_url: str = ""
    headers: dict[str, str] = {}

    def endpoint(self, fill_in: Callable[[str], str] = _expand) -> Endpoint:
        return Endpoint(
            command=[fill_in(each) for each in (self.command, *self.args)] if self.command else [],
            environment={name: fill_in(value) for name, value in self.env.items()},
            folder=fill_in(self.cwd),
            url=fill_in(self.http_url or self.url),
            headers={name: fill_in(value) for name, value in self.headers.items()},
            uses_sse=self.type == "sse",
        )

    def endpoint_with_bare_variables(self) -> Endpoint:
        """For a host that also reads `$NAME`."""
        return self.endpoint(lambda text: _expand(re.sub(r"\$(\w+)", r"${\1}", text)))


class ServersFile(Struct, rename="camel"):
    mcp_servers: dict[str, Any] = {}
