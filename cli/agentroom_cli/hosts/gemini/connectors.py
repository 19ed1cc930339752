"""The MCP servers in Gemini CLI's settings."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec import Struct, field

from agentroom_cli.hosts.connectors import (
    CommonEntry,
    Connectors,
    McpServer,
    ServersFile,
    SessionOptions,
    SessionServers,
    servers_in,
)
from agentroom_cli.hosts.gemini import settings
from agentroom_cli.hosts.settings_files import read_settings
from agentroom_cli.install.target import Target

_UNTRUSTED = "Gemini CLI has not been told to trust this folder. Start `gemini` in the clone, and trust it."
_EXCLUDED = "Gemini CLI's settings leave it out, under `mcp.excluded` or `mcp.allowed`."
_DISABLED = "It is disabled in Gemini CLI. `gemini mcp enable` brings it back."


class _Lists(Struct):
    allowed: list[str] = []
    excluded: list[str] = []

    def leave_out(self, name: str) -> bool:
        return name in self.excluded or (bool(self.allowed) and name not in self.allowed)


class _File(ServersFile):
    mcp: _Lists = field(default_factory=_Lists)


class _Switch(Struct):
    enabled: bool = True


class GeminiConnectors(Connectors):
    call_prefix = "mcp_{}_"
    sign_in = "run `/mcp auth` in Gemini CLI"

    def find(self, target: Target, tree: Path) -> Iterator[McpServer]:
        users, projects = (read_settings(each / settings.FILE, _File) for each in (settings.home(), tree))
        switches = read_settings(settings.home() / ".gemini/mcp-server-enablement.json", dict[str, _Switch])
        own = {name: entry for name, entry in users.mcp_servers.items() if name not in projects.mcp_servers}
        for scope, entries in {"project": projects.mcp_servers, "user": own}.items():
            for server in servers_in(entries, scope, CommonEntry, CommonEntry.endpoint_with_bare_variables):
                if users.mcp.leave_out(server.name) or projects.mcp.leave_out(server.name):
                    server.off = _EXCLUDED
                elif not switches.get(server.name.lower(), _Switch()).enabled:
                    server.off = _DISABLED
                elif scope == "project" and any(settings.trust_problems(target)):
                    server.off = _UNTRUSTED
                yield server

    def options(self, servers: SessionServers, environment: Mapping[str, str]) -> SessionOptions:
        # Its flag for allowed servers would also let all their tools run unasked, so they are replaced.
        # Before any session it starts those of the folder that it is in, so it must not be the project's.
        replaced = [each.name for each in servers.left_out]
        return SessionOptions([], {}, {}, replaced, start_folder=servers.folder if replaced else None)
