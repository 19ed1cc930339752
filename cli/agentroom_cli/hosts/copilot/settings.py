"""What `join` puts into Copilot CLI's settings, and what in them keeps it from working."""

import json
import os
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

from msgspec import Struct

from agentroom_cli.errors import CommandError, NeedsJoin
from agentroom_cli.hosts.payloads import EVENT
from agentroom_cli.hosts.settings_files import read_settings
from agentroom_cli.install import ledger
from agentroom_cli.install.edits import JsonEntry, WholeFile
from agentroom_cli.install.ledger import FileEdit
from agentroom_cli.install.target import SERVER, Target

HOOKS_FILE = ".github/hooks/agentroom.json"
EXTENSION_FILE = ".github/extensions/agentroom/extension.mjs"
SERVERS_FILE = ".github/mcp.json"
# Where a project has this one, Copilot reads no other.
SHARED_SERVERS_FILE = ".mcp.json"


def user_folder() -> Path:
    return Path(os.environ.get("COPILOT_HOME") or Path.home() / ".copilot")


def hooks(target: Target, tree: Path, events: list[str]) -> list[FileEdit]:
    command = target.portable_run("hook")
    handlers = {
        event: [{"type": "command", "bash": f"export {EVENT}={event}; {command}", "timeoutSec": 10}]
        for event in events
    }
    extension = files(__package__).joinpath("extension.mjs").read_text("utf-8")
    return [
        FileEdit(
            tree / HOOKS_FILE, WholeFile(json.dumps({"version": 1, "hooks": handlers}, indent=2) + "\n")
        ),
        FileEdit(tree / EXTENSION_FILE, WholeFile(extension.replace("__HOOK__", json.dumps(command)))),
    ]


def server_entry(target: Target) -> dict[str, object]:
    return {"type": "stdio", "command": "sh", "args": target.portable_server, "tools": ["*"]}


def server(target: Target, tree: Path) -> FileEdit:
    """Not in the shared file, where every teammate's Claude Code would find it too."""
    is_hidden = (tree / SHARED_SERVERS_FILE).exists()
    file = user_folder() / "mcp-config.json" if is_hidden else tree / SERVERS_FILE
    return FileEdit(
        file, JsonEntry(["mcpServers", SERVER], server_entry(target)), 0o600 if is_hidden else 0o644
    )


def problems(target: Target) -> Iterator[CommandError]:
    tree = target.project_folder
    if (tree / SHARED_SERVERS_FILE).exists() and not ledger.holds(server(target, tree)):
        yield NeedsJoin(f"{SHARED_SERVERS_FILE} hides the room's tools from Copilot CLI.")


class _Trust(Struct, rename="camel"):
    trusted_folders: list[str] = []


def trust_problems(target: Target) -> Iterator[CommandError]:
    trusted = read_settings(user_folder() / "config.json", _Trust).trusted_folders
    if not any(map(target.project_folder.is_relative_to, trusted)):
        yield CommandError(
            "Copilot CLI does not trust this folder, so it skips the hooks.",
            "Start `copilot` here, and trust the folder for future sessions.",
        )
