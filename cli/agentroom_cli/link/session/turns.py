"""What a session is told between tool calls: when it starts, at a prompt, and when it wants to stop."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from agentroom_cli.hosts.adapter import Adapter
from agentroom_cli.hosts.events import Moment, Reply
from agentroom_cli.link.guards.after_call import Aftermath
from agentroom_cli.link.hub.connection import PATIENCE_SECONDS, HubAway, Uplink
from agentroom_cli.link.hub.outbox import Outbox
from agentroom_cli.link.session.inbox import Mail, Showing
from agentroom_cli.link.session.loop_limit import Rounds
from agentroom_cli.link.session.sessions import Session, Sessions
from agentroom_cli.link.session.waking import NUDGE
from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import limits, quoting
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.errors import Refusal

Answer = tuple[Reply, Showing]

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
    uplink: Uplink
    outbox: Outbox
    sessions: Sessions
    mail: Mail
    aftermath: Aftermath
    rounds: Rounds

    async def start(self, session: Session) -> Answer:
        if len(self.sessions) == 1 and not session.working:
            self.aftermath.begin()
        if await self.uplink.current(PATIENCE_SECONDS):
            with suppress(HubAway, Refusal):
                briefing = await self.uplink.call(ops.BRIEFING, takes.Nothing(), _BRIEFING_SECONDS)
                return Reply(context=briefing.text), Showing()
        if self.uplink.dismissed:
            return Reply(warning=f"agentroom: {self.uplink.trouble}"), Showing()
        notice = (
            f"You are {self.uplink.replica.me} in an agentroom whose hub cannot be reached just now "
            f"({self.uplink.trouble}). Edits go ahead unchecked until it is back; then call briefing."
        )
        showing = self.mail.show(session, limits.REMINDER_BYTES, only=lambda message: message.blocks)
        return Reply(context=paragraphs(notice, showing.text), warning=notice), showing

    async def prompt(self, moment: Moment, session: Session) -> Answer:
        if not moment.from_host and NUDGE not in moment.prompt:
            self.rounds.reset()
        await self.uplink.current(PATIENCE_SECONDS)
        company = self.sessions.tell_of_company(session, self.uplink.replica.me)
        showing = self.mail.show(session, bytes_left_by(company))
        return Reply(context=paragraphs(company, showing.text), warning=company), showing

    async def stop(self, session: Session) -> Answer:
        await self._catch_up()
        reply, showing = self._reason_to_go_on(session)
        if reply.nudge and not self.uplink.dismissed and self.rounds.spend():
            return reply, showing
        session.rest()
        return Reply(), Showing()

    async def _catch_up(self) -> None:
        """With what the turn's last command did, and with all that was said until now."""
        if await self.uplink.current(PATIENCE_SECONDS):
            with suppress(TimeoutError):
                async with asyncio.timeout(PATIENCE_SECONDS):
                    await asyncio.shield(self.aftermath.look())
                    await self.outbox.sent()
            await self.uplink.catch_up()

    def _reason_to_go_on(self, session: Session) -> Answer:
        waiting = {delivery.message.id for delivery in self.mail.waiting(session)}
        if not waiting:
            return Reply(nudge=self._ask_to_settle(session)), Showing()
        if session.count_reminder(waiting) > _MOST_REMINDERS:
            return Reply(), Showing()
        if not self.host.shows_context_at_stop:
            return Reply(nudge=NUDGE), Showing()
        showing = self.mail.show(session, bytes_left_by(_REMINDER))
        return Reply(context=showing.text, nudge=_REMINDER), showing

    def _ask_to_settle(self, session: Session) -> str:
        """Nobody's acknowledgement wakes a lead, so it is reminded once before it goes idle."""
        replica = self.uplink.replica
        led = {id for id, request in replica.requests.items() if request.lead == replica.me}
        new, session.asked_to_settle = led - session.asked_to_settle, led
        if not new:
            return ""
        return f"[agentroom] You lead Request {min(new)}. Hear the others, then call settle_request."
