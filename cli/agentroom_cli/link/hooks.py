"""Answers a hook: reads the host's input, and takes each moment to the part that deals with it."""

from dataclasses import dataclass

from agentroom_cli.git.trees import Trees
from agentroom_cli.hosts.adapter import Adapter
from agentroom_cli.hosts.events import HookOutput, Moment, Reply
from agentroom_cli.link.guards.after_call import Aftermath
from agentroom_cli.link.guards.before_call import Guard
from agentroom_cli.link.hub.connection import Uplink
from agentroom_cli.link.projects.project_status import Whereabouts
from agentroom_cli.link.session.activity import Reporter
from agentroom_cli.link.session.approvals import Approvals
from agentroom_cli.link.session.inbox import Mail, Showing
from agentroom_cli.link.session.loop_limit import Rounds
from agentroom_cli.link.session.sessions import Session, Sessions
from agentroom_cli.link.session.turns import Answer, Turns, bytes_left_by, paragraphs
from agentroom_cli.link.session.waking import Waker
from agentroom_hub.protocol import limits
from agentroom_hub.protocol.records import Message

# These come with the model doing nothing, so they are no sign of life.
_PASSIVE = ("halt", "wake_check", "moved")


@dataclass
class Hooks:
    host: Adapter
    uplink: Uplink
    sessions: Sessions
    mail: Mail
    trees: Trees
    turns: Turns
    guard: Guard
    aftermath: Aftermath
    reporter: Reporter
    rounds: Rounds
    waker: Waker
    approvals: Approvals
    whereabouts: Whereabouts

    async def answer(
        self, payload: bytes, environment: dict[str, str], parent: int
    ) -> tuple[HookOutput, Showing]:
        if (moment := self.host.read(payload)) is None:
            return HookOutput(), Showing()
        session = self.sessions.note(moment, parent, self.mail.unseen)
        if not moment.subagent:
            session.terminal = self.host.terminal(moment, environment)
        self.approvals.note(moment)
        reply, showing = await self._answer(moment, session)
        ran = moment.occasion == "before_tool" and not reply.refusal
        alive = moment.occasion not in _PASSIVE and not moment.waits
        self.reporter.note(alive=alive, call=moment if ran else None)
        self.waker.consider()
        if moment.occasion in ("prompt", "stop") or (
            moment.occasion == "after_tool" and "git" in (moment.command or "")
        ):
            self.whereabouts.look_soon()
        return self.host.write(moment, reply), showing

    async def _answer(self, moment: Moment, session: Session) -> Answer:
        reply, showing = Reply(), Showing()
        match moment.occasion:
            case "start":
                reply, showing = await self.turns.start(session)
                reply.bell = str(self.waker.bell)
            case "moved":
                reply.bell = str(self.waker.bell)
            case "subagent_start":
                reply.context = f"You work for {self.uplink.replica.me}, whose agentroom leases bind you."
            case "prompt" if not moment.subagent:
                self.waker.got_up(session)
                reply, showing = await self.turns.prompt(moment, session)
            case "before_tool":
                reply, showing = await self._before_tool(moment, session)
            case "permission":
                self.reporter.note(alive=True)
                reply = await self.approvals.ask(moment, self.host.approval_seconds(moment))
                if reply.allows or reply.refusal:
                    session.asking = False
            case "after_tool":
                await self.aftermath.follow(moment)
                if moment.edits:
                    self.rounds.reset()
            case "stop":
                reply, showing = await self.turns.stop(session)
            case "wake_check":
                reply.nudge = self.waker.answer_bell(session)
        return reply, showing

    async def _before_tool(self, moment: Moment, session: Session) -> Answer:
        reader = None if moment.subagent else session
        if moment.uses_room:
            self.trees.latest = self.trees.around(moment.cwd)
            self.sessions.note_room_call(moment.call, reader)
        verdict = await self.guard.judge(moment)
        if not verdict.refusal:
            session.running.add(moment.call)

        company = self.sessions.tell_of_company(reader, self.uplink.replica.me) if reader else ""
        own = paragraphs(company, verdict.refusal or verdict.context)
        # A refusal is also given as context, since a model that calls tools from a script may never
        # print it. Each copy gets half of the budget.
        budget = bytes_left_by(own) - limits.CONTEXT_BYTES // 2
        showing = self.mail.show(reader, budget, only=lambda message: _goes_before(moment, message))
        context = paragraphs(own, showing.text)
        held = verdict.refusal and any(message.blocks for message in showing.messages)
        refusal = context if held else verdict.refusal
        return Reply(context=context, refusal=refusal, warning=verdict.warning or company), showing


def _goes_before(call: Moment, message: Message) -> bool:
    if message.blocks:
        # The room's own tools put interrupts after their result.
        return not call.uses_room
    # A question is for the agent itself, and the inbox's own tools are about to show it.
    return message.is_prompt and not call.subagent and not call.reads_inbox
