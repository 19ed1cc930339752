"""Answers a hook: reads the host's input, and takes each moment to the part that deals with it."""

from dataclasses import dataclass

from agentroom_cli.git.trees import Trees
from agentroom_cli.hosts.adapter import Adapter
from agentroom_cli.hosts.events import HookEvent, HookOutput, Reply
from agentroom_cli.link.guards.after_call import AfterCall
from agentroom_cli.link.guards.before_call import BeforeCall
from agentroom_cli.link.hub.connection import Connection
from agentroom_cli.link.projects.project_status import ProjectStatus
from agentroom_cli.link.session.activity import ActivityReporter
from agentroom_cli.link.session.approvals import Approvals
from agentroom_cli.link.session.inbox import Inboxes, Shown
from agentroom_cli.link.session.loop_limit import LoopLimit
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
    connection: Connection
    sessions: Sessions
    inboxes: Inboxes
    trees: Trees
    turns: Turns
    guard: BeforeCall
    after_call: AfterCall
    reporter: ActivityReporter
    loop_limit: LoopLimit
    waker: Waker
    approvals: Approvals
    project_status: ProjectStatus

    async def answer(
        self, payload: bytes, environment: dict[str, str], parent: int
    ) -> tuple[HookOutput, Shown]:
        if (hook := self.host.read(payload)) is None:
            return HookOutput(), Shown()
        session = self.sessions.note(hook, parent, self.inboxes.unseen)
        if not hook.subagent:
            session.terminal = self.host.terminal(hook, environment)
        self.approvals.note(hook)
        reply, shown = await self._answer(hook, session)
        ran = hook.kind == "before_tool" and not reply.refusal
        alive = hook.kind not in _PASSIVE and not hook.waits
        self.reporter.note(alive=alive, call=hook if ran else None)
        self.waker.consider()
        if hook.kind in ("prompt", "stop") or (hook.kind == "after_tool" and "git" in (hook.command or "")):
            self.project_status.schedule_scan()
        return self.host.write(hook, reply), shown

    async def _answer(self, hook: HookEvent, session: Session) -> Answer:
        reply, shown = Reply(), Shown()
        match hook.kind:
            case "start":
                reply, shown = await self.turns.start(session)
                reply.wake_file = str(self.waker.wake_file)
            case "moved":
                reply.wake_file = str(self.waker.wake_file)
            case "subagent_start":
                reply.context = f"You work for {self.connection.replica.me}, whose agentroom leases bind you."
            case "prompt" if not hook.subagent:
                self.waker.resumed(session)
                reply, shown = await self.turns.prompt(hook, session)
            case "before_tool":
                reply, shown = await self._before_tool(hook, session)
            case "permission":
                self.reporter.note(alive=True)
                reply = await self.approvals.ask(hook, self.host.approval_seconds(hook))
                if reply.allows or reply.refusal:
                    session.asking = False
            case "after_tool":
                await self.after_call.follow(hook)
                if hook.edits:
                    self.loop_limit.reset()
            case "stop":
                reply, shown = await self.turns.stop(session)
            case "wake_check":
                reply.nudge = self.waker.answer_wake_check(session)
        return reply, shown

    async def _before_tool(self, hook: HookEvent, session: Session) -> Answer:
        reader = None if hook.subagent else session
        if hook.room_tool:
            self.trees.latest = self.trees.around(hook.cwd)
            self.sessions.note_room_call(hook.call, reader)
        verdict = await self.guard.judge(hook)
        if not verdict.refusal:
            session.running.add(hook.call)

        second = self.sessions.warn_of_second_session(reader, self.connection.replica.me) if reader else ""
        own = paragraphs(second, verdict.refusal or verdict.context)
        # A refusal is also given as context, since a model that calls tools from a script may never
        # print it. Each copy gets half of the budget.
        budget = bytes_left_by(own) - limits.CONTEXT_BYTES // 2
        shown = self.inboxes.show(reader, budget, only=lambda message: _goes_before(hook, message))
        context = paragraphs(own, shown.text)
        held = verdict.refusal and any(message.blocks for message in shown.messages)
        refusal = context if held else verdict.refusal
        return Reply(context=context, refusal=refusal, warning=verdict.warning or second), shown


def _goes_before(call: HookEvent, message: Message) -> bool:
    if message.blocks:
        # The room's own tools put interrupts after their result.
        return not call.room_tool
    # A question is for the agent itself, and the inbox's own tools are about to show it.
    return message.is_prompt and not call.subagent and not call.reads_inbox
