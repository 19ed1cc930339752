"""Antigravity, as other projects describe it. They disagree by version, so this reads every known form."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from agentroom_cli.hosts import payloads
from agentroom_cli.hosts.events import HookEvent, HookKind, HookOutput, Reply
from agentroom_cli.hosts.per_worktree import PerWorktreeAdapter
from agentroom_cli.identity.membership import Membership
from agentroom_cli.install.edits import JsonEntry
from agentroom_cli.install.ledger import FileEdit
from agentroom_cli.install.target import SERVER, Outcome, Target

_HOOKS_FILE = ".agents/hooks.json"
_SERVERS_FILE = ".agents/mcp_config.json"
_HOOKS: dict[str, HookKind] = {
    "PreInvocation": "prompt",
    "PreToolUse": "before_tool",
    "PostToolUse": "after_tool",
    "Stop": "stop",
}
_EDIT_TOOLS = (
    "write_to_file",
    "replace_file_content",
    "multi_replace_file_content",
    "write_file",
    "edit_file",
)


class _Call(Struct):
    name: str = ""
    args: Any = None


class _Payload(Struct, rename="camel"):
    conversation_id: str
    workspace_paths: list[str]
    tool_call: _Call | None = field(default_factory=_Call)
    step_idx: int = 0


class Antigravity(PerWorktreeAdapter):
    name = "antigravity"
    title = "Antigravity"
    program = "agy"
    settings_files = (_HOOKS_FILE,)
    has_start_hook = False
    context_only_at = ("prompt",)

    def hook_edits(self, target: Target, tree: Path) -> list[FileEdit]:
        def definition(event: str) -> dict[str, object]:
            command = f"export {payloads.EVENT}={event}; {target.portable_run('hook')}"
            handler: dict[str, object] = {"type": "command", "command": command, "timeout": 10}
            return {"matcher": ".*", "hooks": [handler]} if "Tool" in event else handler

        return [
            FileEdit(tree / _HOOKS_FILE, JsonEntry([SERVER], {each: [definition(each)] for each in _HOOKS}))
        ]

    def server_edits(self, target: Target, tree: Path) -> list[FileEdit]:
        entry = {"command": "sh", "args": target.portable_server}
        return [FileEdit(tree / _SERVERS_FILE, JsonEntry(["mcpServers", SERVER], entry))]

    def follow_up(self, target: Target, membership: Membership) -> Outcome:
        return Outcome(
            [], [f"Open {target.shown_folder(membership.worktree)} in Antigravity, or restart it."]
        )

    def warning_script(self, warning: str) -> str:
        """Before a tool call, any output but a decision refuses the call."""
        return f'[ "${payloads.EVENT}" = PreInvocation ] && {payloads.echo(_told(warning))}'

    def read(self, data: bytes, environment: Mapping[str, str]) -> HookEvent | None:
        kind, payload = _HOOKS.get(environment.get(payloads.EVENT, "")), payloads.decode(data, _Payload)
        if payload is None or kind is None or not payload.workspace_paths:
            return None
        call = payload.tool_call or _Call()
        hook = HookEvent(
            kind=kind,
            session=payload.conversation_id,
            cwd=payload.workspace_paths[0],
            tool=call.name,
            call=str(payload.step_idx),
            # It comes before every call of the model, so it does not show that a person has spoken.
            from_host=True,
            # Some versions do not repeat the call after it.
            may_write=kind == "after_tool" and not call.name,
        )
        _read_call(hook, call.args)
        return hook

    def write(self, hook: HookEvent, reply: Reply) -> HookOutput:
        if hook.kind == "prompt":
            return payloads.output(_told(context) if (context := reply.context_with_warning) else {})
        reason = reply.nudge or reply.refusal
        return payloads.output(
            {"decision": reason and ("continue" if reply.nudge else "deny"), "reason": reason}
        )


def _told(text: str) -> dict[str, object]:
    return {"injectSteps": [{"ephemeralMessage": text}]}


def _read_call(hook: HookEvent, arguments: object) -> None:
    if hook.tool in _EDIT_TOOLS:
        hook.edits = list(filter(None, [payloads.text_at(arguments, "TargetFile", "Path")]))
    elif hook.tool == "run_command":
        hook.command = payloads.text_at(arguments, "CommandLine")
        hook.cwd = str(Path(hook.cwd, payloads.text_at(arguments, "Cwd") or ""))
        hook.cwd_is_session_folder = False
    elif hook.tool == "call_mcp_tool" and isinstance(arguments, dict):
        name = payloads.text_at(arguments, "ToolName") or ""
        if arguments.get("ServerName") == SERVER:
            hook.room_tool = name
        else:
            payloads.read_mcp_call(hook, name, arguments.get("Arguments"))
