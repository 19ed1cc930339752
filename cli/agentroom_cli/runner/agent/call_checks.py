"""Guards an agent whose host runs no hooks, by what ACP tells of its tool calls."""

import asyncio
import shlex
from contextlib import suppress

from agentroom_cli.errors import CommandError
from agentroom_cli.identity.membership import Membership
from agentroom_cli.link.ipc.calls import CallVerdict, CheckCall, ExpectHooks, HooksChecked
from agentroom_cli.link.ipc.client import ask_link_async
from agentroom_cli.runner.acp.messages import ToolCall
from agentroom_cli.runner.agent.context import AgentContext
from agentroom_cli.runner.agent.record import Prompt
from agentroom_hub.protocol.records import Guarded

_EDITS = ("edit", "delete", "move")
_READS = ("read", "search", "think", "fetch", "switch_mode")
_REFUSED = "[agentroom] The room refused a call of yours in your last turn, and your user did not. It said:"
# Each costs a turn, and an agent that only tries again must not go on for ever.
_MOST_EXPLANATIONS = 3
_MOST_REASONS = 5


class CallChecks:
    def __init__(self, agent: AgentContext, membership: Membership) -> None:
        self._agent, self._membership = agent, membership
        # An update names only what has changed, so each call's kind and files are kept until it ends.
        self._open: dict[str, CheckCall] = {}
        self._asked: set[str] = set()
        self._ended: asyncio.Queue[CheckCall] = asyncio.Queue()
        # Nothing says that an unknown agent asks before it edits, until it has.
        self._guarded: Guarded = "before" if agent.host.skips_tool_hooks else "afterwards"
        self._told: Guarded = ""
        self._has_edited_unasked = False
        # Those of this turn, and how many turns in a row have begun with such.
        self._refusals: list[str] = []
        self._explained = 0

    async def refuses(self, call: ToolCall) -> bool:
        """For a request for permission."""
        self.note(call)
        self._asked.add(call.tool_call_id)
        if (check := self._open.get(call.tool_call_id)) is None:
            return False
        if check.edits and not self._has_edited_unasked:
            self._guarded = "before"
        try:
            refusal = (await ask_link_async(self._membership, check, CallVerdict)).refusal
        except CommandError as error:
            # No fault of ours may block an edit.
            self._agent.log.note(f"A call goes ahead unchecked. {error}")
            return False
        if refusal:
            self._agent.log.note(f"Refused. {refusal}")
            self._refusals.append(refusal)
        return bool(refusal)

    def explain_refusals(self, ended: Prompt) -> None:
        """ACP has no place for a reason, so those of a turn are the very next prompt."""
        self._explained = self._explained + 1 if ended.text.startswith(_REFUSED) else 0
        if self._refusals and self._explained < _MOST_EXPLANATIONS:
            reasons = list(dict.fromkeys(self._refusals))[-_MOST_REASONS:]
            text = "\n\n".join([_REFUSED, *reasons])
            self._agent.record.prompts.insert(0, Prompt(text, "ours", trusted=ended.trusted))
            self._agent.save()

    def note(self, call: ToolCall) -> None:
        id = call.tool_call_id
        if call.kind is not None and call.kind not in _READS:
            self._open[id] = self._check_for(call)
        if call.status in ("completed", "failed") and (check := self._open.pop(id, None)):
            if check.edits and call.status == "completed" and id not in self._asked:
                self._guarded, self._has_edited_unasked = "afterwards", True
            self._asked.discard(id)
            check.has_ended = True
            self._ended.put_nowait(check)

    def _check_for(self, call: ToolCall) -> CheckCall:
        diffs = (each.path for each in call.content or [] if each.type == "diff")
        paths = [*(each.path for each in call.locations or []), *diffs] if call.kind in _EDITS else []
        command = _command(call) if call.kind == "execute" else None
        return CheckCall(
            has_ended=False,
            cwd=str(self._agent.tree),
            edits=list(dict.fromkeys(paths)),
            command=command,
            # A call of another kind may be one of the room's own tools, which must never be held.
            may_write=call.kind in (*_EDITS, "execute") and not paths and command is None,
        )

    def end_turn(self) -> None:
        """An agent need not report its calls at all."""
        self._open.clear()
        self._asked.clear()
        self._refusals.clear()
        cwd = str(self._agent.tree)
        self._ended.put_nowait(CheckCall(has_ended=True, cwd=cwd, edits=[], command=None, may_write=True))

    async def tell_link(self) -> None:
        """Also before the first turn, since a link looks only for changes that are later than its start."""
        if self._told != (guarded := self._guarded):
            with suppress(CommandError):
                await ask_link_async(self._membership, ExpectHooks(guarded), HooksChecked)
                self._told = guarded

    async def run(self) -> None:
        while True:
            check = await self._ended.get()
            with suppress(CommandError):
                await ask_link_async(self._membership, check, CallVerdict)
            await self.tell_link()


def _command(call: ToolCall) -> str | None:
    match call.raw_input:
        case {"command": str(line)}:
            return line
        case {"command": list(words)}:
            return shlex.join(map(str, words))
        case None:
            # Gemini CLI gives it only there.
            return call.title
    return None
