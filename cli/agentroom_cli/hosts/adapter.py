"""What an adapter does, and the shape of hook input and output that the hosts have in common."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping
from types import MappingProxyType

import msgspec
from msgspec import Raw, Struct

from agentroom_cli.hosts.events import HookEvent, HookKind, HookOutput, Reply, Terminal
from agentroom_cli.identity.membership import Membership
from agentroom_cli.install.target import Outcome, Step, Target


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


class Adapter(ABC):
    # The host's events that we use. A host with none has no hooks.
    kinds: Mapping[str, HookKind] = MappingProxyType({})
    # Whether other people's words can go with the nudge that continues a turn.
    shows_context_at_stop = False
    # The variables of a hook's environment that waking needs.
    wakes_with: tuple[str, ...] = ()

    def read(self, data: bytes) -> HookEvent | None:
        """None for an event that we do not use, and for input that is no event at all."""
        try:
            payload = _decode(data)
        except (msgspec.DecodeError, ValueError, RecursionError):
            return None
        if payload.hook_event_name not in self.kinds:
            return None
        hook = HookEvent(
            kind=self.kinds[payload.hook_event_name],
            session=payload.session_id,
            cwd=payload.cwd,
            transcript=payload.transcript_path or "",
            subagent=payload.agent_id,
            tool=payload.tool_name,
            call=payload.tool_use_id,
            prompt=payload.prompt,
        )
        tool = _tool_input(payload)
        if hook.kind == "permission":
            hook.asks = _spelled_out(payload, tool)
        return self.complete(hook, payload, tool)

    def complete(self, hook: HookEvent, payload: Payload, tool: ToolInput) -> HookEvent | None:
        """Adds what only this host's adapter can tell from the event."""
        return hook

    def write(self, hook: HookEvent, reply: Reply) -> HookOutput:
        return HookOutput()

    def terminal(self, hook: HookEvent, environment: Mapping[str, str]) -> Terminal:
        kept = {name: environment[name] for name in self.wakes_with if name in environment}
        return Terminal(hook.session, hook.transcript, kept)

    def is_attended(self, terminal: Terminal) -> bool:
        """False for a headless run, which ends with its turn and must not be kept."""
        return False

    def stopped_silently(self, terminal: Terminal) -> bool:
        """Whether the turn has ended in a way that runs no hook."""
        return False

    def wake_command(self, terminal: Terminal, nudge: str) -> list[str] | None:
        """None for a host that is woken by its bell."""
        return None

    def approval_seconds(self, hook: HookEvent) -> int:
        """How long a prompt waits for the page. Not long, where the terminal shows nothing meanwhile."""
        return 60

    @abstractmethod
    def steps(self, target: Target) -> list[Step]:
        """What to install. It changes nothing itself."""

    @abstractmethod
    def follow_up(self, target: Target, membership: Membership) -> Outcome:
        """What can be known only once the steps are installed, and what the user should do next."""

    def likely_follow_up(self, target: Target) -> list[Step]:
        """Stands in for `follow_up` in a rehearsal, so that the files it would change are checked too."""
        return []


def _decode(data: bytes) -> Payload:
    try:
        return msgspec.json.decode(data, type=Payload)
    except msgspec.DecodeError:
        # JavaScript can cut an emoji in two. msgspec refuses the half, and the edit would go unchecked.
        mended = json.dumps(json.loads(data), ensure_ascii=False).encode(errors="replace")
        return msgspec.json.decode(mended, type=Payload)


def _tool_input(payload: Payload) -> ToolInput:
    # The arguments of an MCP tool are its server's to name, so they mean nothing to us.
    if payload.tool_name.startswith("mcp__"):
        return ToolInput()
    try:
        return msgspec.json.decode(payload.tool_input, type=ToolInput)
    except (msgspec.DecodeError, ValueError):
        return ToolInput()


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


# The events whose answer can add to the model's context, in both hosts.
CONTEXT_EVENTS: dict[HookKind, str] = {
    "start": "SessionStart",
    "subagent_start": "SubagentStart",
    "prompt": "UserPromptSubmit",
    "before_tool": "PreToolUse",
    "after_tool": "PostToolUse",
}
