"""Whether Claude Code will run the hooks that are installed. Only its settings can say."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from agentroom_cli.errors import CommandError
from agentroom_cli.install.target import Target

LOCAL_SETTINGS = ".claude/settings.local.json"
SHARED_SETTINGS = ".claude/settings.json"
# Where an organisation's settings are, on Linux and on macOS.
MANAGED_FOLDERS = (Path("/etc/claude-code"), Path("/Library/Application Support/ClaudeCode"))


class _Group(Struct):
    hooks: list[dict[str, Any]]


class _Switches(Struct, rename="camel"):
    disable_all_hooks: bool | None = None
    allow_managed_hooks_only: bool = False


class _Hooks(Struct):
    hooks: dict[str, list[_Group]] = {}


def user_settings() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude") / "settings.json"


def state_file() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home()) / ".claude.json"


def settings_files(target: Target) -> list[Path]:
    """The one that wins comes first."""
    managed = [
        file
        for folder in MANAGED_FOLDERS
        for file in (
            *sorted(folder.glob("managed-settings.d/*.json"), reverse=True),
            folder / "managed-settings.json",
        )
    ]
    tree = target.project_folder
    return [*managed, tree / LOCAL_SETTINGS, tree / SHARED_SETTINGS, user_settings()]


def check_hooks_in(file: Path) -> None:
    """One malformed entry makes Claude Code ignore the whole file, our hooks included."""
    try:
        msgspec.json.decode(_text(file), type=_Hooks)
    except msgspec.ValidationError as error:
        cure = 'Mend that entry. Each has the shape {"matcher": "...", "hooks": [{"type": "command", ...}]}.'
        raise CommandError(
            f"Claude Code ignores all of {file}, because of its hooks: {error}.", cure
        ) from None
    except (ValueError, msgspec.DecodeError):
        # The installer names the line of a file that is not JSON at all.
        return


def problems(target: Target) -> Iterator[CommandError]:
    for file in filter(Path.exists, settings_files(target)):
        try:
            switches = msgspec.json.decode(_text(file), type=_Switches)
        except (ValueError, msgspec.DecodeError) as error:
            raise CommandError(f"{file} cannot be parsed: {error}.", "Mend it.") from None
        is_managed = any(map(file.is_relative_to, MANAGED_FOLDERS))
        if is_managed and (switches.allow_managed_hooks_only or switches.disable_all_hooks):
            cure = f"Ask whoever manages {file} to allow hooks."
            yield CommandError("your organisation's settings keep our hooks from running.", cure)
            return
        if switches.disable_all_hooks:
            yield CommandError(
                "all hooks are switched off.", f"Remove `disableAllHooks` from {target.shown(file)}."
            )
        if switches.disable_all_hooks is not None:
            return


def _text(file: Path) -> str:
    return (file.read_text("utf-8-sig").strip() if file.exists() else "") or "{}"
