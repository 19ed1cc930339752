"""What `join` puts into Claude Code's settings."""

import os
import re
import shlex
from pathlib import Path

from agentroom_cli.git.clone import is_ignored, is_tracked
from agentroom_cli.hosts.claude_code import checks
from agentroom_cli.hosts.events import WAKE_FILE
from agentroom_cli.install.edits import JsonEntry, JsonItem, WholeFile
from agentroom_cli.install.instructions import has_protocol, protocol_step
from agentroom_cli.install.ledger import FileEdit
from agentroom_cli.install.target import SERVER, Step, Target

_HOOKS: dict[str, dict[str, object]] = {
    "SessionStart": {"timeout": 10},
    "SubagentStart": {"timeout": 10},
    "UserPromptSubmit": {"timeout": 10},
    "PreToolUse": {"timeout": 10},
    "PermissionRequest": {"timeout": 900},
    "PostToolUse": {"async": True},
    "PostToolUseFailure": {"async": True},
    "Stop": {"timeout": 10},
    "StopFailure": {"async": True},
    "Notification": {"async": True},
    "SessionEnd": {},
    # Waking needs no waiting process this way, so `claude -p` is never held up, and the nudge is marked
    # as not coming from the user.
    "FileChanged": {"asyncRewake": True},
    "CwdChanged": {"timeout": 10},
}
_PERSONAL = "CLAUDE.local.md"
_MATCHERS = {"Notification": "idle_prompt", "FileChanged": WAKE_FILE}


def hooks_file(target: Target) -> Path:
    """The clone's local settings, which are read from a subfolder and a linked worktree too.

    A bare repository has no such file, and `git reset` would take our hooks out of one that is tracked. Those
    clones use the user's own settings, unless the tracked file has the hooks already.
    """
    local = target.clone.root / checks.LOCAL_SETTINGS
    if target.clone.is_bare or (is_tracked(local) and not _names_our_launcher(local, target)):
        return checks.user_settings()
    return local


def _names_our_launcher(file: Path, target: Target) -> bool:
    return file.exists() and target.launcher("hook").name.encode() in file.read_bytes()


def steps(target: Target) -> list[Step]:
    settings = hooks_file(target)
    checks.check_hooks_in(settings)
    launchers, in_project = [], 'cd "$CLAUDE_PROJECT_DIR" 2>/dev/null'
    # Such a file is not hidden from git, which would then overwrite it at a checkout without asking.
    is_shown_by_git = is_tracked(settings) or (settings.exists() and not is_ignored(settings))
    if settings == checks.user_settings():
        # These run in every project, so they look for a launcher that only such a clone has.
        command = f"{in_project}; {target.portable_source('user-hook')}"
        launchers.append(FileEdit(target.launcher("user-hook"), WholeFile('. "${f%-user-hook}-hook"\n')))
    elif is_shown_by_git:
        command = f"{in_project}; {target.portable_source('hook')}"
    else:
        # The full path starts no process. The rest finds a moved clone's launcher, which warns.
        launcher = shlex.quote(str(target.launcher("hook")))
        command = f"[ -r {launcher} ] && . {launcher}; {in_project}; {target.portable_source('hook')}"
    hooks = [FileEdit(settings, JsonItem(["hooks", event], _group(event, command))) for event in _HOOKS]
    allow = FileEdit(settings, JsonItem(["permissions", "allow"], f"mcp__{SERVER}"))
    instructions = _instructions(target.project_folder)
    return [
        protocol_step(instructions, local=instructions.name == _PERSONAL),
        Step("Hooks", [*hooks, *launchers], local=not is_shown_by_git),
        Step("Tools", [_server(target), allow], local=not is_shown_by_git),
    ]


def _group(payload: str, command: str) -> dict[str, object]:
    matcher = {"matcher": _MATCHERS[payload]} if payload in _MATCHERS else {}
    return {**matcher, "hooks": [{"type": "command", "command": command, **_HOOKS[payload]}]}


def _server(target: Target) -> FileEdit:
    """In local scope, which asks nothing at first use and is in no repository."""
    # Without alwaysLoad, the model must search for a tool before it can call it.
    server = {
        "type": "stdio",
        "command": "/bin/sh",
        "args": [str(target.launcher("mcp"))],
        "alwaysLoad": True,
    }
    return FileEdit(
        checks.state_file(),
        JsonEntry(["projects", str(target.clone.root), "mcpServers", SERVER], server),
        0o600,
    )


def _instructions(root: Path) -> Path:
    """Claude Code reads AGENTS.md only while it finds no file of its own, so making one would hide it.

    A CLAUDE.md that imports AGENTS.md would bring the protocol twice, once Codex has joined. A new CLAUDE.md
    would stop a pull that brings a teammate's, whereas nobody commits the personal file.
    """
    shared, personal = root / "CLAUDE.md", root / _PERSONAL
    if has_protocol(personal):
        return personal
    own = list(filter(Path.exists, (shared, personal, root / ".claude/CLAUDE.md")))
    imports_it = any(re.search(rb"(?m)(^|\s|\xbf)@(\./)?AGENTS\.md\b", file.read_bytes()) for file in own)
    if (root / "AGENTS.md").exists() and (imports_it or not own):
        return root / "AGENTS.md"
    return shared if os.path.lexists(shared) else personal
