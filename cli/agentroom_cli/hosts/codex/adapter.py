"""How Codex's hooks are read and answered, and how its sessions are woken."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import MappingProxyType

from agentroom_cli.apply_patch import patched_files
from agentroom_cli.conversations.transcript import Item
from agentroom_cli.errors import CommandError
from agentroom_cli.hosts.acp_setup import AcpSetup, NpmAdapter
from agentroom_cli.hosts.claude_format import (
    CONTEXT_EVENTS,
    ClaudeFormatAdapter,
    Payload,
    ToolInput,
    hook_output,
    permission_output,
)
from agentroom_cli.hosts.codex import checks, login, settings, transcript
from agentroom_cli.hosts.codex.connectors import OVERRIDES, PROGRAM, CodexConnectors
from agentroom_cli.hosts.events import HookEvent, HookOutput, Reply, Terminal
from agentroom_cli.identity.membership import Membership
from agentroom_cli.install.ledger import FileEdit
from agentroom_cli.install.target import SERVER, Outcome, Step, Target

_REFUSED = "agentroom refused this call. Its note beside this result says why."


class Codex(ClaudeFormatAdapter):
    name = "codex"
    title = "Codex"
    program = "codex"
    tested_version = "0.177.3"
    connectors = CodexConnectors()
    settings_files = (settings.HOOKS_FILE, settings.CONFIG_FILE)
    call_id_key = "callId"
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

    def acp(self, target: Target) -> AcpSetup:
        # A worktree's own settings lack our server where git tracks them.
        overrides = {"mcp_servers": {SERVER: settings.server_table(target)}}
        return AcpSetup(
            start=NpmAdapter("@agentclientprotocol/codex-acp", "2.13.0", 20, PROGRAM),
            asking_mode="read-only",
            editing_mode="workspace-write",
            sign_in="codex login",
            cheap_model="gpt-6-luna",
            environment={OVERRIDES: json.dumps(overrides)},
        )

    def payer(self) -> str:
        return login.payer()

    def read_transcript(self, line: bytes) -> list[Item]:
        return transcript.read_line(line)

    def complete(self, hook: HookEvent, payload: Payload, tool: ToolInput) -> HookEvent:
        hook.cwd_is_session_folder = not hook.tool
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
        if hook.kind == "before_tool" and reply.refusal:
            # A model that calls tools from a script may never print the reason, but context always arrives.
            context = f"{reply.refusal}\n\n{reply.context}".strip()
            return hook_output(payload, context=context, refusal=_REFUSED, systemMessage=reply.warning)
        return hook_output(payload, context=reply.context if payload else "", systemMessage=reply.warning)

    def is_attended(self, terminal: Terminal) -> bool:
        """Only the head of its transcript tells `codex exec` apart."""
        with suppress(OSError, ValueError, KeyError), Path(terminal.transcript).open("rb") as file:
            return bool(json.loads(file.readline())["payload"]["source"] != "exec")
        return False

    def wake_command(self, terminal: Terminal, nudge: str) -> list[str]:
        return ["codex", "queue", f"--thread={terminal.session}", f"--message={nudge}"]

    def steps(self, target: Target) -> list[Step]:
        return settings.steps(target)

    def follow_up(self, target: Target, membership: Membership) -> Outcome:
        return settings.trust_hooks(target, membership.worktree)

    def likely_follow_up(self, target: Target) -> list[Step]:
        return [settings.trust_step({str(target.clone.root): ""})]

    def worktree_edits(self, target: Target, tree: Path) -> list[FileEdit]:
        return [settings.server(target, tree)]

    def trust_problems(self, target: Target) -> Iterator[CommandError]:
        return checks.trust_problems(target)

    def user_settings(self, target: Target) -> list[Path]:
        return [checks.REQUIREMENTS, checks.user_settings()]

    def settings_problems(self, target: Target) -> Iterator[CommandError]:
        return checks.settings_problems(target)
