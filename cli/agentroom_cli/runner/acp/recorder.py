"""Writes a session's updates into the agent's conversation."""

import re
from pathlib import Path
from typing import Any

import msgspec

from agentroom_cli.conversations.entries import diff_of
from agentroom_cli.conversations.log import ConversationLog
from agentroom_cli.runner.acp import messages
from agentroom_hub.protocol import limits, quoting
from agentroom_hub.protocol.conversations import Entry, PlanStep

_STATUSES = {"completed": "done", "failed": "failed"}
# Claude Code's adapter wraps output for a client that renders Markdown.
_FENCED = re.compile(r"(`{3,})\w*\n(.*)\n\1", re.DOTALL)
_MCP_TOOL = re.compile(r"^mcp__([\w-]+?)__")
_CALLS_KEPT = 100
# At four bytes each, these fit an entry.
_PIECE_CHARACTERS = limits.ENTRY_BYTES // 4


class Recorder:
    def __init__(self, log: ConversationLog, tree: Path) -> None:
        self._log = log
        self._inside = f"{tree}/"
        self._speech: Entry | None = None
        self._message: str | None = None
        self._plan: Entry | None = None
        self._calls: dict[str, Entry] = {}
        self._with_input: dict[str, messages.ToolCall] = {}
        # Of the present turn: whether it has called a tool, and the start of what it has said.
        self.has_acted = False
        self.reply = ""
        # The end of what it has said.
        self.last_words = ""
        # How many calls have ended, and how many of them had when the model made its latest.
        self.results = self.results_read = 0

    def begin_turn(self) -> None:
        self._speech = self._plan = None
        self.has_acted, self.reply, self.last_words = False, "", ""

    def record(self, update: dict[str, Any]) -> bool:
        """Whether the update is a part of the conversation."""
        match update.get("sessionUpdate"):
            case "agent_message_chunk":
                chunk = msgspec.convert(update, messages.Chunk)
                self.reply = (self.reply + chunk.content.text)[:1000]
                self.last_words = (self.last_words + chunk.content.text)[-limits.PLAYBOOK_BYTES :]
                self._speak("reply", chunk)
            case "agent_thought_chunk":
                self._speak("thought", msgspec.convert(update, messages.Chunk))
            case "tool_call" | "tool_call_update":
                self.record_call(msgspec.convert(update, messages.ToolCall))
            case "plan":
                self._plan = self._plan or self._log.add(Entry(kind="plan"))
                entries = msgspec.convert(update, messages.Plan).entries
                self._plan.steps = [PlanStep(each.content, each.status) for each in entries]
                self._log.save(self._plan)
            case _:
                return False
        return True

    def _speak(self, kind: str, chunk: messages.Chunk) -> None:
        """A long reply goes on in a further entry, so that none of it is cut."""
        text = chunk.content.text
        for piece in (text[at : at + _PIECE_CHARACTERS] for at in range(0, len(text), _PIECE_CHARACTERS)):
            entry = self._speech
            goes_on = (
                entry and (entry.kind, self._message) == (kind, chunk.message_id) and self._log.is_last(entry)
            )
            if entry and goes_on and quoting.size(entry.text) + 4 * len(piece) <= limits.ENTRY_BYTES:
                entry.text += piece
                self._log.save(entry)
            else:
                self._speech, self._message = self._log.add(Entry(kind=kind, text=piece)), chunk.message_id

    def announced(self, asked: messages.ToolCall) -> messages.ToolCall:
        """Codex and OpenCode ask about an MCP call without its arguments, which came in an update."""
        return asked if asked.raw_input or asked.meta else self._with_input.get(asked.tool_call_id, asked)

    def record_call(self, call: messages.ToolCall) -> Entry:
        if call.status in _STATUSES:
            self._with_input.pop(call.tool_call_id, None)
        elif call.raw_input is not None and (
            call.kind == "other" or (call.meta or {}).get("is_mcp_tool_call")
        ):
            self._with_input[call.tool_call_id] = call
        self.has_acted, self.last_words = True, self.last_words.removesuffix("\n") + "\n"
        entry = self._calls.get(call.tool_call_id) or Entry(kind="tool", status="running")
        entry.title = (call.title or entry.title or call.name or "A tool").replace(self._inside, "")
        entry.title = _MCP_TOOL.sub(r"\1: ", entry.title)
        if call.tool_call_id not in self._calls:
            self.results_read = self.results
        self.results += entry.status == "running" and call.status in _STATUSES
        entry.status = _STATUSES.get(call.status or "", entry.status)
        if diffs := [each for each in call.content or [] if each.type == "diff"]:
            entry.diffs = [
                diff_of(each.path.removeprefix(self._inside), each.old_text or "", each.new_text or "")
                for each in diffs
            ]
        entry.text = _output(call) or entry.text + _streamed(call)
        if call.tool_call_id in self._calls:
            self._log.save(entry)
        else:
            self._calls = dict([*self._calls.items()][-_CALLS_KEPT:]) | {
                call.tool_call_id: self._log.add(entry)
            }
        return entry


def _output(call: messages.ToolCall) -> str:
    if text := "\n".join(each.content.text for each in call.content or [] if each.content):
        return fenced[2] if (fenced := _FENCED.fullmatch(text)) else text
    match call.raw_output:
        case str(text) | {"error": {"message": str(text)}}:
            return text
        case {"result": {"content": list(parts)}}:
            return "\n".join(each.text for each in msgspec.convert(parts, list[messages.Content]))
    return ""


def _streamed(call: messages.ToolCall) -> str:
    """Codex's adapter sends a command's output in pieces."""
    match call.meta:
        case {"terminal_output_delta": {"data": str(text)}}:
            return text
    return ""
