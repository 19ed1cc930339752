"""Codex."""

import json
import os
import shlex
from contextlib import suppress
from pathlib import Path
from types import MappingProxyType

from agentroom_cli.apply_patch import patched_files
from agentroom_cli.hosts.adapter import (
    CONTEXT_EVENTS,
    Adapter,
    Payload,
    ToolInput,
    hook_output,
    permission_output,
)
from agentroom_cli.hosts.codex.hook_hashes import hook_hashes
from agentroom_cli.hosts.events import HookEvent, HookOutput, Reply, Terminal
from agentroom_cli.identity.membership import Membership
from agentroom_cli.install.edits import JsonItem, TomlTable
from agentroom_cli.install.instructions import protocol_step
from agentroom_cli.install.ledger import FileEdit
from agentroom_cli.install.target import SERVER, Outcome, Step, Target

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


class Codex(Adapter):
    kinds = MappingProxyType(
        {
            "SessionStart": "start",
            "SubagentStart": "subagent_start",
            "UserPromptSubmit": "prompt",
            "PreToolUse": "before_tool",
            "PermissionRequest": "permission",
            "PostToolUse": "after_tool",
            "Stop": "stop",
            "Interrupt": "halt",
            "SessionEnd": "end",
        }
    )
    wakes_with = ("PATH", "HOME", "CODEX_HOME", "TMPDIR", "XDG_RUNTIME_DIR")

    def complete(self, hook: HookEvent, payload: Payload, tool: ToolInput) -> HookEvent:
        if hook.tool == "apply_patch":
            hook.edits = patched_files(tool.command or "")
        else:
            hook.command = tool.command
        return hook

    def write(self, hook: HookEvent, reply: Reply) -> HookOutput:
        if hook.kind == "permission":
            return permission_output(reply)
        if hook.kind == "stop":
            # The reason reaches the model as its user's words, so nobody else's may go with it.
            decision = "block" if reply.nudge else ""
            return hook_output("Stop", decision=decision, reason=reply.nudge, systemMessage=reply.warning)
        if hook.kind in ("halt", "end"):
            return HookOutput()
        payload = CONTEXT_EVENTS.get(hook.kind, "")
        return hook_output(
            payload,
            context=reply.context if payload else "",
            refusal=reply.refusal if hook.kind == "before_tool" else "",
            systemMessage=reply.warning,
        )

    def is_attended(self, terminal: Terminal) -> bool:
        """Only the head of its transcript tells `codex exec` apart."""
        with suppress(OSError, ValueError, KeyError), Path(terminal.transcript).open("rb") as transcript:
            return bool(json.loads(transcript.readline())["payload"]["source"] != "exec")
        return False

    def wake_command(self, terminal: Terminal, nudge: str) -> list[str]:
        return ["codex", "queue", f"--thread={terminal.session}", f"--message={nudge}"]

    def steps(self, target: Target) -> list[Step]:
        """Teams commit `.codex/`, so nothing that goes there is about this machine."""
        root = target.clone.root
        handler = {"type": "command", "command": _hook_command(target)}
        hooks = [
            FileEdit(
                root / ".codex/hooks.json", JsonItem(["hooks", payload], {"hooks": [handler | settings]})
            )
            for payload, settings in _HOOKS.items()
        ]
        # A linked tree needs a `.codex/` of its own, both for servers and to run the main tree's hooks.
        trees = [root, *target.clone.linked_trees()]
        servers = [FileEdit(tree / ".codex/config.toml", _server(target)) for tree in trees]
        return [protocol_step(root / "AGENTS.md"), Step("Hooks", hooks), Step("Tools", servers)]

    def follow_up(self, target: Target, membership: Membership) -> Outcome:
        start = "Start `codex` in this clone, or restart it. Its hooks run only if you trust the project."
        hashes = hook_hashes(target.clone.root, _hook_command(target))
        if len(hashes) < len(_HOOKS):
            ask = "Codex will ask once whether to trust the new hooks. Until then `codex exec` skips them."
            return Outcome([], [start, ask])
        return Outcome([_trust(hashes)], [start])

    def likely_follow_up(self, target: Target) -> list[Step]:
        return [_trust({str(target.clone.root): ""})]


def _hook_command(target: Target) -> str:
    return f"sh -c {shlex.quote(target.portable_hook)}"


def _server(target: Target) -> TomlTable:
    # Not `required`: a teammate who has not joined could then not start Codex at all.
    server = {
        "command": "sh",
        "args": ["-c", target.portable("mcp", 'exec sh "$f"')],
        "default_tools_approval_mode": "approve",
        "omit_tools_from": ["deferred"],
        "env_vars": _FOR_ADVISORS.split(),
    }
    return TomlTable(["mcp_servers", SERVER], server)


def _trust(hashes: dict[str, str]) -> Step:
    settings = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex") / "config.toml"
    tables = (TomlTable(["hooks", "state", key], {"trusted_hash": hash}) for key, hash in hashes.items())
    return Step("Trust for these hooks and no others", [FileEdit(settings, table, 0o600) for table in tables])
