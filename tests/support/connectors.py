"""Connectors in the settings of each host, as its own `mcp add` writes them."""

import json
import sys
from http.server import BaseHTTPRequestHandler

import tomlkit

from agentroom_cli.install.json_text import without_comments
from tests.support import mcp_server

KEY = "Bearer the-right-key"
# Each host's file for a person's own servers and for a project's, and the key that holds them.
FILES = {
    "claude-code": (".claude.json", ".mcp.json", "mcpServers"),
    "codex": (".codex/config.toml", ".codex/config.toml", "mcp_servers"),
    "opencode": (".config/opencode/opencode.json", "opencode.json", "mcp"),
    "copilot": (".copilot/mcp-config.json", ".github/mcp.json", "mcpServers"),
    "gemini": (".gemini/settings.json", ".gemini/settings.json", "mcpServers"),
}


def entry(machine, name, host="claude-code"):
    words = [sys.executable, "-I", "-S", mcp_server.__file__, name, str(machine.home)]
    if host == "opencode":
        return {"type": "local", "command": words}
    return {"command": words[0], "args": words[1:]} | ({"tools": ["*"]} if host == "copilot" else {})


def update(file, **values):
    """Adds to the file's top level, and to the tables there."""
    file.parent.mkdir(parents=True, exist_ok=True)
    text = file.read_text() if file.exists() else ""
    settings = tomlkit.parse(text) if file.suffix == ".toml" else json.loads(without_comments(text) or "{}")
    for key, value in values.items():
        settings[key] = {**settings.get(key, {}), **value} if isinstance(value, dict) else value
    file.write_text(tomlkit.dumps(settings) if file.suffix == ".toml" else json.dumps(settings))


def add(machine, host, *names, project=None):
    own, shared, key = FILES[host]
    file = project / shared if project else machine.home / own
    update(file, **{key: {name: entry(machine, name, host) for name in names}})


def started(machine):
    file = machine.home / "started"
    return file.read_text().split() if file.exists() else []


class NeedsKey(BaseHTTPRequestHandler):
    def do_POST(self):
        reply = mcp_server.answer(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        is_let_in = self.headers["Authorization"] == KEY
        self.send_response((200 if reply else 202) if is_let_in else 401)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode() if reply and is_let_in else b"")

    def log_message(self, *_):
        pass


def distrust(machine, host):
    """Undoes the trust that a host's rig gives to the clone."""
    if host == "codex":
        file = machine.home / ".codex/config.toml"
        file.write_text(file.read_text().replace('trust_level = "trusted"', ""))
    if host == "copilot":
        update(
            machine.home / ".copilot/config.json", trustedFolders=[str(machine.home / "agentroom-worktrees")]
        )
    (machine.home / ".gemini/trustedFolders.json").unlink(missing_ok=True)
