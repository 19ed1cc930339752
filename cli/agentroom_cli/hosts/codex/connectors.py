"""The MCP servers in Codex's settings."""

import json
import os
import shlex
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import tomlkit
from msgspec import Struct

from agentroom_cli.files import write_atomically
from agentroom_cli.hosts.codex import checks, settings
from agentroom_cli.hosts.connectors import (
    Connectors,
    Endpoint,
    McpServer,
    SessionOptions,
    SessionServers,
    servers_in,
)
from agentroom_cli.hosts.settings_files import read_settings
from agentroom_cli.install.target import Target

# The adapter's variables.
OVERRIDES = "CODEX_CONFIG"
PROGRAM = "CODEX_PATH"
_UNTRUSTED = (
    "Codex has not been told to trust this project. Start `codex` in the clone, and trust it when asked."
)
_DISABLED = "It has `enabled = false` in Codex's settings."


class _Entry(Struct):
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    env_vars: list[Any] = []
    cwd: str = ""
    url: str = ""
    bearer_token_env_var: str = ""
    http_headers: dict[str, str] = {}
    env_http_headers: dict[str, str] = {}

    def endpoint(self) -> Endpoint:
        headers = {
            name: os.environ[each] for name, each in self.env_http_headers.items() if each in os.environ
        }
        if token := os.environ.get(self.bearer_token_env_var):
            headers["Authorization"] = f"Bearer {token}"
        return Endpoint(
            command=[self.command, *self.args] if self.command else [],
            environment={name: value for name, value in os.environ.items() if name in self.env_vars}
            | self.env,
            folder=self.cwd,
            url=self.url,
            headers=self.http_headers | headers,
        )


class _File(Struct):
    mcp_servers: dict[str, dict[str, Any]] = {}


class CodexConnectors(Connectors):
    call_prefix = "mcp__{}__"
    sign_in = "run `codex mcp login` with its name"
    passes_environment = False

    def find(self, target: Target, tree: Path) -> Iterator[McpServer]:
        users = read_settings(checks.user_settings(), _File, tomllib.loads).mcp_servers
        projects = read_settings(tree / settings.CONFIG_FILE, _File, tomllib.loads).mcp_servers
        # A project's table is laid over the user's of that name, key by key.
        merged = {name: users.get(name, {}) | entry for name, entry in projects.items()}
        scopes = {"project": merged, "user": {name: users[name] for name in users if name not in merged}}
        for scope, entries in scopes.items():
            for server in servers_in(entries, scope, _Entry, _Entry.endpoint):
                if entries[server.name].get("enabled") is False:
                    server.off = _DISABLED
                elif scope == "project" and not checks.trusts_project(target):
                    server.off = _UNTRUSTED
                yield server

    def options(self, servers: SessionServers, environment: Mapping[str, str]) -> SessionOptions:
        off = {each.name: _switched_off(each) for each in servers.left_out}
        overrides = json.loads(environment[OVERRIDES])
        variables = {
            OVERRIDES: json.dumps(overrides | {"mcp_servers": overrides.get("mcp_servers", {}) | off})
        }
        if program := environment.get(PROGRAM):
            # The adapter opens a second session for a title, and gives it no overrides.
            # That one would start every server, and Codex would save the project as trusted.
            tables: dict[str, Mapping[str, object]] = {
                "mcp_servers": off,
                "projects": {str(servers.tree): {"trust_level": "trusted"}},
            }
            flags = [f"--config={key}={_inline(table)}" for key, table in tables.items()]
            script = f'#!/bin/sh\nexec {shlex.quote(program)} "$@" {shlex.join(flags)}\n'
            write_atomically(wrapper := servers.folder / "codex", script.encode(), mode=0o700)
            variables[PROGRAM] = str(wrapper)
        return SessionOptions([], variables, {})

    def prefix_for(self, server: str) -> str:
        return super().prefix_for(server.replace("-", "_"))


def _switched_off(server: McpServer) -> dict[str, object]:
    """It must be whole, since Codex also reads it where the project's own settings are not loaded."""
    is_remote = server.endpoint and server.endpoint.url
    return {"enabled": False, **({"url": "http://127.0.0.1"} if is_remote else {"command": "false"})}


def _inline(values: Mapping[str, object]) -> str:
    (table := tomlkit.inline_table()).update(values)
    return table.as_string()
