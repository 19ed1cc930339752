"""Cursor's editor and command line, as their docs and their users describe them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

from agentroom_cli.hosts import payloads
from agentroom_cli.hosts.events import HookEvent, HookKind, HookOutput, Reply
from agentroom_cli.hosts.per_worktree import PerWorktreeAdapter
from agentroom_cli.identity.membership import Membership
from agentroom_cli.install.edits import JsonEntry, JsonItem
from agentroom_cli.install.ledger import FileEdit
from agentroom_cli.install.target import SERVER, Outcome, Target
from agentroom_hub.protocol.operations import OPERATIONS

_HOOKS_FILE = ".cursor/hooks.json"
_SERVERS_FILE = ".cursor/mcp.json"
# One name that Cursor does not know makes it ignore the whole file.
_HOOKS: dict[str, HookKind] = {
    "sessionStart": "start",
    "beforeSubmitPrompt": "prompt",
    "preToolUse": "before_tool",
    "postToolUse": "after_tool",
    "postToolUseFailure": "after_tool",
    "stop": "stop",
    "sessionEnd": "end",
}


class _Payload(Struct):
    hook_event_name: str
    conversation_id: str
    workspace_roots: list[str] = []
    cwd: str | None = None
    tool_name: str = ""
    tool_use_id: str = ""
    tool_input: Any = None
    prompt: str = ""
    status: str = "completed"


class Cursor(PerWorktreeAdapter):
    name = "cursor"
    title = "Cursor"
    program = "cursor-agent"
    settings_files = (_HOOKS_FILE,)
    context_only_at = ("start", "after_tool")
    hook_variable = "CURSOR_PROJECT_DIR"
    also_runs_hooks_of = ("claude-code",)

    def hook_edits(self, target: Target, tree: Path) -> list[FileEdit]:
        handler = {"command": target.portable_run("hook"), "timeout": 10}
        file = tree / _HOOKS_FILE
        return [
            FileEdit(file, JsonEntry(["version"], 1, allows_comments=True, stays_for_others=True)),
            *(FileEdit(file, JsonItem(["hooks", event], handler, allows_comments=True)) for event in _HOOKS),
        ]

    def server_edits(self, target: Target, tree: Path) -> list[FileEdit]:
        # The editor starts a server in a folder of its own choosing.
        script = f'cd "$0" 2>/dev/null; {target.portable_server[1]}'
        entry = {"command": "sh", "args": ["-c", script, "${workspaceFolder}"]}
        return [
            FileEdit(tree / _SERVERS_FILE, JsonEntry(["mcpServers", SERVER], entry, allows_comments=True))
        ]

    def follow_up(self, target: Target, membership: Membership) -> Outcome:
        folder = target.shown_folder(membership.worktree)
        return Outcome([], [f"Open {folder} in Cursor, or restart it, and allow the MCP server {SERVER}."])

    def warning_script(self, warning: str) -> str:
        return payloads.echo({"additional_context": warning})

    def read(self, data: bytes, environment: Mapping[str, str]) -> HookEvent | None:
        payload = payloads.decode(data, _Payload)
        if payload is None or (kind := _HOOKS.get(payload.hook_event_name)) is None:
            return None
        folders = (payload.cwd, environment.get(self.hook_variable), *payload.workspace_roots)
        hook = HookEvent(
            kind="halt" if kind == "stop" and payload.status != "completed" else kind,
            session=payload.conversation_id,
            cwd=next(filter(None, folders), ""),
            cwd_is_session_folder=not payload.tool_name,
            tool=payload.tool_name,
            call=payload.tool_use_id,
            prompt=payload.prompt,
            from_host=payloads.is_our_prompt(payload.prompt),
            failed=payload.hook_event_name == "postToolUseFailure",
        )
        _read_call(hook, payload.tool_input)
        return hook

    def write(self, hook: HookEvent, reply: Reply) -> HookOutput:
        if reply.refusal:
            # The docs give the model `agent_message`, and one version gave it only `user_message`.
            words = {"user_message": reply.refusal, "agent_message": reply.refusal}
            return payloads.output({"permission": "deny", **words})
        context = reply.context_with_warning if hook.kind in self.context_only_at else ""
        return payloads.output({"additional_context": context, "followup_message": reply.nudge})


def _read_call(hook: HookEvent, arguments: object) -> None:
    file = payloads.text_at(arguments, "file_path", "path")
    if hook.tool.startswith("MCP:"):
        # It does not say which server has the tool.
        if (name := hook.tool.removeprefix("MCP:")) in OPERATIONS and OPERATIONS[name].is_tool:
            hook.room_tool = name
        else:
            payloads.read_mcp_call(hook, name, arguments)
    elif hook.tool in ("Write", "Delete") and file:
        hook.edits = [file]
    elif hook.tool == "Shell":
        hook.command = payloads.text_at(arguments, "command")
    else:
        hook.file = file
