"""What a session is told: when it starts, at a prompt, before a tool call, and when it wants to stop."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from agentroom_cli.hosts.adapter import Adapter
from agentroom_cli.hosts.events import HookEvent, Reply
from agentroom_cli.link.guards.after_call import AfterCall
from agentroom_cli.link.hub.connection import HOOK_WAIT_SECONDS, Connection, Disconnected
from agentroom_cli.link.hub.outbox import Outbox
from agentroom_cli.link.part import Part
from agentroom_cli.link.session.inbox import Inboxes, Shown
from agentroom_cli.link.session.loop_limit import LoopLimit
from agentroom_cli.link.session.sessions import Session, Sessions
from agentroom_cli.link.session.waking import NUDGE, Waker
from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import limits, quoting, telling
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.errors import Refusal
from agentroom_hub.protocol.records import Message

_BRIEFING_SECONDS = 3
# A model that will not ack must still be able to stop.
_MOST_REMINDERS = 3
_REMINDER = "Before you end your turn, deal with any of these that need you."


def paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))


def bytes_left_by(text: str) -> int:
    """For a paragraph that goes into a model's context beside this one."""
    return limits.CONTEXT_BYTES - quoting.size(f"{text}\n\n")


@dataclass
class Turns(Part):
    host: Adapter
    connection: Connection
    outbox: Outbox
    sessions: Sessions
    inboxes: Inboxes
    after_call: AfterCall
    loop_limit: LoopLimit
    waker: Waker

    async def answer_hook(self, hook: HookEvent, reply: Reply) -> None:
        session = self.sessions.of(hook)
        match hook.kind:
            case "start":
                await self._start(session, reply)
            case "subagent_start":
                reply.context = f"You work for {self.connection.replica.me}, whose agentroom leases bind you."
            case "prompt" if not hook.subagent:
                await self._prompt(hook, session, reply)
            case "before_tool":
                self._before_tool(hook, None if hook.subagent else session, reply)
            case "stop":
                await self._stop(session, reply)
        reader = None if hook.subagent else session
        reply.context = self.waker.true_for(reader, reply.context)
        reply.refusal = self.waker.true_for(reader, reply.refusal)

    def _show(self, shown: Shown, reply: Reply) -> None:
        reply.context = paragraphs(reply.context, shown.text)
        reply.on_delivery = partial(self.inboxes.mark_shown, shown)

    async def _start(self, session: Session, reply: Reply) -> None:
        if len(self.sessions) == 1 and not session.working:
            self.after_call.begin()
        if await self.connection.current(HOOK_WAIT_SECONDS):
            with suppress(Disconnected, Refusal):
                briefing = await self.connection.call(ops.BRIEFING, takes.Nothing(), _BRIEFING_SECONDS)
                reply.context = paragraphs(reply.context, briefing.text)
                return
        if self.connection.dismissed:
            reply.warning = f"agentroom: {self.connection.problem}"
            return
        reply.context = reply.warning = (
            f"You are {self.connection.replica.me} in an agentroom whose hub cannot be reached just now "
            f"({self.connection.problem}). Edits go ahead unchecked until it is back; then call briefing."
        )
        self._show(self.inboxes.show(session, limits.REMINDER_BYTES, only=lambda each: each.blocks), reply)

    async def _prompt(self, hook: HookEvent, session: Session, reply: Reply) -> None:
        if not hook.from_host and NUDGE not in hook.prompt:
            self.loop_limit.reset()
        await self.connection.current(HOOK_WAIT_SECONDS)
        self._warn_of_second_session(session, reply)
        self._show(self.inboxes.show(session, bytes_left_by(reply.context)), reply)

    def _before_tool(self, hook: HookEvent, reader: Session | None, reply: Reply) -> None:
        if reader:
            self._warn_of_second_session(reader, reply)
        # This is repeated before every call until an interrupt is acknowledged, so it gets half the budget.
        budget = bytes_left_by(paragraphs(reply.refusal, reply.context)) - limits.CONTEXT_BYTES // 2
        shown = self.inboxes.show(reader, budget, only=lambda message: _goes_before(hook, message))
        self._show(shown, reply)
        if reply.refusal and any(message.blocks for message in shown.messages):
            reply.refusal, reply.context = paragraphs(reply.refusal, reply.context), ""

    def _warn_of_second_session(self, session: Session, reply: Reply) -> None:
        warning = self.sessions.warn_of_second_session(session)
        reply.context, reply.warning = paragraphs(warning, reply.context), reply.warning or warning

    async def _stop(self, session: Session, reply: Reply) -> None:
        await self._catch_up()
        nudge, shown = self._reason_to_go_on(session)
        if nudge and not self.connection.dismissed and self.loop_limit.spend():
            reply.nudge = nudge
            self._show(shown, reply)
        else:
            session.rest()

    async def _catch_up(self) -> None:
        """Waits until the turn's last command is accounted for and every message so far has arrived."""
        if await self.connection.current(HOOK_WAIT_SECONDS):
            with suppress(TimeoutError):
                async with asyncio.timeout(HOOK_WAIT_SECONDS):
                    await asyncio.shield(self.after_call.scan())
                    await self.outbox.sent()
            await self.connection.catch_up()

    def _reason_to_go_on(self, session: Session) -> tuple[str, Shown]:
        """The nudge that continues the turn, if there is one, and the messages that go with it."""
        waiting = {delivery.message.id for delivery in self.inboxes.waiting(session)}
        if not waiting:
            return self._ask_to_settle(session), Shown()
        if session.count_reminder(waiting) > _MOST_REMINDERS:
            return "", Shown()
        if not self.host.shows_context_at_stop:
            return NUDGE, Shown()
        shown = self.inboxes.show(session, bytes_left_by(_REMINDER))
        return _REMINDER, shown

    def _ask_to_settle(self, session: Session) -> str:
        """A lead that has heard everyone is not woken again, so it is reminded once before it goes idle."""
        replica = self.connection.replica
        led = {id for id, request in replica.requests.items() if request.lead == replica.me}
        new, session.asked_to_settle = led - session.asked_to_settle, led
        if not new:
            return ""
        return (
            f"[agentroom] You lead Request {min(new)}. Once the others have answered, call settle_request. "
            f"{self.waker.true_for(session, telling.HOW_TO_WAIT)}"
        )


def _goes_before(call: HookEvent, message: Message) -> bool:
    if message.blocks:
        # The room's own tools put interrupts after their result.
        return not call.room_tool
    # A subagent is not shown its parent's questions, and the inbox's own tools are about to show them.
    return message.is_prompt and not call.subagent and not call.reads_inbox
