"""The MCP servers in Claude Code's settings."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

from agentroom_cli.git.clone import is_tracked
from agentroom_cli.hosts.claude_code import checks
from agentroom_cli.hosts.connectors import (
    CommonEntry,
    Connectors,
    Endpoint,
    McpServer,
    ServersFile,
    SessionOptions,
    SessionServers,
    servers_in,
)
from agentroom_cli.hosts.settings_files import read_settings
from agentroom_cli.install.target import Target

_UNAPPROVED = (
    "Claude Code has not been told to trust it. Start `claude` in the clone, and approve it when asked."
)
_REJECTED = "It was turned down in Claude Code. `claude mcp reset-project-choices` has it ask again."
_DISABLED = "It is disabled in Claude Code. Enable it there, under `/mcp`."
_DENIED = "Claude Code's settings have it under `deniedMcpServers`."


class _Choices(Struct, rename="camel"):
    enable_all_project_mcp_servers: bool = False
    enabled_mcpjson_servers: list[str] = []
    disabled_mcpjson_servers: list[str] = []
    denied_mcp_servers: list[dict[str, Any]] = []


class _Project(_Choices):
    has_trust_dialog_accepted: bool = False
    mcp_servers: dict[str, Any] = {}
    disabled_mcp_servers: list[str] = []


class _State(ServersFile):
    projects: dict[str, _Project] = {}


class ClaudeConnectors(Connectors):
    call_prefix = "mcp__{}__"
    sign_in = "run `/mcp` in Claude Code"

    def find(self, target: Target, tree: Path) -> list[McpServer]:
        return _in_force(self._every(target, tree))

    def _every(self, target: Target, tree: Path) -> Iterator[McpServer]:
        state, root = read_settings(checks.state_file(), _State), target.project_folder
        own = state.projects.get(str(target.clone.root), _Project())
        trusts_folder = any(
            state.projects.get(str(each), _Project()).has_trust_dialog_accepted
            for each in (root, *root.parents)
        )
        settings = {
            file: read_settings(file, _Choices) for file in checks.settings_files(target) if file.exists()
        }
        # A project cannot vouch for its own servers until its folder is trusted.
        vouching = [
            own,
            *(each for file, each in settings.items() if trusts_folder or not _is_the_projects(file, root)),
        ]
        rejected = {name for each in (own, *settings.values()) for name in each.disabled_mcpjson_servers}
        denied = [rule.get("serverName") for each in settings.values() for rule in each.denied_mcp_servers]
        scopes = {
            "local": own.mcp_servers,
            "project": read_settings(tree / ".mcp.json", ServersFile).mcp_servers,
            "user": state.mcp_servers,
        }
        managed = [file for each in checks.MANAGED_FOLDERS if (file := each / "managed-mcp.json").exists()]
        # An organisation's list replaces all others.
        if managed:
            scopes = {"managed": read_settings(managed[0], ServersFile).mcp_servers}
        for scope, entries in scopes.items():
            for server in servers_in(entries, scope, CommonEntry, _endpoint_of):
                name = server.name
                is_approved = any(
                    each.enable_all_project_mcp_servers or name in each.enabled_mcpjson_servers
                    for each in vouching
                )
                reasons = {
                    _DENIED: name in denied,
                    _DISABLED: name in own.disabled_mcp_servers,
                    _REJECTED: scope == "project" and name in rejected,
                    _UNAPPROVED: scope == "project" and not is_approved,
                }
                server.off = next((reason for reason, holds in reasons.items() if holds), "")
                yield server

    def options(self, servers: SessionServers, environment: Mapping[str, str]) -> SessionOptions:
        # Outside a terminal it would start a project's servers without asking.
        settings = {
            "disabledMcpjsonServers": [each.name for each in servers.left_out if each.scope == "project"],
            "deniedMcpServers": [
                {"serverName": each.name} for each in servers.left_out if each.name not in servers.kept
            ],
        }
        return SessionOptions(
            [], {}, {"claudeCode": {"options": {"settings": settings}}} if servers.left_out else {}
        )


def _is_the_projects(file: Path, root: Path) -> bool:
    return file == root / checks.SHARED_SETTINGS or (
        file == root / checks.LOCAL_SETTINGS and is_tracked(file)
    )


def _in_force(servers: Iterable[McpServer]) -> list[McpServer]:
    """Of those with one name, given from the strongest scope on: those up to the first that is on."""
    found, settled = [], set()
    for server in servers:
        if server.name not in settled:
            found.append(server)
        if not server.off:
            settled.add(server.name)
    return found


def _endpoint_of(entry: CommonEntry) -> Endpoint:
    """It passes over an address that has no `type`."""
    return entry.endpoint() if entry.type or entry.command else Endpoint()
