"""What `join` puts into Codex's settings. Teams commit `.codex/`, so nothing there is about this machine."""

import shlex
from pathlib import Path

from agentroom_cli.hosts.codex.checks import hooks_folder, user_settings
from agentroom_cli.hosts.codex.hook_hashes import hook_hashes
from agentroom_cli.install.edits import JsonItem, TomlTable
from agentroom_cli.install.instructions import protocol_step
from agentroom_cli.install.ledger import FileEdit
from agentroom_cli.install.target import SERVER, Outcome, Step, Target

HOOKS_FILE = ".codex/hooks.json"
CONFIG_FILE = ".codex/config.toml"
# Codex trusts a hook by a hash of its definition. A change here switches it off for everyone who has joined.
_HOOKS: dict[str, dict[str, object]] = {
    "SessionStart": {"timeout": 10},
    "SubagentStart": {"timeout": 10},
    "UserPromptSubmit": {"timeout": 10},
    "PreToolUse": {"timeout": 10},
    "PermissionRequest": {"timeout": 900},
    "PostToolUse": {"async": True},
    "Stop": {"timeout": 10},
    "Interrupt": {"timeout": 3},
    "SessionEnd": {"timeout": 3},
}
# Codex gives a server hardly any of its environment, and a panel needs the user's logins.
_FOR_ADVISORS = """
    CODEX_HOME CODEX_API_KEY OPENAI_API_KEY OPENAI_BASE_URL CLAUDE_CONFIG_DIR CLAUDE_CODE_OAUTH_TOKEN
    ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN ANTHROPIC_BASE_URL ADVISOR_API_KEY HTTPS_PROXY NO_PROXY
"""


def steps(target: Target) -> list[Step]:
    handler = {"type": "command", "command": _hook_command(target)}
    hooks = [
        FileEdit(
            hooks_folder(target) / HOOKS_FILE, JsonItem(["hooks", event], {"hooks": [handler | settings]})
        )
        for event, settings in _HOOKS.items()
    ]
    servers = [server(target, tree) for tree in target.trees]
    return [protocol_step(target.project_folder / "AGENTS.md"), Step("Hooks", hooks), Step("Tools", servers)]


def server(target: Target, tree: Path) -> FileEdit:
    """Every worktree needs it: without a `.codex/` of its own, Codex runs neither servers nor hooks there."""
    return FileEdit(tree / CONFIG_FILE, TomlTable(["mcp_servers", SERVER], server_table(target)))


def server_table(target: Target) -> dict[str, object]:
    # Not `required`: a teammate who has not joined could then not start Codex at all.
    return {
        "command": "sh",
        "args": target.portable_server,
        "default_tools_approval_mode": "approve",
        "omit_tools_from": ["deferred"],
        "env_vars": _FOR_ADVISORS.split(),
    }


def trust_hooks(target: Target, tree: Path) -> Outcome:
    advice = [
        f"Start `codex` in {target.shown_folder(tree)}, or restart it.",
        "Its hooks run only if you trust the project.",
        "In a worktree that you add later, run `agentroom join` before you start it.",
    ]
    hashes = hook_hashes(target.project_folder, hooks_folder(target), _hook_command(target))
    if len(hashes) < len(_HOOKS):
        ask = "Codex will ask once whether to trust the new hooks. Until then `codex exec` skips them."
        return Outcome([], [*advice, ask])
    return Outcome([trust_step(hashes)], advice)


def trust_step(hashes: dict[str, str]) -> Step:
    tables = (TomlTable(["hooks", "state", key], {"trusted_hash": hash}) for key, hash in hashes.items())
    edits = [FileEdit(user_settings(), table, 0o600) for table in tables]
    return Step("Trust for these hooks and no others", edits)


def _hook_command(target: Target) -> str:
    return f"sh -c {shlex.quote(target.portable_source('hook'))}"
