"""How Claude Code's hooks are read and answered, and how its sessions are woken."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from types import MappingProxyType

from agentroom_cli.conversations.transcript import Item
from agentroom_cli.errors import CommandError
from agentroom_cli.hosts.acp_setup import AcpSetup, NpmAdapter
from agentroom_cli.hosts.claude_code import checks, login, settings, transcript
from agentroom_cli.hosts.claude_code.call_watcher import CallWatcher
from agentroom_cli.hosts.claude_code.connectors import ClaudeConnectors
from agentroom_cli.hosts.claude_format import (
    CONTEXT_EVENTS,
    ClaudeFormatAdapter,
    Payload,
    ToolInput,
    hook_output,
    permission_output,
)
from agentroom_cli.hosts.events import HookEvent, HookOutput, Reply, Terminal
from agentroom_cli.identity.membership import Membership
from agentroom_cli.install.target import Outcome, Step, Target

_EDIT_TOOLS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
# These raise a permission prompt too, but want more than a yes or a no.
_CONVERSATIONS = ("AskUserQuestion", "ExitPlanMode")
_TAIL_BYTES = 32 * 1024


class ClaudeCode(ClaudeFormatAdapter):
    name = "claude-code"
    title = "Claude Code"
    program = "claude"
    tested_version = "2.1.358"
    connectors = ClaudeConnectors()
    settings_files = (checks.LOCAL_SETTINGS,)
    call_id_key = "claudecode/toolUseId"
    passes_environment = True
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
    instructions_file = "CLAUDE.md"

    def acp(self, target: Target) -> AcpSetup:
        return AcpSetup(
            start=NpmAdapter(
                "@agentclientprotocol/claude-agent-acp", "0.101.0", 22, "CLAUDE_CODE_EXECUTABLE"
            ),
            asking_mode="default",
            editing_mode="acceptEdits",
            sign_in="claude auth login",
            models=("opus", "sonnet", "haiku"),
            cheap_model="sonnet",
            # Otherwise each turn ends with a paid call for a suggestion that nobody is shown.
            environment={"CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION": "false"},
        )

    def payer(self) -> str:
        return login.payer()

    def read_transcript(self, line: bytes) -> list[Item]:
        return transcript.read_line(line)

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

    def watch_for_start(self, prompt: HookEvent) -> Callable[[], bool]:
        return super().watch_for_start(prompt) if prompt.subagent else CallWatcher(prompt).has_started

    def is_attended(self, terminal: Terminal) -> bool:
        return terminal.environment.get("CLAUDE_CODE_SESSION_ATTENDED") == "1"

    def stopped_silently(self, terminal: Terminal) -> bool:
        """Esc, and No at a permission prompt, show only in the transcript."""
        with suppress(OSError), Path(terminal.transcript).open("rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
            said = [line for line in file if b'"type":"user"' in line or b'"type":"assistant"' in line]
            return bool(said) and b'"text":"[Request interrupted by user' in said[-1]
        return False

    def steps(self, target: Target) -> list[Step]:
        return settings.steps(target)

    def user_settings(self, target: Target) -> list[Path]:
        return checks.settings_files(target)

    def settings_problems(self, target: Target) -> Iterator[CommandError]:
        checks.check_hooks_in(settings.hooks_file(target))
        return checks.problems(target)

    def follow_up(self, target: Target, membership: Membership) -> Outcome:
        return Outcome(
            [],
            [f"Start `claude` in {target.shown_folder(membership.worktree)}, or restart it."],
        )
