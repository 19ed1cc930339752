"""Asks Codex for the keys and hashes by which it knows our hooks, since it publishes no rule for them."""

import shutil
import tempfile
from pathlib import Path

import msgspec
from msgspec import Struct

from agentroom_cli.install import rpc
from agentroom_cli.install.edits import TomlTable
from agentroom_hub.protocol import VERSION


class _Hook(Struct, rename="camel"):
    key: str
    current_hash: str
    command: str | None = None


class _Folder(Struct):
    hooks: list[_Hook]


class _Listing(Struct):
    data: list[_Folder]


def hook_hashes(root: Path, hooks_folder: Path, command: str) -> dict[str, str]:
    """By key, for the project's hooks whose line has `command`. Empty if Codex is missing or does not say."""
    if (codex := shutil.which("codex")) is None:
        return {}
    # Codex lists only a trusted project's hooks, and that trust is the user's to give. So the question goes
    # to a Codex with a home of its own, which is thrown away.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        offline = "features = { plugins = false, apps = false }\nanalytics.enabled = false\n"
        settings = offline
        for folder in (root, hooks_folder):
            settings = TomlTable(["projects", str(folder)], {"trust_level": "trusted"}).put_in(settings)
        Path(home, "config.toml").write_text(settings, "utf-8")
        try:
            listing = msgspec.convert(_list_hooks(codex, home, root), _Listing)
        except (OSError, ValueError, msgspec.DecodeError):
            return {}
    hooks = (hook for folder in listing.data for hook in folder.hooks)
    return {hook.key: hook.current_hash for hook in hooks if command in (hook.command or "")}


def _list_hooks(codex: str, home: str, root: Path) -> object:
    conversation: list[rpc.Message] = [
        {
            "id": 1,
            "method": "initialize",
            "params": {"clientInfo": {"name": "agentroom", "version": VERSION}},
        },
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [str(root)]}},
    ]
    return rpc.ask([codex, "app-server"], conversation, cwd=home, env={"CODEX_HOME": home})
