"""Reads a page of the transcript that a host keeps of a terminal's session, one JSON object a line.

An entry's id is the place of its line in the file, and the revision is the file's size.
"""

import hashlib
import mmap
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from agentroom_cli.conversations import entries
from agentroom_hub.protocol import limits
from agentroom_hub.protocol.conversations import Conversation, Entry, ReadConversation

# A longer line holds an image or a whole file, and is passed over.
_LINE_BYTES = 4096 * limits.KIB
# How far beyond a page the results of its tool calls are looked for.
_RESULT_BYTES = 4096 * limits.KIB


class Item(NamedTuple):
    """What a host's line says. An entry of the kind "result" completes the tool call with the same `call`."""

    entry: Entry
    call: str = ""


LineReader = Callable[[bytes], list[Item]]


def read_page(file: Path, read_line: LineReader, wanted: ReadConversation) -> Conversation:
    """A follower is sent the latest page again, since a new line may complete an earlier entry."""
    source = hashlib.sha256(os.fsencode(file)).hexdigest()[:16]
    if not file.exists() or not file.stat().st_size:
        return Conversation(source=source)
    with file.open("rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as data:
        found, lines = Conversation(revision=len(data), source=source), _Lines(data, read_line)
        if wanted.since == found.revision:
            return found
        if wanted.offset is not None:
            items = lines.forwards(wanted.offset)
        else:
            items = lines.backwards(len(data) if wanted.before is None else wanted.before)
        found.entries = sorted(entries.one_page(lines.completed(items)), key=lambda entry: entry.id)
        if found.entries:
            first, last = found.entries[0].id, found.entries[-1].id
            found.earlier = first if any(lines.completed(lines.backwards(first))) else None
            found.next = last + 1 if any(lines.completed(lines.forwards(last + 1))) else None
        return found


class _Lines:
    def __init__(self, data: mmap.mmap, read_line: LineReader) -> None:
        self._data = data
        self._read_line = read_line

    def forwards(self, first: int) -> Iterator[Item]:
        start = self._data.rfind(b"\n", 0, first) + 1
        while start < len(self._data):
            yield from (item for item in self._items(start) if item.entry.id >= first)
            start = self._end_of(start)

    def backwards(self, before: int) -> Iterator[Item]:
        end = min(before, len(self._data))
        while end > 0:
            end = self._data.rfind(b"\n", 0, end - 1) + 1
            yield from (item for item in reversed(self._items(end)) if item.entry.id < before)

    def completed(self, items: Iterator[Item]) -> Iterator[Entry]:
        for entry, call in items:
            if entry.kind != "result":
                if call and (result := self._result_of(call, self._end_of(entry.id))):
                    entry.text, entry.status = result.text, result.status
                yield entries.bounded(entry)

    def _result_of(self, call: str, start: int) -> Entry | None:
        limit = start + _RESULT_BYTES
        while (found := self._data.find(call.encode(), start, limit)) >= 0:
            for item in self._items(self._data.rfind(b"\n", 0, found) + 1):
                if (item.entry.kind, item.call) == ("result", call):
                    return item.entry
            start = self._end_of(found)
        return None

    def _end_of(self, place: int) -> int:
        return self._data.find(b"\n", place) + 1 or len(self._data)

    def _items(self, start: int) -> list[Item]:
        items: list[Item] = []
        if (end := self._end_of(start)) - start <= _LINE_BYTES:
            # The last line may be half written, and a host adds kinds of line with each version.
            with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                items = self._read_line(self._data[start:end])
        for place, item in enumerate(items, start):
            item.entry.id = place
        return items
