"""Gives a session the instructions that `join` would have written in a file, and `up` does not."""

import re

from agentroom_cli.hosts.adapter import Adapter
from agentroom_cli.hosts.events import HookEvent, Reply
from agentroom_cli.identity.membership import Membership
from agentroom_cli.install import instructions
from agentroom_cli.link.part import Part
from agentroom_cli.link.session.turns import bytes_left_by, paragraphs
from agentroom_hub.protocol import quoting

_STASHES = re.compile(r"\bgit\s+(?:-\S+\s+)*stash\b(?!\s+(?:list|show)\b)")
_STASH_WARNING = (
    "agentroom: all worktrees of this clone share one stash, so a pop can take another agent's work. "
    "Commit instead."
)


class Instructions(Part):
    def __init__(self, host: Adapter, membership: Membership) -> None:
        self._host = host
        self._membership = membership
        # The sessions whose context has been cleared since they were last told.
        self._untold: set[str] = set()

    async def answer_hook(self, hook: HookEvent, reply: Reply) -> None:
        config = self._membership.config
        if hook.kind == "start" and config.briefs_protocol:
            self._untold.add(hook.session)
        if hook.kind == "before_tool" and config.hired and _STASHES.search(hook.command or ""):
            reply.context = paragraphs(reply.context, _STASH_WARNING)
        if (
            hook.session in self._untold
            and hook.kind in ("start", "prompt", "before_tool")
            and not hook.subagent
        ):
            is_in_file = instructions.has_protocol(self._membership.worktree / self._host.instructions_file)
            text = paragraphs("" if is_in_file else instructions.protocol_text(), config.instructions)
            # After a long briefing, it waits for the next hook.
            if quoting.size(text) <= bytes_left_by(paragraphs(reply.refusal, reply.context)):
                reply.context = paragraphs(text, reply.context)
                self._untold.remove(hook.session)
