"""OpenCode has no hook commands. Our plugin runs the launcher, in a format of our own."""

import json
import secrets
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from msgspec import Struct

from agentroom_cli.apply_patch import patched_files
from agentroom_cli.hosts import payloads
from agentroom_cli.hosts.acp_setup import AcpSetup
from agentroom_cli.hosts.adapter import Adapter
from agentroom_cli.hosts.events import HookEvent, HookKind, HookOutput, Reply, Terminal
from agentroom_cli.hosts.opencode.connectors import OpenCodeConnectors, user_folder
from agentroom_cli.identity.membership import Membership
from agentroom_cli.install.edits import WholeFile
from agentroom_cli.install.instructions import agents_or_claudes_file, protocol_step
from agentroom_cli.install.ledger import FileEdit
from agentroom_cli.install.target import SERVER, Outcome, Step, Target

_ROOM_TOOL = f"{SERVER}_"
_ATTENDED = "attended"


class _Payload(Struct):
    kind: HookKind
    session: str
    cwd: str
    subagent: str | None = None
    attended: bool = False
    tool: str = ""
    call: str = ""
    arguments: dict[str, Any] | None = None
    prompt: str = ""


class OpenCode(Adapter):
    name = program = "opencode"
    title = "OpenCode"
    tested_version = "1.19.5"
    connectors = OpenCodeConnectors()
    has_hooks = passes_environment = can_be_woken = takes_page_answers = True
    has_start_hook = False
    context_only_at = ("prompt", "after_tool")

    def steps(self, target: Target) -> list[Step]:
        """In the user's folder, since OpenCode installs packages into a project that has a plugin."""
        folder = user_folder() / "plugins"
        find = target.portable("hook", '[ -r "$f" ] && printf %s "$(cd "${f%/*}" && pwd)/${f##*/}"')
        source = files(__package__).joinpath("plugin.js").read_text("utf-8")
        plugin = WholeFile(source.replace("__FIND_LAUNCHER__", json.dumps(find)))
        return [
            protocol_step(agents_or_claudes_file(target.project_folder)),
            Step("Hooks", [FileEdit(folder / "agentroom.js", plugin)]),
        ]

    def follow_up(self, target: Target, membership: Membership) -> Outcome:
        return Outcome(
            [], [f"Start `opencode` in {target.shown_folder(membership.worktree)}, or restart it."]
        )

    def warning_script(self, warning: str) -> str:
        return payloads.echo({"warning": warning, "context": warning})

    def acp(self, target: Target) -> AcpSetup:
        return AcpSetup(
            start=["acp"],
            sign_in="opencode auth login",
            # It also serves its whole API on a local port, to anyone unless there is a password.
            environment={payloads.HIRED: "1", "OPENCODE_SERVER_PASSWORD": secrets.token_urlsafe()},
        )

    def read(self, data: bytes, environment: Mapping[str, str]) -> HookEvent | None:
        if (payload := payloads.decode(data, _Payload)) is None:
            return None
        hook = HookEvent(
            kind=payload.kind,
            session=payload.session,
            cwd=payload.cwd,
            subagent=payload.subagent,
            tool=payload.tool,
            call=payload.call,
            prompt=payload.prompt,
            from_host=payloads.is_our_prompt(payload.prompt),
            environment={_ATTENDED: "1"} if payload.attended else {},
        )
        _read_call(hook, payload.arguments or {})
        return hook

    def write(self, hook: HookEvent, reply: Reply) -> HookOutput:
        names = ("context", "refusal", "allows", "warning", "nudge", "wake_file")
        return payloads.output({name: getattr(reply, name) for name in names})

    def terminal(self, hook: HookEvent, earlier: Terminal | None) -> Terminal:
        return Terminal(hook.session, "", {_ATTENDED: hook.environment.get(_ATTENDED, "")})

    def is_attended(self, terminal: Terminal) -> bool:
        return bool(terminal.environment.get(_ATTENDED))

    def approval_seconds(self, hook: HookEvent) -> int:
        """The terminal asks at the same time."""
        return 600


def _read_call(hook: HookEvent, arguments: dict[str, Any]) -> None:
    file = payloads.text_at(arguments, "filePath")
    if hook.kind == "permission":
        shown = payloads.text_at(arguments, "command", "diff")
        hook.asks = shown or json.dumps(arguments, ensure_ascii=False, indent=2)
    elif hook.tool in ("write", "edit", "multiedit"):
        hook.edits = [file] if file else []
    elif hook.tool == "apply_patch":
        hook.edits = patched_files(payloads.text_at(arguments, "patchText") or "")
    elif hook.tool == "bash":
        hook.command = payloads.text_at(arguments, "command")
        hook.cwd = str(Path(hook.cwd, payloads.text_at(arguments, "workdir") or ""))
        hook.cwd_is_session_folder = False
    elif hook.tool.startswith(_ROOM_TOOL):
        hook.room_tool = hook.tool.removeprefix(_ROOM_TOOL)
    elif "_" in hook.tool:
        payloads.read_mcp_call(hook, hook.tool.partition("_")[2], arguments)
    else:
        hook.file = file
