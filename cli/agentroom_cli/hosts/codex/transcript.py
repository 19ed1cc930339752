"""Reads a line of Codex's transcript. Its completed items are what its own terminal shows."""

from datetime import datetime

import msgspec
from msgspec import Struct, field

from agentroom_cli.conversations.entries import diff_of
from agentroom_cli.conversations.transcript import Item
from agentroom_hub.protocol.conversations import Entry, FileDiff


class _Text(Struct):
    text: str = ""


class _Result(Struct):
    content: list[_Text] = []


class _Change(Struct):
    type: str
    content: str = ""
    unified_diff: str = ""


class _Item(Struct):
    type: str = ""
    content: list[_Text] = []
    summary_text: list[str] = []
    status: str = ""
    command: list[str] = []
    aggregated_output: str | None = None
    changes: dict[str, _Change] = {}
    server: str = ""
    tool: str = ""
    result: _Result | None = None


class _Payload(Struct):
    item: _Item = field(default_factory=_Item)


class _Line(Struct):
    payload: _Payload
    timestamp: datetime | None = None


def read_line(data: bytes) -> list[Item]:
    if b'"item_completed"' not in data:
        return []
    line = msgspec.json.decode(data, type=_Line)
    if (entry := _entry(line.payload.item)) is None:
        return []
    entry.at = line.timestamp
    return [Item(entry)]


def _entry(item: _Item) -> Entry | None:
    status = "done" if item.status == "completed" else "failed"
    match item.type:
        case "UserMessage" | "AgentMessage":
            return Entry(kind="prompt" if item.type == "UserMessage" else "reply", text=_joined(item.content))
        case "Reasoning" if item.summary_text:
            return Entry(kind="thought", text="\n\n".join(item.summary_text))
        case "CommandExecution":
            # The words before the last start the shell.
            title = "".join(item.command[-1:])
            return Entry(kind="tool", title=title, text=item.aggregated_output or "", status=status)
        case "FileChange":
            diffs = [_diff(path, change) for path, change in item.changes.items()]
            return Entry(kind="tool", title=f"Edit {', '.join(item.changes)}", diffs=diffs, status=status)
        case "McpToolCall":
            text = _joined(item.result.content) if item.result else ""
            return Entry(kind="tool", title=f"{item.server}: {item.tool}", text=text, status=status)
    return None


def _joined(parts: list[_Text]) -> str:
    return "\n".join(each.text for each in parts)


def _diff(path: str, change: _Change) -> FileDiff:
    if change.unified_diff:
        return FileDiff(path, change.unified_diff)
    return diff_of(path, change.content, "") if change.type == "delete" else diff_of(path, "", change.content)
