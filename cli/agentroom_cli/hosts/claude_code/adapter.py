"""Claude Code."""

import os
import shlex
from contextlib import suppress
from pathlib import Path
from types import MappingProxyType

from agentroom_cli.git.clone import is_tracked
from agentroom_cli.hosts.adapter import (
    CONTEXT_EVENTS,
    Adapter,
    Payload,
    ToolInput,
    hook_output,
    permission_output,
)
from agentroom_cli.hosts.events import WAKE_FILE, HookEvent, HookOutput, Reply, Terminal
from agentroom_cli.identity.membership import Membership
from agentroom_cli.install.edits import JsonEntry, JsonItem
from agentroom_cli.install.instructions import protocol_step
from agentroom_cli.install.ledger import FileEdit
from agentroom_cli.install.target import SERVER, Outcome, Step, Target

_EDIT_TOOLS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
# These raise a permission prompt too, but want more than a yes or a no.
_CONVERSATIONS = ("AskUserQuestion", "ExitPlanMode")
_TAIL_BYTES = 32 * 1024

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


class ClaudeCode(Adapter):
    kinds = MappingProxyType(
        {
            "SessionStart": "start",
            "SubagentStart": "subagent_start",
            "UserPromptSubmit": "prompt",
            "PreToolUse": "before_tool",
            "PermissionRequest": "permission",
            "PostToolUse": "after_tool",
            "PostToolUseFailure": "after_tool",
            "Stop": "stop",
            "StopFailure": "halt",
            "Notification": "halt",
            "FileChanged": "wake_check",
            "CwdChanged": "moved",
            "SessionEnd": "end",
        }
    )
    shows_context_at_stop = True
    wakes_with = ("CLAUDE_CODE_SESSION_ATTENDED",)

    def complete(self, hook: HookEvent, payload: Payload, tool: ToolInput) -> HookEvent | None:
        if payload.hook_event_name == "Notification" and payload.notification_type != "idle_prompt":
            return None
        if hook.tool in _CONVERSATIONS:
            hook.asks = ""
        file = tool.file_path or tool.notebook_path
        if file and hook.tool in _EDIT_TOOLS:
            hook.edits = [file]
        else:
            hook.file, hook.command = file, tool.command
        hook.failed = payload.hook_event_name == "PostToolUseFailure"
        # Wakes, and subagents that finish, come as prompts too.
        hook.from_host = hook.prompt.startswith("<task-notification>")
        return hook

    def write(self, hook: HookEvent, reply: Reply) -> HookOutput:
        if hook.kind == "permission":
            return permission_output(reply)
        if hook.kind == "wake_check":
            return HookOutput(stderr=reply.nudge.encode(), status=2) if reply.nudge else HookOutput()
        if hook.kind == "stop":
            # Any context continues the turn, and unlike a "block" it is not shown as an error.
            context = f"{reply.context}\n\n{reply.nudge}".strip() if reply.nudge else ""
            return hook_output("Stop", context=context, systemMessage=reply.warning)
        if hook.kind == "moved":
            return hook_output("CwdChanged", wake_file=reply.wake_file)
        payload = CONTEXT_EVENTS.get(hook.kind, "")
        return hook_output(
            "PostToolUseFailure" if hook.failed else payload,
            context=reply.context if payload else "",
            refusal=reply.refusal if hook.kind == "before_tool" else "",
            wake_file=reply.wake_file,
            systemMessage=reply.warning,
        )

    def approval_seconds(self, hook: HookEvent) -> int:
        """The terminal asks at the same time, except for a subagent, whose dialog waits for the hook."""
        return 30 if hook.subagent else 600

    def is_attended(self, terminal: Terminal) -> bool:
        return terminal.environment.get("CLAUDE_CODE_SESSION_ATTENDED") == "1"

    def stopped_silently(self, terminal: Terminal) -> bool:
        """Esc, and No at a permission prompt, show only in the transcript."""
        with suppress(OSError), Path(terminal.transcript).open("rb") as transcript:
            transcript.seek(max(transcript.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
            said = [line for line in transcript if b'"type":"user"' in line or b'"type":"assistant"' in line]
            return bool(said) and b'"text":"[Request interrupted by user' in said[-1]
        return False

    def steps(self, target: Target) -> list[Step]:
        # The one settings file that is read from a subfolder and from a linked worktree too.
        settings = target.clone.root / ".claude/settings.local.json"
        command = _hook_command(target, portable=is_tracked(settings))
        hooks = [
            FileEdit(settings, JsonItem(["hooks", payload], _group(payload, command))) for payload in _HOOKS
        ]
        allow = FileEdit(settings, JsonItem(["permissions", "allow"], f"mcp__{SERVER}"))
        return [
            protocol_step(_instructions(target.clone.root)),
            Step("Hooks", hooks, local=True),
            Step("Tools", [_server(target), allow], local=True),
        ]

    def follow_up(self, target: Target, membership: Membership) -> Outcome:
        return Outcome([], ["Start `claude` in this clone, or restart it if it is running."])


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
