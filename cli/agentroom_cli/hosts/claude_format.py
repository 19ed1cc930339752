"""The format of hook input and output that Claude Code defined and Codex adopted."""

import shlex
from collections.abc import Mapping

import msgspec
from msgspec import Raw, Struct

from agentroom_cli.hosts import payloads
from agentroom_cli.hosts.adapter import Adapter
from agentroom_cli.hosts.events import HookEvent, HookKind, HookOutput, Reply
from agentroom_cli.install.target import SERVER

_ROOM_TOOL = f"mcp__{SERVER}__"

# The events whose answer can add to the model's context.
CONTEXT_EVENTS: dict[HookKind, str] = {
    "start": "SessionStart",
    "subagent_start": "SubagentStart",
    "prompt": "UserPromptSubmit",
    "before_tool": "PreToolUse",
    "after_tool": "PostToolUse",
}


class Payload(Struct):
    """The fields that we use. File contents and command output are skipped, never built."""

    hook_event_name: str
    session_id: str
    cwd: str
    transcript_path: str | None = None
    agent_id: str | None = None
    tool_name: str = ""
    tool_use_id: str = ""
    tool_input: Raw = Raw(b"{}")
    prompt: str = ""
    notification_type: str = ""


class ToolInput(Struct):
    file_path: str | None = None
    notebook_path: str | None = None
    command: str | None = None


class ClaudeFormatAdapter(Adapter):
    has_hooks = is_usual = can_be_woken = takes_page_answers = True
    # The host's events that we use, by their names in a payload.
    kinds: Mapping[str, HookKind]

    def read(self, data: bytes, environment: Mapping[str, str]) -> HookEvent | None:
        payload = payloads.decode(data, Payload)
        if payload is None or payload.hook_event_name not in self.kinds:
            return None
        name = payload.tool_name
        hook = HookEvent(
            kind=self.kinds[payload.hook_event_name],
            session=payload.session_id,
            cwd=payload.cwd,
            transcript=payload.transcript_path or "",
            subagent=payload.agent_id,
            tool=name,
            room_tool=name.removeprefix(_ROOM_TOOL) if name.startswith(_ROOM_TOOL) else "",
            call=payload.tool_use_id,
            prompt=payload.prompt,
        )
        tool = _tool_input(payload)
        if hook.kind == "permission":
            hook.asks = _spelled_out(payload, tool)
        if name.startswith("mcp__") and not hook.room_tool:
            payloads.read_mcp_call(hook, name.rpartition("__")[2], _mcp_arguments(payload))
        return self.complete(hook, payload, tool)

    def is_aside(self, hook: HookEvent) -> bool:
        """The one that picks a title has no transcript."""
        return not (hook.transcript or hook.tool)

    def warning_script(self, warning: str) -> str:
        answer = hook_output("EVENT", context=warning, systemMessage=warning).stdout.decode()
        before, _, after = map(shlex.quote, answer.partition("EVENT"))
        return (
            """event=$(sed -n 's/.*"hook_event_name": *"\\([A-Za-z]*\\)".*/\\1/p')\n"""
            'case "$event" in SessionStart | UserPromptSubmit | PreToolUse)\n'
            f'  echo {before}"$event"{after}\nesac'
        )

    def complete(self, hook: HookEvent, payload: Payload, tool: ToolInput) -> HookEvent | None:
        """Adds what each host writes in its own way."""
        return hook


def _tool_input(payload: Payload) -> ToolInput:
    # The arguments of an MCP tool are its server's to name, so `command` and `file_path` may mean anything.
    if payload.tool_name.startswith("mcp__"):
        return ToolInput()
    try:
        return msgspec.json.decode(payload.tool_input, type=ToolInput)
    except (msgspec.DecodeError, ValueError):
        return ToolInput()


def _mcp_arguments(payload: Payload) -> dict[str, object]:
    try:
        return msgspec.json.decode(payload.tool_input, type=dict[str, object])
    except (msgspec.DecodeError, ValueError):
        return {}


def _spelled_out(payload: Payload, tool: ToolInput) -> str:
    if payload.tool_name in ("Bash", "apply_patch") and tool.command:
        return tool.command
    return msgspec.json.format(bytes(payload.tool_input)).decode(errors="replace")


def permission_output(reply: Reply) -> HookOutput:
    if not (reply.allows or reply.refusal):
        return HookOutput()
    decision = {"behavior": "allow"} if reply.allows else {"behavior": "deny", "message": reply.refusal}
    specific = {"hookEventName": "PermissionRequest", "decision": decision}
    return HookOutput(stdout=msgspec.json.encode({"hookSpecificOutput": specific}))


def hook_output(
    payload: str, *, context: str = "", refusal: str = "", wake_file: str = "", **outer: str
) -> HookOutput:
    """Leaves out what is empty: Codex discards an answer for one empty reason or one key too many.

    There is no way to say "allow" here, since that would skip the user's own permission prompt.
    """
    specific: dict[str, object] = {"additionalContext": context} if context else {}
    if wake_file:
        specific["watchPaths"] = [wake_file]
    if refusal:
        specific |= {"permissionDecision": "deny", "permissionDecisionReason": refusal}
    answer: dict[str, object] = {key: value for key, value in outer.items() if value}
    if specific:
        answer["hookSpecificOutput"] = {"hookEventName": payload, **specific}
    return HookOutput(stdout=msgspec.json.encode(answer) if answer else b"")
