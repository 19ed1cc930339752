"""A scripted agent. It stands in for Claude Code and its model; the hook, the link and the hub are real."""

import asyncio
import json
import re
from typing import Any

import msgspec

from agentroom_cli.identity.membership import Membership
from agentroom_cli.link.ipc.calls import ToolResult, UseTool
from agentroom_cli.link.ipc.client import ask_link_async

_HEADING = re.compile(r"^(Request|Question|Urgent message) (\d+) from", re.MULTILINE)


class ScriptedAgent:
    def __init__(self, membership: Membership, part: str) -> None:
        self.name = membership.config.name
        self._membership = membership
        # What it is building, which is all that it can talk about.
        self._part = part
        self._leads: list[int] = []

    async def hook(self, event: str, **fields: object) -> dict[str, Any]:
        root = self._membership.root
        payload = json.dumps({"session_id": "demo", "cwd": str(root), "hook_event_name": event, **fields})
        pipe = asyncio.subprocess.PIPE
        hook = await asyncio.create_subprocess_exec(
            "sh", root / ".git/agentroom/claude-code-hook", stdin=pipe, stdout=pipe
        )
        try:
            printed, _ = await hook.communicate(payload.encode())
        except asyncio.CancelledError:
            # Left waiting, it would start a new link when the demo stops this one.
            hook.kill()
            await hook.wait()
            raise
        return dict(json.loads(printed or "{}").get("hookSpecificOutput", {}))

    async def tool(self, name: str, **arguments: object) -> str:
        call = UseTool(name, msgspec.Raw(msgspec.json.encode(arguments)))
        return "\n".join((await ask_link_async(self._membership, call, ToolResult)).texts)

    async def make(self, name: str, **arguments: object) -> int:
        """Calls a tool that makes something, and gives its id. A visitor may have made others meanwhile."""
        made = re.search(r"(?:#|Proposal |message )(\d+)", await self.tool(name, **arguments))
        return int(made[1]) if made else 0

    async def write(self, path: str, text: str) -> None:
        file = self._membership.root / path
        call = {"tool_name": "Write", "tool_input": {"file_path": str(file)}, "tool_use_id": path}
        if "permissionDecision" not in await self.hook("PreToolUse", **call):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)
            await self.hook("PostToolUse", **call)

    async def pretend_to_run(self, command: str, *, asks: bool = False) -> bool:
        """Says whether it was allowed. Nothing is run either way."""
        call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": command}
        if "permissionDecision" in await self.hook("PreToolUse", **call):
            return False
        decision = (
            (await self.hook("PermissionRequest", **call)).get("decision", {})
            if asks
            else {"behavior": "allow"}
        )
        await self.hook("PostToolUse", **call)
        return bool(decision.get("behavior") == "allow")

    async def attend(self) -> None:
        """Deals with its inbox. It settles a Request on the next round, by when the others have answered."""
        while self._leads:
            request = self._leads.pop()
            task = await self.make("create_task", title=f"Follow up Request {request}")
            await self.tool(
                "settle_request", id=request, note=f"We will do it as task #{task}. (A scripted answer.)"
            )
        inbox = await self.tool("read_inbox")
        for kind, id in _HEADING.findall(inbox):
            if kind == "Question":
                answer = f"I am scripted and cannot read your question, but I am working on {self._part}."
                await self.tool("send_message", reply_to=int(id), text=answer)
            elif f"You lead Request {id}" in await self.tool(
                "ack", ids=[int(id)], note=f"I will fit it into {self._part}."
            ):
                self._leads.append(int(id))
