"""For a host that drops what a hook says before a tool call: says it with that call's result instead."""

from agentroom_cli.hosts.adapter import Adapter
from agentroom_cli.hosts.events import HookEvent, Reply
from agentroom_cli.link.part import Part
from agentroom_cli.link.session.turns import paragraphs

# A call that fails may run no hook after it, so a session could gather these without end.
_MOST_HELD = 3


class LateContext(Part):
    def __init__(self, host: Adapter) -> None:
        self._heard_at = host.context_only_at
        self._held: dict[tuple[str, str | None], list[Reply]] = {}

    async def answer_hook(self, hook: HookEvent, reply: Reply) -> None:
        if not self._heard_at or hook.kind == "start":
            return
        reader = hook.session, hook.subagent
        # An interrupt is repeated before every call, and need not be told twice.
        held = [each for each in self._held.pop(reader, []) if each.context not in reply.context]
        due = [*held, Reply(context=reply.context, on_delivery=reply.on_delivery)]
        text = paragraphs(*(each.context for each in due))

        def deliver() -> None:
            for each in due:
                each.on_delivery()

        if hook.kind == "before_tool" and reply.refusal:
            reply.refusal, reply.context, reply.on_delivery = paragraphs(reply.refusal, text), "", deliver
        elif hook.kind in self._heard_at and not hook.failed:
            reply.context, reply.on_delivery = text, deliver
        elif text and hook.kind != "end":
            self._held[reader] = [each for each in due if each.context][-_MOST_HELD:]
            reply.context, reply.on_delivery = "", lambda: None
