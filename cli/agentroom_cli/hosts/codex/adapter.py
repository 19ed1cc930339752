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
from agentroom_cli.hosts.events import HookOutput, Moment, Reply, Terminal
from agentroom_cli.identity.membership import Membership
from agentroom_cli.install.edits import JsonItem, TomlTable
from agentroom_cli.install.instructions import protocol_step
from agentroom_cli.install.ledger import Part
from agentroom_cli.install.target import SERVER, Outcome, Site, Step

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
    occasions = MappingProxyType(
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

    def complete(self, moment: Moment, event: Payload, tool: ToolInput) -> Moment:
        if moment.tool == "apply_patch":
            moment.edits = patched_files(tool.command or "")
        else:
            moment.command = tool.command
        return moment

    def write(self, moment: Moment, reply: Reply) -> HookOutput:
        if moment.occasion == "permission":
            return permission_output(reply)
        if moment.occasion == "stop":
            # The reason reaches the model as its user's words, so nobody else's may go with it.
            decision = "block" if reply.nudge else ""
            return hook_output("Stop", decision=decision, reason=reply.nudge, systemMessage=reply.warning)
        if moment.occasion in ("halt", "end"):
            return HookOutput()
        event = CONTEXT_EVENTS.get(moment.occasion, "")
        return hook_output(
            event,
            context=reply.context if event else "",
            refusal=reply.refusal if moment.occasion == "before_tool" else "",
            systemMessage=reply.warning,
        )

    def is_attended(self, terminal: Terminal) -> bool:
        """Only the head of its transcript tells `codex exec` apart."""
        with suppress(OSError, ValueError, KeyError), Path(terminal.transcript).open("rb") as transcript:
            return bool(json.loads(transcript.readline())["payload"]["source"] != "exec")
        return False

    def wake_command(self, terminal: Terminal, nudge: str) -> list[str]:
        return ["codex", "queue", f"--thread={terminal.session}", f"--message={nudge}"]

    def steps(self, site: Site) -> list[Step]:
        """Teams commit `.codex/`, so nothing that goes there is about this machine."""
        root = site.clone.root
        handler = {"type": "command", "command": _hook_command(site)}
        hooks = [
            Part(root / ".codex/hooks.json", JsonItem(["hooks", event], {"hooks": [handler | settings]}))
            for event, settings in _HOOKS.items()
        ]
        # A linked tree needs a `.codex/` of its own, both for servers and to run the main tree's hooks.
        trees = [root, *site.clone.linked_trees()]
        servers = [Part(tree / ".codex/config.toml", _server(site)) for tree in trees]
        return [protocol_step(root / "AGENTS.md"), Step("Hooks", hooks), Step("Tools", servers)]

    def follow_up(self, site: Site, membership: Membership) -> Outcome:
        start = "Start `codex` in this clone, or restart it. Its hooks run only if you trust the project."
        hashes = hook_hashes(site.clone.root, _hook_command(site))
        if len(hashes) < len(_HOOKS):
            ask = "Codex will ask once whether to trust the new hooks. Until then `codex exec` skips them."
            return Outcome([], [start, ask])
        return Outcome([_trust(hashes)], [start])

    def likely_follow_up(self, site: Site) -> list[Step]:
        return [_trust({str(site.clone.root): ""})]


def _hook_command(site: Site) -> str:
    return f"sh -c {shlex.quote(site.portable_hook)}"


def _server(site: Site) -> TomlTable:
    # Not `required`: a teammate who has not joined could then not start Codex at all.
    server = {
        "command": "sh",
        "args": ["-c", site.portable("mcp", 'exec sh "$f"')],
        "default_tools_approval_mode": "approve",
        "omit_tools_from": ["deferred"],
        "env_vars": _FOR_ADVISORS.split(),
    }
    return TomlTable(["mcp_servers", SERVER], server)


def _trust(hashes: dict[str, str]) -> Step:
    settings = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex") / "config.toml"
    tables = (TomlTable(["hooks", "state", key], {"trusted_hash": hash}) for key, hash in hashes.items())
    return Step("Trust for these hooks and no others", [Part(settings, table, 0o600) for table in tables])
