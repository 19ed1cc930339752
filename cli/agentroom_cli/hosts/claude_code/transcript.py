"""Reads a line of Claude Code's transcript."""

from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct

from agentroom_cli.conversations.entries import diff_of
from agentroom_cli.conversations.transcript import Item
from agentroom_hub.protocol.conversations import Entry, PlanStep


class _Todo(Struct):
    content: str
    status: str


class _Input(Struct):
    command: str = ""
    file_path: str = ""
    content: str = ""
    old_string: str = ""
    new_string: str = ""
    todos: list[_Todo] = []


class _Block(Struct):
    type: str
    text: str = ""
    thinking: str = ""
    id: str = ""
    name: str = ""
    input: dict[str, Any] = {}
    tool_use_id: str = ""
    content: "str | list[_Block]" = ""
    is_error: bool = False


class _Message(Struct):
    content: str | list[_Block]


class _Line(Struct, rename="camel"):
    type: str
    message: _Message | None = None
    timestamp: datetime | None = None
    # Claude Code's own words to the model, and a subagent's.
    is_meta: bool = False
    is_sidechain: bool = False


def read_line(data: bytes) -> list[Item]:
    line = msgspec.json.decode(data, type=_Line)
    # Lines of other types repeat what was sent to the model.
    if line.type not in ("user", "assistant") or line.message is None or line.is_meta or line.is_sidechain:
        return []
    items = list(filter(None, (_item(line, block) for block in _blocks(line.message.content))))
    for item in items:
        item.entry.at = line.timestamp
    return items


def _blocks(content: str | list[_Block]) -> list[_Block]:
    return [_Block("text", content)] if isinstance(content, str) else content


def _item(line: _Line, block: _Block) -> Item | None:
    match block.type:
        case "text" if block.text.startswith(("<task-notification>", "[Request interrupted")):
            return Item(Entry(kind="note", text="Woken." if block.text.startswith("<") else "Interrupted."))
        case "text":
            return Item(Entry(kind="prompt" if line.type == "user" else "reply", text=block.text))
        case "thinking" if block.thinking:
            return Item(Entry(kind="thought", text=block.thinking))
        case "tool_use":
            return _call(block)
        case "tool_result":
            text = "\n".join(each.text for each in _blocks(block.content))
            status = "failed" if block.is_error else "done"
            return Item(Entry(kind="result", text=text, status=status), block.tool_use_id)
    return None


def _call(block: _Block) -> Item:
    # The arguments of an MCP tool are its server's to name.
    given = _Input() if block.name.startswith("mcp__") else msgspec.convert(block.input, _Input)
    if given.todos:
        return Item(Entry(kind="plan", steps=[PlanStep(each.content, each.status) for each in given.todos]))
    entry = Entry(
        kind="tool", title=given.command or f"{block.name} {given.file_path}".strip(), status="running"
    )
    if block.name in ("Write", "Edit"):
        entry.diffs = [diff_of(given.file_path, given.old_string, given.new_string or given.content)]
    return Item(entry, block.id)
