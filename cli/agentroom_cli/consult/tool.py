"""The `consult` tool, which only the stdio server has, since a panel sits on the caller's machine."""

import asyncio
from contextlib import suppress
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from agentroom_cli.errors import CommandError
from agentroom_cli.identity.membership import Membership
from agentroom_cli.link.ipc.calls import Address, Caller, PanelEnded, Remind, ToolResult, WhoCalls
from agentroom_cli.link.ipc.client import ask_link_async
from agentroom_cli.python import RUN_MODULE
from agentroom_hub.protocol import fields, tools
from agentroom_hub.protocol.errors import Refusal

_LATER = (
    "The panel is still sitting, and its advice will reach you as a message. It is cancelled if your session "
    "ends. Meanwhile do other work, or end your turn to be woken. A headless run must call wait_for_messages."
)


class ToolArguments(fields.Arguments):
    task: str
    profile: str | None = None
    force: bool = False
    share: bool = False
    # Well within the minute after which some MCP clients give up on a call.
    wait: Annotated[float, Meta(ge=0, le=45)] = 15

    def __post_init__(self) -> None:
        self.task = fields.prose(self.task, "task")


class PanelUpdate(Struct):
    """A line from the panel's process. All but the last have only `folder`."""

    text: str = ""
    failed: bool = False
    folder: str = ""


NAME = "consult"
LISTING = {
    "name": NAME,
    "description": "Before risky or hard work, ask a panel of models, on your user's quota. task has all "
    "they need to know. profile: plan (default), quick, debug, review or your user's own. force skips "
    "triage. share shows it to the room. After wait seconds, the advice comes as a message.",
    "inputSchema": tools.schema(ToolArguments),
    "annotations": {"destructiveHint": False},
}


class Consults:
    def __init__(self, membership: Membership, address: Address) -> None:
        self._address = address
        self._membership = membership
        self._in_background: set[asyncio.Task[None]] = set()

    async def call(self, arguments: bytes, call: str) -> ToolResult:
        try:
            given = fields.read_arguments(arguments, ToolArguments)
            caller = await ask_link_async(self._membership, WhoCalls(call), Caller, self._address)
            update = await self._consult(given, caller.key)
        except Refusal as refusal:
            update = PanelUpdate(tools.tell_refusal(refusal), failed=True)
        texts = [update.text]
        with suppress(CommandError):
            texts += (await ask_link_async(self._membership, Remind(call), ToolResult, self._address)).texts
        return ToolResult(texts, update.failed)

    async def _consult(self, given: ToolArguments, key: str) -> PanelUpdate:
        opened: asyncio.Future[str] = asyncio.Future()
        running = asyncio.create_task(self._run_panel(given, key, opened))
        try:
            either: list[asyncio.Future[Any]] = [running, opened]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            await asyncio.wait([running], timeout=given.wait)
        except asyncio.CancelledError:
            running.cancel()
            raise
        if running.done():
            return running.result()
        notifying = asyncio.create_task(self._notify_later(running, key, opened.result()))
        self._in_background.add(notifying)
        notifying.add_done_callback(self._in_background.discard)
        return PanelUpdate(_LATER)

    async def _run_panel(self, given: ToolArguments, key: str, opened: asyncio.Future[str]) -> PanelUpdate:
        command = [*RUN_MODULE, "agentroom_cli.consult"]
        command += [str(self._membership.clone_folder), key, self._address.cwd]
        pipe = asyncio.subprocess.PIPE
        # In its own session: a host that kills the server's group must leave it to end its advisors.
        panel = await asyncio.create_subprocess_exec(
            *command, stdin=pipe, stdout=pipe, start_new_session=True
        )
        assert panel.stdin
        assert panel.stdout
        update = PanelUpdate("The panel's process ended without a result.", failed=True)
        try:
            panel.stdin.write(msgspec.json.encode(given) + b"\n")
            async for line in panel.stdout:
                if (said := msgspec.json.decode(line, type=PanelUpdate)).folder:
                    opened.set_result(said.folder)
                else:
                    update = said
        finally:
            panel.stdin.close()
            await panel.wait()
        return update

    async def _notify_later(self, running: asyncio.Task[PanelUpdate], key: str, folder: str) -> None:
        await running
        with suppress(CommandError):
            await ask_link_async(self._membership, PanelEnded(folder), ToolResult, Address(key))
