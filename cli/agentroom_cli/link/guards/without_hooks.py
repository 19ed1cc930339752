"""The first two guards for a hired agent whose host runs no hooks. Its runner tells of each call."""

from dataclasses import dataclass

from agentroom_cli.hosts.events import HookEvent, Reply
from agentroom_cli.link.guards.after_call import AfterCall
from agentroom_cli.link.guards.before_call import BeforeCall
from agentroom_cli.link.ipc.calls import AgentCall, CallVerdict, CheckCall
from agentroom_cli.link.part import Answer, Part


@dataclass
class WithoutHooks(Part):
    before_call: BeforeCall
    after_call: AfterCall

    async def answer_call(self, call: AgentCall) -> Answer | None:
        if not isinstance(call, CheckCall):
            return None
        hook = HookEvent(
            kind="after_tool" if call.has_ended else "before_tool",
            session="",
            cwd=call.cwd,
            edits=call.edits,
            command=call.command,
            may_write=call.may_write,
        )
        await (self.after_call if call.has_ended else self.before_call).answer_hook(hook, reply := Reply())
        return Answer(CallVerdict(reply.refusal))
