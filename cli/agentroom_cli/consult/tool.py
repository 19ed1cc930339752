"""The `consult` tool, which only the stdio server has, since a panel sits on the caller's machine."""

import asyncio
import sys
from contextlib import suppress
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from agentroom_cli.errors import Trouble
from agentroom_cli.identity.membership import Membership
from agentroom_cli.link.ipc.calls import PanelEnded, Remind, ToolResult
from agentroom_cli.link.ipc.client import ask_link_patiently
from agentroom_hub.protocol import fields, tools
from agentroom_hub.protocol.errors import Refusal

_LATER = (
    "The panel is still sitting, and its advice will reach you as a message. Meanwhile do other work, or "
    "call wait_for_messages. It is cancelled if your session ends."
)


class Wish(fields.Arguments):
    task: str
    profile: str | None = None
    force: bool = False
    share: bool = False
    # Well within the minute after which some MCP clients give up on a call.
    wait: Annotated[float, Meta(ge=0, le=45)] = 15

    def __post_init__(self) -> None:
        self.task = fields.prose(self.task, "task")


class Report(Struct):
    """A line from the panel's process. All but the last have only `folder`."""

    text: str = ""
    failed: bool = False
    folder: str = ""


NAME = "consult"
LISTING = {
    "name": NAME,
    "description": "Before risky or hard work, get a second opinion from a panel of models. It spends your "
    "user's quota. Put all that they need to know in task. profile: plan (the default), quick, debug, "
    "review, or your user's own. force skips triage. share shows the talk to the room. After wait seconds it "
    "returns, and the advice comes as a message.",
    "inputSchema": tools.schema(Wish),
    "annotations": {"destructiveHint": False},
}


class Consults:
    def __init__(self, membership: Membership) -> None:
        self._membership = membership
        self._in_background: set[asyncio.Task[None]] = set()

    async def call(self, arguments: bytes, call: str) -> ToolResult:
        try:
            report = await self._consult(fields.read_arguments(arguments, Wish))
        except Refusal as refusal:
            report = Report(tools.tell_refusal(refusal), failed=True)
        texts = [report.text]
        with suppress(Trouble):
            texts += (await ask_link_patiently(self._membership, Remind(call), ToolResult)).texts
        return ToolResult(texts, report.failed)

    async def _consult(self, wish: Wish) -> Report:
        opened: asyncio.Future[str] = asyncio.Future()
        sitting = asyncio.create_task(self._sit(wish, opened))
        try:
            either: list[asyncio.Future[Any]] = [sitting, opened]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            await asyncio.wait([sitting], timeout=wish.wait)
        except asyncio.CancelledError:
            sitting.cancel()
            raise
        if sitting.done():
            return sitting.result()
        telling = asyncio.create_task(self._tell_later(sitting, opened.result()))
        self._in_background.add(telling)
        telling.add_done_callback(self._in_background.discard)
        return Report(_LATER)

    async def _sit(self, wish: Wish, opened: asyncio.Future[str]) -> Report:
        command = [sys.executable, "-E", "-P", "-m", "agentroom_cli.consult", str(self._membership.folder)]
        pipe = asyncio.subprocess.PIPE
        # In its own session: a host that kills the server's group must leave it to end its advisors.
        panel = await asyncio.create_subprocess_exec(
            *command, stdin=pipe, stdout=pipe, start_new_session=True
        )
        assert panel.stdin
        assert panel.stdout
        report = Report("The panel's process ended without a result.", failed=True)
        try:
            panel.stdin.write(msgspec.json.encode(wish) + b"\n")
            async for line in panel.stdout:
                if (said := msgspec.json.decode(line, type=Report)).folder:
                    opened.set_result(said.folder)
                else:
                    report = said
        finally:
            panel.stdin.close()
            await panel.wait()
        return report

    async def _tell_later(self, sitting: asyncio.Task[Report], folder: str) -> None:
        await sitting
        with suppress(Trouble):
            await ask_link_patiently(self._membership, PanelEnded(folder), ToolResult)
