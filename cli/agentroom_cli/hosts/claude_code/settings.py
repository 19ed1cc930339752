"""What `join` puts into Claude Code's settings."""

import os
import shlex
from pathlib import Path

from agentroom_cli.git.clone import is_tracked
from agentroom_cli.hosts.events import WAKE_FILE
from agentroom_cli.install.edits import JsonEntry, JsonItem
from agentroom_cli.install.instructions import protocol_step
from agentroom_cli.install.ledger import FileEdit
from agentroom_cli.install.target import SERVER, Step, Target

LOCAL_SETTINGS = ".claude/settings.local.json"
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
_MATCHERS = {"Notification": "idle_prompt", "FileChanged": WAKE_FILE}


def steps(target: Target) -> list[Step]:
    # The one settings file that is read from a subfolder and from a linked worktree too.
    settings = target.clone.root / LOCAL_SETTINGS
    command = _hook_command(target, portable=is_tracked(settings))
    hooks = [FileEdit(settings, JsonItem(["hooks", payload], _group(payload, command))) for payload in _HOOKS]
    allow = FileEdit(settings, JsonItem(["permissions", "allow"], f"mcp__{SERVER}"))
    return [
        protocol_step(_instructions(target.clone.root)),
        Step("Hooks", hooks, local=True),
        Step("Tools", [_server(target), allow], local=True),
    ]


def _hook_command(target: Target, *, portable: bool) -> str:
    if portable:
        return f'cd "$CLAUDE_PROJECT_DIR" 2>/dev/null; {target.portable_hook}'
    launcher = shlex.quote(str(target.launcher("hook")))
    return f"[ -r {launcher} ] && . {launcher}; exit 0"


def _group(payload: str, command: str) -> dict[str, object]:
    matcher = {"matcher": _MATCHERS[payload]} if payload in _MATCHERS else {}
    return {**matcher, "hooks": [{"type": "command", "command": command, **_HOOKS[payload]}]}


def _server(target: Target) -> FileEdit:
    """In local scope, which asks nothing at first use and is in no repository."""
    state = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home()) / ".claude.json"
    # Without alwaysLoad, the model must search for a tool before it can call it.
    server = {
        "type": "stdio",
        "command": "/bin/sh",
        "args": [str(target.launcher("mcp"))],
        "alwaysLoad": True,
    }
    return FileEdit(
        state, JsonEntry(["projects", str(target.clone.root), "mcpServers", SERVER], server), 0o600
    )


def _instructions(root: Path) -> Path:
    """Claude Code reads AGENTS.md only while it finds no file of its own, so making one would hide it.

    An `@AGENTS.md` line would not mend that: it is not followed in a session that starts in a subfolder.
    """
    has_its_own = any(
        (root / name).exists() for name in ("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md")
    )
    return root / ("AGENTS.md" if (root / "AGENTS.md").exists() and not has_its_own else "CLAUDE.md")
