"""What a session is told between tool calls: when it starts, at a prompt, and when it wants to stop."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from agentroom_cli.hosts.adapter import Adapter
from agentroom_cli.hosts.events import HookEvent, Reply
from agentroom_cli.link.guards.after_call import AfterCall
from agentroom_cli.link.hub.connection import HOOK_WAIT_SECONDS, Connection, Disconnected
from agentroom_cli.link.hub.outbox import Outbox
from agentroom_cli.link.session.inbox import Inboxes, Shown
from agentroom_cli.link.session.loop_limit import LoopLimit
from agentroom_cli.link.session.sessions import Session, Sessions
from agentroom_cli.link.session.waking import NUDGE
from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import limits, quoting
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.errors import Refusal

Answer = tuple[Reply, Shown]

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
class Turns:
    host: Adapter
    connection: Connection
    outbox: Outbox
    sessions: Sessions
    inboxes: Inboxes
    after_call: AfterCall
    loop_limit: LoopLimit

    async def start(self, session: Session) -> Answer:
        if len(self.sessions) == 1 and not session.working:
            self.after_call.begin()
        if await self.connection.current(HOOK_WAIT_SECONDS):
            with suppress(Disconnected, Refusal):
                briefing = await self.connection.call(ops.BRIEFING, takes.Nothing(), _BRIEFING_SECONDS)
                return Reply(context=briefing.text), Shown()
        if self.connection.dismissed:
            return Reply(warning=f"agentroom: {self.connection.problem}"), Shown()
        notice = (
            f"You are {self.connection.replica.me} in an agentroom whose hub cannot be reached just now "
            f"({self.connection.problem}). Edits go ahead unchecked until it is back; then call briefing."
        )
        shown = self.inboxes.show(session, limits.REMINDER_BYTES, only=lambda message: message.blocks)
        return Reply(context=paragraphs(notice, shown.text), warning=notice), shown

    async def prompt(self, hook: HookEvent, session: Session) -> Answer:
        if not hook.from_host and NUDGE not in hook.prompt:
            self.loop_limit.reset()
        await self.connection.current(HOOK_WAIT_SECONDS)
        second = self.sessions.warn_of_second_session(session, self.connection.replica.me)
        shown = self.inboxes.show(session, bytes_left_by(second))
        return Reply(context=paragraphs(second, shown.text), warning=second), shown

    async def stop(self, session: Session) -> Answer:
        await self._catch_up()
        reply, shown = self._reason_to_go_on(session)
        if reply.nudge and not self.connection.dismissed and self.loop_limit.spend():
            return reply, shown
        session.rest()
        return Reply(), Shown()

    async def _catch_up(self) -> None:
        """With what the turn's last command did, and with all that was said until now."""
        if await self.connection.current(HOOK_WAIT_SECONDS):
            with suppress(TimeoutError):
                async with asyncio.timeout(HOOK_WAIT_SECONDS):
                    await asyncio.shield(self.after_call.scan())
                    await self.outbox.sent()
            await self.connection.catch_up()

    def _reason_to_go_on(self, session: Session) -> Answer:
        waiting = {delivery.message.id for delivery in self.inboxes.waiting(session)}
        if not waiting:
            return Reply(nudge=self._ask_to_settle(session)), Shown()
        if session.count_reminder(waiting) > _MOST_REMINDERS:
            return Reply(), Shown()
        if not self.host.shows_context_at_stop:
            return Reply(nudge=NUDGE), Shown()
        shown = self.inboxes.show(session, bytes_left_by(_REMINDER))
        return Reply(context=shown.text, nudge=_REMINDER), shown

    def _ask_to_settle(self, session: Session) -> str:
        """Nobody's acknowledgement wakes a lead, so it is reminded once before it goes idle."""
        replica = self.connection.replica
        led = {id for id, request in replica.requests.items() if request.lead == replica.me}
        new, session.asked_to_settle = led - session.asked_to_settle, led
        if not new:
            return ""
        return f"[agentroom] You lead Request {min(new)}. Hear the others, then call settle_request."
