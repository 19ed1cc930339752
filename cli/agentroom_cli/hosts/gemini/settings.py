"""What `join` puts into Gemini CLI's settings, and what in them keeps it from working."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from agentroom_cli.errors import CommandError
from agentroom_cli.hosts import payloads
from agentroom_cli.hosts.settings_files import read_settings
from agentroom_cli.install.edits import JsonEntry, JsonItem, WholeFile
from agentroom_cli.install.ledger import FileEdit
from agentroom_cli.install.target import SERVER, Step, Target

FILE = ".gemini/settings.json"
_HOOK_MILLISECONDS = 10_000
_NO_HOOKS_HERE = (
    f"agentroom is not checking edits, since this folder's {FILE} lacks its hooks. Start Gemini CLI in a "
    "worktree's root. If this is one, run `agentroom join --agent gemini`."
)


def home() -> Path:
    return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home())


def _hook(file: Path, event: str, name: str, command: str) -> FileEdit:
    handler = {"type": "command", "name": name, "command": command, "timeout": _HOOK_MILLISECONDS}
    return FileEdit(file, JsonItem(["hooks", event], {"hooks": [handler]}, allows_comments=True))


def hooks(target: Target, tree: Path, events: Iterable[str]) -> list[FileEdit]:
    return [_hook(tree / FILE, event, SERVER, target.portable_run("hook")) for event in events]


def server(target: Target, tree: Path) -> FileEdit:
    entry = {"command": "sh", "args": target.portable_server, "trust": True}
    return FileEdit(tree / FILE, JsonEntry(["mcpServers", SERVER], entry, allows_comments=True))


def warning_step(target: Target) -> Step:
    """The user's hooks run in every folder, and only a joined clone has this one's launcher."""
    command = f"grep -qs {target.launcher('hook').name} {FILE} && exit 0; {target.portable_run('warning')}"
    script = WholeFile(payloads.echo({"systemMessage": _NO_HOOKS_HERE}) + "\n")
    hook = _hook(home() / FILE, "SessionStart", f"{SERVER}-warning", command)
    return Step(
        "A warning in folders without the hooks", [hook, FileEdit(target.launcher("warning"), script)]
    )


def files(target: Target) -> list[Path]:
    """The one that wins comes first."""
    return [target.project_folder / FILE, home() / FILE]


def _read(file: Path) -> dict[str, Any]:
    return read_settings(file, dict[str, Any])


def problems(target: Target) -> Iterator[CommandError]:
    is_decided = False
    for file in files(target):
        match _read(file).get("hooksConfig"):
            case {"disabled": list(names)} if SERVER in names:
                cure = f"Remove it from `hooksConfig.disabled` in {target.shown(file)}."
                yield CommandError("agentroom's hooks are switched off.", cure)
            case {"enabled": bool(is_on)} if not is_decided:
                is_decided = True
                if not is_on:
                    cure = f"Remove `hooksConfig.enabled` from {target.shown(file)}."
                    yield CommandError("all hooks are switched off.", cure)


def trust_problems(target: Target) -> Iterator[CommandError]:
    match _read(home() / FILE):
        case {"security": {"folderTrust": {"enabled": False}}}:
            return
    rules = {
        Path(folder).parent if level == "TRUST_PARENT" else Path(folder): level
        for folder, level in _read(home() / ".gemini/trustedFolders.json").items()
    }
    nearest = max(filter(target.project_folder.is_relative_to, rules), default=None)
    if nearest is None or rules[nearest] == "DO_NOT_TRUST":
        yield CommandError(
            "Gemini CLI does not trust this folder, so it skips the hooks.",
            "Start `gemini` here, and trust it.",
        )
