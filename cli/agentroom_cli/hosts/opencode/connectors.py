"""The MCP servers in OpenCode's settings."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

from agentroom_cli.hosts.connectors import (
    Connectors,
    Endpoint,
    McpServer,
    SessionOptions,
    SessionServers,
    servers_in,
)
from agentroom_cli.hosts.settings_files import parse_json, read_settings
from agentroom_cli.install.target import Target

# Our plugin switches off the servers that this names.
_LEFT_OUT = "AGENTROOM_SERVERS_OFF"
_VARIABLE = re.compile(r"\{env:([^}]+)\}")
_UNTRUSTED = (
    "OpenCode has no way to trust a project. To vouch for it, copy its entry to your own opencode.json."
)
_DISABLED = "OpenCode's settings have `enabled` as false for it."


def user_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "opencode"


class _Entry(Struct):
    command: list[str] = []
    environment: dict[str, str] = {}
    url: str = ""
    headers: dict[str, str] = {}

    def endpoint(self) -> Endpoint:
        return Endpoint(
            command=self.command, environment=self.environment, url=self.url, headers=self.headers
        )


class _File(Struct):
    mcp: dict[str, dict[str, Any]] = {}


def _parse(text: str) -> Any:
    """It fills in variables before it parses, so they count in names too."""
    return parse_json(_VARIABLE.sub(lambda found: json.dumps(os.environ.get(found[1], ""))[1:-1], text))


def _laid_over(entries: dict[str, dict[str, Any]], *folders: Path) -> dict[str, dict[str, Any]]:
    for file in (folder / name for folder in folders for name in ("opencode.json", "opencode.jsonc")):
        more = read_settings(file, _File, _parse).mcp
        entries = entries | {name: entries.get(name, {}) | entry for name, entry in more.items()}
    return entries


class OpenCodeConnectors(Connectors):
    call_prefix = "{}_"
    sign_in = "run `opencode mcp auth` with its name"

    def find(self, target: Target, tree: Path) -> Iterator[McpServer]:
        users = _laid_over({}, user_folder())
        entries = _laid_over(users, tree, tree / ".opencode")
        for server in servers_in(entries, "user", _Entry, _Entry.endpoint):
            if entries[server.name] != users.get(server.name):
                server.scope, server.off = "project", _UNTRUSTED
            if entries[server.name].get("enabled") is False:
                server.off = _DISABLED
            yield server

    def options(self, servers: SessionServers, environment: Mapping[str, str]) -> SessionOptions:
        return SessionOptions([], {_LEFT_OUT: json.dumps([each.name for each in servers.left_out])}, {})
