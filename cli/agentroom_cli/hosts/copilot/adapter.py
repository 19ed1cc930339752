"""How Copilot CLI's hooks are read and answered, and how its sessions are woken."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from agentroom_cli.apply_patch import patched_files
from agentroom_cli.errors import CommandError
from agentroom_cli.hosts import payloads
from agentroom_cli.hosts.acp_setup import AcpSetup
from agentroom_cli.hosts.copilot import settings
from agentroom_cli.hosts.copilot.connectors import CopilotConnectors
from agentroom_cli.hosts.events import HookEvent, HookKind, HookOutput, Reply, Terminal
from agentroom_cli.hosts.per_worktree import PerWorktreeAdapter
from agentroom_cli.identity.membership import Membership
from agentroom_cli.install.instructions import agents_or_claudes_file
from agentroom_cli.install.ledger import FileEdit
from agentroom_cli.install.target import SERVER, Outcome, Target

# `permissionRequest` is left out. It runs even where nobody would be asked, so it cannot wait for the page.
_HOOKS: dict[str, HookKind] = {
    "sessionStart": "start",
    "userPromptSubmitted": "prompt",
    "preToolUse": "before_tool",
    "notification": "permission",
    "postToolUse": "after_tool",
    "postToolUseFailure": "after_tool",
    "agentStop": "stop",
    "sessionEnd": "end",
}
_FROM_EXTENSION: dict[str, HookKind] = {"listen": "moved", "idle": "halt", "wakeCheck": "wake_check"}
_LISTENS = "AGENTROOM_LISTENS"


class _Payload(Struct, rename="camel"):
    session_id: str
    cwd: str
    parent_agent_id: str | None = None
    tool_name: str = ""
    tool_args: Any = None
    prompt: str = ""
    notification_type: str = field(default="", name="notification_type")


class Copilot(PerWorktreeAdapter):
    name = program = "copilot"
    title = "Copilot CLI"
    tested_version = "1.0.102"
    connectors = CopilotConnectors()
    settings_files = (settings.HOOKS_FILE, settings.EXTENSION_FILE)
    can_be_woken = True
    hook_variable = "COPILOT_PROJECT_DIR"
    also_runs_hooks_of = ("claude-code",)

    def protocol_file(self, root: Path) -> Path:
        return agents_or_claudes_file(root)

    def hook_edits(self, target: Target, tree: Path) -> list[FileEdit]:
        return settings.hooks(target, tree, list(_HOOKS))

    def server_edits(self, target: Target, tree: Path) -> list[FileEdit]:
        return [settings.server(target, tree)]

    def follow_up(self, target: Target, membership: Membership) -> Outcome:
        advice = [
            f"Start `copilot` in {target.shown_folder(membership.worktree)}, or restart it.",
            "Its hooks run only if you trust the folder. Messages wake it only under `--experimental`.",
        ]
        return Outcome([], advice)

    def warning_script(self, warning: str) -> str:
        return payloads.echo({"additionalContext": warning})

    def user_settings(self, target: Target) -> list[Path]:
        return [target.project_folder / settings.SHARED_SERVERS_FILE]

    def settings_problems(self, target: Target) -> Iterator[CommandError]:
        return settings.problems(target)

    def trust_problems(self, target: Target) -> Iterator[CommandError]:
        return settings.trust_problems(target)

    def acp(self, target: Target) -> AcpSetup:
        # It drops the servers that a session is given, and a project's unless the folder is trusted.
        servers = json.dumps({"mcpServers": {SERVER: settings.server_entry(target)}})
        return AcpSetup(
            start=["--acp", "--additional-mcp-config", servers, "--allow-tool", SERVER],
            sign_in="copilot login",
            environment={payloads.HIRED: "1"},
            reports_total_usage=True,
        )

    def read(self, data: bytes, environment: Mapping[str, str]) -> HookEvent | None:
        event, payload = environment.get(payloads.EVENT, ""), payloads.decode(data, _Payload)
        kind = (_HOOKS | _FROM_EXTENSION).get(event)
        if payload is None or kind is None:
            return None
        is_other_notification = kind == "permission" and payload.notification_type != "permission_prompt"
        # A hired one reports the end of its session after every turn.
        is_false_end = kind == "end" and payloads.HIRED in environment
        if is_other_notification or is_false_end or (kind == "stop" and payload.parent_agent_id):
            return None
        hook = HookEvent(
            kind=kind,
            session=payload.parent_agent_id or payload.session_id,
            cwd=payload.cwd,
            subagent=payload.session_id if payload.parent_agent_id else None,
            tool=payload.tool_name,
            call=payloads.call_id(payload.tool_name, payload.tool_args),
            prompt=payload.prompt,
            from_host=payloads.is_our_prompt(payload.prompt),
            failed=event == "postToolUseFailure",
        )
        _read_call(hook, payload.tool_args)
        return hook

    def write(self, hook: HookEvent, reply: Reply) -> HookOutput:
        if hook.kind in _FROM_EXTENSION.values():
            return payloads.output({"wake_file": reply.wake_file, "nudge": reply.nudge})
        if hook.kind == "stop":
            return payloads.output({"decision": reply.nudge and "block", "reason": reply.nudge})
        if reply.refusal and hook.kind == "before_tool":
            reason = f"{reply.refusal}\n\n{reply.context}".strip()
            return payloads.output({"permissionDecision": "deny", "permissionDecisionReason": reason})
        # No setting lets a server's tools run unasked, as one does in the other hosts.
        is_ours = hook.kind == "before_tool" and hook.room_tool
        return payloads.output(
            {"permissionDecision": is_ours and "allow", "additionalContext": reply.context_with_warning}
        )

    def terminal(self, hook: HookEvent, earlier: Terminal | None) -> Terminal:
        """Only the extension's own calls show that it runs."""
        listens = _LISTENS in hook.environment or (earlier is not None and self.is_attended(earlier))
        return Terminal(hook.session, "", {_LISTENS: "1"} if listens else {})

    def is_attended(self, terminal: Terminal) -> bool:
        return _LISTENS in terminal.environment


def _read_call(hook: HookEvent, arguments: object) -> None:
    server, _, short_name = hook.tool.rpartition("-")
    file = payloads.text_at(arguments, "path")
    if server == SERVER:
        hook.room_tool = short_name
    elif server:
        payloads.read_mcp_call(hook, short_name, arguments)
    elif hook.tool == "apply_patch":
        hook.edits = patched_files(
            arguments if isinstance(arguments, str) else payloads.text_at(arguments, "input") or ""
        )
    elif hook.tool in ("create", "edit") and file:
        hook.edits = [file]
    elif hook.tool == "bash":
        hook.command = payloads.text_at(arguments, "command")
    else:
        hook.file = file
