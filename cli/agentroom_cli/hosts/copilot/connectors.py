"""The MCP servers in Copilot CLI's settings."""

import json
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

from agentroom_cli.hosts.connectors import (
    CommonEntry,
    Connectors,
    McpServer,
    ServersFile,
    SessionOptions,
    SessionServers,
    servers_in,
)
from agentroom_cli.hosts.copilot import settings
from agentroom_cli.hosts.settings_files import read_settings
from agentroom_cli.install.target import Target

_UNTRUSTED = "Copilot CLI has not been told to trust this folder. Start `copilot` in the clone, and trust it."
_DISABLED = "It is disabled in Copilot CLI. Enable it there, under `/mcp`."


class _Switches(Struct, rename="camel"):
    disabled_mcp_servers: list[str] = []


class CopilotConnectors(Connectors):
    call_prefix = "{}-"
    sign_in = "run `/mcp` in Copilot CLI"

    def find(self, target: Target, tree: Path) -> Iterator[McpServer]:
        shared, user = tree / settings.SHARED_SERVERS_FILE, settings.user_folder()
        # It shares `.mcp.json` with Claude Code, so that file is no sign that this person uses it.
        if not (user.exists() or shutil.which(target.host.name)):
            return
        projects = _entries_in(shared if shared.exists() else tree / settings.SERVERS_FILE)
        own = {
            name: entry
            for name, entry in _entries_in(user / "mcp-config.json").items()
            if name not in projects
        }
        disabled = read_settings(user / "settings.json", _Switches).disabled_mcp_servers
        for scope, entries in {"project": projects, "user": own}.items():
            for server in servers_in(entries, scope, CommonEntry, CommonEntry.endpoint_with_bare_variables):
                if server.name in disabled:
                    server.off = _DISABLED
                elif scope == "project" and any(settings.trust_problems(target)):
                    server.off = _UNTRUSTED
                yield server

    def options(self, servers: SessionServers, environment: Mapping[str, str]) -> SessionOptions:
        arguments = [f"--disable-mcp-server={each.name}" for each in servers.left_out]
        arguments += (f"--allow-tool={name}({tool})" for name in servers.added for tool in servers.free_tools)
        # It drops the servers that a session is given.
        entries = {
            name: {"type": "stdio", "command": command[0], "args": command[1:], "tools": ["*"]}
            for name, command in servers.added.items()
        }
        return SessionOptions(
            [*arguments, "--additional-mcp-config", json.dumps({"mcpServers": entries})], {}, {}
        )


def _entries_in(file: Path) -> dict[str, Any]:
    """It also takes servers that stand at the top of the file."""
    bare = {
        name: each for name, each in read_settings(file, dict[str, Any]).items() if isinstance(each, dict)
    }
    return read_settings(file, ServersFile).mcp_servers if "mcpServers" in bare else bare
