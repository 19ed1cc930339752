"""What the link does with a call of one of the room's tools."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from agentroom_cli.errors import CommandError
from agentroom_cli.git.trees import Trees
from agentroom_cli.hosts.events import HookEvent, Reply
from agentroom_cli.link.guards.after_call import AfterCall
from agentroom_cli.link.guards.handover_out import HandoverOut
from agentroom_cli.link.hub.connection import Connection, Disconnected
from agentroom_cli.link.hub.outbox import Outbox
from agentroom_cli.link.ipc.calls import AgentCall, PanelEnded, Remind, ToolResult, UseTool
from agentroom_cli.link.part import Answer, Part
from agentroom_cli.link.session.inbox import Inboxes, Shown
from agentroom_cli.link.session.loop_limit import LoopLimit
from agentroom_cli.link.session.sessions import Session, Sessions
from agentroom_cli.link.session.waking import Waker
from agentroom_cli.link.submissions import Submissions
from agentroom_cli.waiting import within
from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import limits, path_lists, patterns, telling, tools
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.consults import ReportPanel
from agentroom_hub.protocol.crews import SubmitReport
from agentroom_hub.protocol.diffs import ReadDiff
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.fields import A, read_arguments
from agentroom_hub.protocol.landing import SubmitTask
from agentroom_hub.protocol.operations import Operation

# Long enough to ride out a hub's restart.
_TOOL_CALL_SECONDS = 10
# A runner may have to fetch the change first.
_DIFF_SECONDS = 25
_AT_LOOP_LIMIT = (
    "You and other agents have been exchanging messages with nothing changing, so no more are passed on "
    "until a person speaks. End your turn, or get on with your task."
)


@dataclass
class Tools(Part):
    connection: Connection
    outbox: Outbox
    sessions: Sessions
    inboxes: Inboxes
    trees: Trees
    loop_limit: LoopLimit
    after_call: AfterCall
    handover_out: HandoverOut
    waker: Waker
    submissions: Submissions

    async def answer_hook(self, hook: HookEvent, reply: Reply) -> None:
        if hook.kind == "before_tool" and hook.room_tool:
            self.trees.latest = self.trees.around(hook.cwd)

    async def answer_call(self, call: AgentCall) -> Answer | None:
        match call:
            case UseTool():
                session = self.sessions.caller_of(call.call)
                result, shown = await self._use(call, session)
                # A client without hooks has no other way to learn of a pause.
                if self.connection.replica.paused and not any(
                    telling.PAUSED in text for text in result.texts
                ):
                    result.texts.append(telling.PAUSED)
                result.texts = [self.waker.true_for(session, text) for text in result.texts]
            case Remind():
                result, shown = self._remind(ToolResult([]), self.sessions.caller_of(call.call))
            case PanelEnded():
                self.outbox.post(ops.REPORT_PANEL, ReportPanel(call.folder))
                result, shown = ToolResult([]), Shown()
            case _:
                return None
        return Answer(result, partial(self.inboxes.mark_shown, shown))

    async def _use(self, call: UseTool, session: Session | None) -> tuple[ToolResult, Shown]:
        try:
            operation = tools.tool_named(call.name)
            given = read_arguments(self._with_repository_paths(bytes(call.arguments)), operation.arguments)
            if isinstance(given, takes.WaitForMessages):
                return await self._wait(session, given.seconds)
            if given == takes.ReadInbox():
                return await self._read_inbox(session, None)
            result = ToolResult([await self._call_for_one_page(operation, given, call.key)])
            if operation is ops.BRIEFING:
                return result, Shown()
        except Refusal as refusal:
            result = ToolResult([tools.tell_refusal(refusal)], failed=True)
        return self._remind(result, session)

    def _remind(self, result: ToolResult, session: Session | None) -> tuple[ToolResult, Shown]:
        reminder = self.inboxes.show(session, limits.REMINDER_BYTES, only=lambda message: message.blocks)
        result.texts.append(reminder.text)
        return result, reminder

    async def _call_for_one_page(self, operation: Operation[A, Any], given: A, key: str) -> str:
        if (paged := tools.one_page(given)) != given:
            try:
                return await self._call(operation, paged, key)
            except Refusal as refusal:
                # A hub that is older than `limit` refuses it.
                if refusal.code != Code.INVALID:
                    raise
        return await self._call(operation, given, key)

    async def _call(self, operation: Operation[A, Any], given: A, key: str) -> str:
        acks = isinstance(given, takes.Ack)
        seconds = 2 if acks else _DIFF_SECONDS if isinstance(given, ReadDiff) else _TOOL_CALL_SECONDS
        try:
            advice = await self._for_landing(given) + await self._before_letting_go(given)
            if acks and not await self.connection.current(2):
                raise Disconnected(self.connection.problem)
            # The hub must know what was shown before it is told what was acknowledged.
            await self._flush()
            result = await self.connection.call(operation, given, seconds, key)
        except Disconnected as away:
            if isinstance(given, takes.Ack):
                self.inboxes.ack_locally(given)
                return "Acknowledged. The hub cannot be reached, and will be told when it is back."
            raise Refusal(
                Code.UNAVAILABLE, f"The hub cannot be reached ({away}). Carry on, and try again later."
            ) from None
        if isinstance(given, takes.ClaimTask):
            advice += await self.submissions.after_claim(given.id)
        await self.handover_out.note_leases()
        return tools.tell_result(given, result, self.connection.replica.agent) + advice

    async def _for_landing(self, given: object) -> str:
        try:
            match given:
                case SubmitTask():
                    await self._catch_up()
                    remarks = await self.submissions.prepare(given)
                    # Whoever edits these files after it has landed is then sent to the base branch for them.
                    await self.handover_out.hand_over(self.handover_out.held, task=given.id)
                    return remarks
                case SubmitReport():
                    await self._catch_up()
                    return await self.submissions.prepare_report(given)
                case takes.UpdateTask(id=id, status="done"):
                    await self._catch_up()
                    await self.submissions.check_done(id)
        except CommandError as error:
            raise Refusal(Code.CONFLICT, str(error)) from None
        return ""

    async def _before_letting_go(self, given: object) -> str:
        """Records where the work is before its leases end, so that the next holder is sure to learn it."""
        match given:
            case takes.UpdateTask(id=id, status="done" | "open" | "cancelled") if (
                id in self.connection.replica.tasks
            ):
                await self._catch_up()
                await self.handover_out.hand_over(
                    [lease for lease in self.handover_out.held if lease.task == id], task=id
                )
            case takes.ReleasePaths(paths=paths):
                await self._catch_up()
                only = None if paths is None else _either_reading(paths)
                if not await self.handover_out.hand_over(self.handover_out.held, only=only):
                    if self.connection.replica.submits:
                        return " Your changes there have not landed, so the next agent edits an older copy."
                    return " Commit and push your changes there now, or the next agent edits an old copy."
        return ""

    async def _catch_up(self) -> None:
        """The last command may have changed files that are not leased yet."""
        await asyncio.shield(self.after_call.scan())
        await self._flush()

    async def _flush(self) -> None:
        if self.connection.is_current:
            with suppress(TimeoutError):
                await within(self.outbox.sent(), 2)

    async def _wait(self, session: Session | None, seconds: float) -> tuple[ToolResult, Shown]:
        result, shown = await self._read_inbox(session, seconds)
        if shown.messages and not self.loop_limit.spend():
            return ToolResult([_AT_LOOP_LIMIT]), Shown()
        if not shown.messages and self.waker.can_wake(session):
            result.texts.append(telling.HOW_TO_WAIT)
        return result, shown

    async def _read_inbox(self, session: Session | None, seconds: float | None) -> tuple[ToolResult, Shown]:
        """From the replica, so that a message counts as seen only once the answer has reached the host."""
        await self.connection.catch_up()
        if self.connection.dismissed:
            raise Refusal(Code.UNAUTHORIZED, self.connection.problem)
        if seconds is None:
            shown = self.inboxes.show_inbox(session)
        else:
            await self.connection.until(lambda: self.inboxes.waiting(session), seconds)
            shown = self.inboxes.show(session, limits.CONTEXT_BYTES)
        return ToolResult([shown.text or self._no_messages()]), shown

    def _no_messages(self) -> str:
        return (
            "No messages."
            if self.connection.is_current
            else "No messages so far, but the hub cannot be reached."
        )

    def _with_repository_paths(self, arguments: bytes) -> bytes:
        """Only this side knows where the clone is, and which of its names are folders."""
        with suppress(msgspec.DecodeError):
            values = msgspec.json.decode(arguments, type=dict[str, Any])
            if values.get("project") not in (None, self.connection.replica.agent.project):
                return arguments
            if isinstance(values.get("path"), str):
                values["path"] = self._repository_path(values["path"])
            if isinstance(values.get("paths"), list):
                values["paths"] = [
                    self._repository_path(path) if isinstance(path, str) else path for path in values["paths"]
                ]
            return msgspec.json.encode(values)
        return arguments

    def _repository_path(self, written: str) -> str:
        path = written.strip()
        with suppress(OSError, ValueError):
            if path.startswith("/") and (place := self.trees.place(Path(path).resolve())):
                path = place.path + "/" * path.endswith("/")
            if path and not path.endswith("/") and (self.trees.latest / path).is_dir():
                return f"{path}/"
        return path


def _either_reading(entries: list[str]) -> list[patterns.Pattern]:
    """The hub decides whether an entry is one file's name or a list, so both readings count."""
    paths = list(entries)
    for entry in entries:
        with suppress(Refusal):
            paths += path_lists.read([entry])
    return list(map(patterns.parse, dict.fromkeys(paths)))
