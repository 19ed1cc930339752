"""How Gemini CLI's hooks are read and answered."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

from agentroom_cli.errors import CommandError
from agentroom_cli.hosts import payloads
from agentroom_cli.hosts.acp_setup import AcpSetup
from agentroom_cli.hosts.events import HookEvent, HookKind, HookOutput, Reply
from agentroom_cli.hosts.gemini import settings
from agentroom_cli.hosts.gemini.connectors import GeminiConnectors
from agentroom_cli.hosts.per_worktree import PerWorktreeAdapter
from agentroom_cli.identity.membership import Membership
from agentroom_cli.install.ledger import FileEdit
from agentroom_cli.install.target import SERVER, Outcome, Step, Target

_HOOKS: dict[str, HookKind] = {
    "SessionStart": "start",
    "BeforeAgent": "prompt",
    "BeforeTool": "before_tool",
    "Notification": "permission",
    "AfterTool": "after_tool",
    "AfterAgent": "stop",
    "SessionEnd": "end",
}


class _McpTool(Struct):
    server_name: str
    tool_name: str


class _Payload(Struct):
    hook_event_name: str
    session_id: str
    cwd: str
    tool_name: str = ""
    tool_input: Any = None
    mcp_context: _McpTool | None = None
    prompt: str = ""
    notification_type: str = "ToolPermission"


class Gemini(PerWorktreeAdapter):
    name = program = "gemini"
    title = "Gemini CLI"
    tested_version = "0.72.0"
    connectors = GeminiConnectors()
    settings_files = (settings.FILE,)
    instructions_file = "GEMINI.md"
    skips_git_hooks = True
    context_only_at = ("start", "prompt", "after_tool")

    def hook_edits(self, target: Target, tree: Path) -> list[FileEdit]:
        return settings.hooks(target, tree, _HOOKS)

    def server_edits(self, target: Target, tree: Path) -> list[FileEdit]:
        return [settings.server(target, tree)]

    def steps(self, target: Target) -> list[Step]:
        return [*super().steps(target), settings.warning_step(target)]

    def follow_up(self, target: Target, membership: Membership) -> Outcome:
        advice = [
            f"Start `gemini` in {target.shown_folder(membership.worktree)} itself, or restart it.",
            "Its hooks run only if you trust the folder. Nothing can wake it while it is idle.",
        ]
        return Outcome([], advice)

    def warning_script(self, warning: str) -> str:
        return payloads.echo({"systemMessage": warning})

    def user_settings(self, target: Target) -> list[Path]:
        return settings.files(target)

    def settings_problems(self, target: Target) -> Iterator[CommandError]:
        return settings.problems(target)

    def trust_problems(self, target: Target) -> Iterator[CommandError]:
        return settings.trust_problems(target)

    def acp(self, target: Target) -> AcpSetup:
        return AcpSetup(
            # In any other mode it would edit without asking, and so unchecked.
            start=["--acp", "--approval-mode", "default"],
            sign_in="gemini",
            # In a folder that it does not trust, it drops every MCP server.
            environment={"GEMINI_CLI_TRUST_WORKSPACE": "true"},
            skips_tool_hooks=True,
        )

    def read(self, data: bytes, environment: Mapping[str, str]) -> HookEvent | None:
        payload = payloads.decode(data, _Payload)
        if payload is None or payload.notification_type != "ToolPermission":
            return None
        if (kind := _HOOKS.get(payload.hook_event_name)) is None:
            return None
        hook = HookEvent(
            kind=kind,
            session=payload.session_id,
            cwd=payload.cwd,
            tool=payload.tool_name,
            call=payloads.call_id(payload.tool_name, payload.tool_input),
            prompt=payload.prompt,
            from_host=payloads.is_our_prompt(payload.prompt),
        )
        _read_call(hook, payload)
        return hook

    def write(self, hook: HookEvent, reply: Reply) -> HookOutput:
        reason = reply.nudge if hook.kind == "stop" else reply.refusal
        return payloads.output(
            {
                "decision": reason and "deny",
                "reason": reason,
                "hookSpecificOutput": reply.context and {"additionalContext": reply.context},
                "systemMessage": reply.warning,
            }
        )


def _read_call(hook: HookEvent, payload: _Payload) -> None:
    arguments, mcp = payload.tool_input, payload.mcp_context
    file = payloads.text_at(arguments, "file_path")
    if mcp and mcp.server_name == SERVER:
        hook.room_tool = mcp.tool_name
    elif mcp:
        payloads.read_mcp_call(hook, mcp.tool_name, arguments)
    elif hook.tool in ("write_file", "replace") and file:
        hook.edits = [file]
    elif hook.tool == "run_shell_command":
        hook.command = payloads.text_at(arguments, "command")
        hook.cwd = str(Path(hook.cwd, payloads.text_at(arguments, "dir_path") or ""))
        hook.cwd_is_session_folder = False
    else:
        hook.file = file
