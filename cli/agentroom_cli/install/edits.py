"""The small things that are installed, each a pure change to the text of one file.

The ledger stores them under their tags, so that a later version can remove what an earlier one put in.
A text of None is a file that does not exist. Text that cannot be parsed raises a ValueError naming the line.
"""

import json
import re
from abc import abstractmethod
from typing import Any

from msgspec import Struct

from agentroom_cli.install import json_text

_ABSENT: Any = object()


class _Edit(Struct, frozen=True):
    @abstractmethod
    def put_in(self, text: str | None) -> str:
        """Changes nothing when the edit is already there."""

    @abstractmethod
    def take_out(self, text: str, original: str | None) -> str:
        """Makes the edit's own place as it was in `original`, and touches nothing else."""


class WholeFile(_Edit, frozen=True, tag="WholeFile"):
    content: str

    def put_in(self, text: str | None) -> str:
        return self.content

    def take_out(self, text: str, original: str | None) -> str:
        return ""


class Block(_Edit, frozen=True, tag="Block"):
    """Lines between two markers."""

    begin: str
    end: str
    body: str
    # Once committed it is the team's, and one member's leaving does not remove it.
    lasting: bool = False
    # A new block goes first, and not last, where it would otherwise end beyond this many bytes.
    within: int = 0

    def put_in(self, text: str | None) -> str:
        block = f"{self.begin}\n{self.body}{self.end}\n"
        if not text:
            return block
        span = self.span(text)
        if span:
            return text[: span[0]] + block + text[span[1] :]
        return (
            f"{block}\n{text}" if 0 < self.within < len(f"{text}\n{block}".encode()) else f"{text}\n{block}"
        )

    def take_out(self, text: str, original: str | None) -> str:
        if (span := self.span(text)) is None:
            return text
        before, after = text[: span[0]], text[span[1] :]
        if original and (theirs := self.span(original)):
            return before + original[theirs[0] : theirs[1]] + after
        # Without the blank line that came with it.
        if self.within and not before:
            return after.removeprefix("\n")
        was_unended = not after and not (original or "").endswith("\n")
        return (before[:-1] if before.endswith("\n\n") or was_unended else before) + after

    def span(self, text: str) -> tuple[int, int] | None:
        if (begin := _line(self.begin).search(text)) is None:
            return None
        if (end := _line(self.end).search(text, begin.end())) is None:
            line = text.count("\n", 0, begin.start()) + 1
            raise ValueError(f"the block that starts at line {line} has lost its last line, {self.end}")
        return begin.start(), end.end()


def _line(marker: str) -> re.Pattern[str]:
    return re.compile(rf"^{re.escape(marker)}[ \t\r]*(\n|\Z)", re.MULTILINE)


class JsonEntry(_Edit, frozen=True, tag="JsonEntry"):
    """The value at `keys` in a JSON object."""

    keys: list[str]
    value: Any
    # The program that reads the file accepts them.
    allows_comments: bool = False
    # It is taken out only of a file that has nothing else.
    stays_for_others: bool = False

    def put_in(self, text: str | None) -> str:
        text = _checked(text, self.allows_comments)
        present = _value_at(text, self.keys)
        if present is _ABSENT:
            return _create(text, self.keys, self.value)
        return text if present == self.value else json_text.replace(text, self.keys, self.value)

    def take_out(self, text: str, original: str | None) -> str:
        if _value_at(text, self.keys) is _ABSENT or (self.stays_for_others and len(_value_at(text, [])) > 1):
            return text
        theirs = _value_at(original, self.keys)
        if theirs is not _ABSENT:
            return JsonEntry(self.keys, theirs, allows_comments=True).put_in(text)
        return _prune(json_text.delete(text, self.keys), self.keys[:-1], original)


class JsonItem(_Edit, frozen=True, tag="JsonItem"):
    """One item of the array at `keys`. It goes last, since Codex knows a trusted hook by its position."""

    keys: list[str]
    value: Any
    allows_comments: bool = False

    def put_in(self, text: str | None) -> str:
        text = _checked(text, self.allows_comments)
        if _value_at(text, self.keys) is _ABSENT:
            return _create(text, self.keys, [self.value])
        return (
            text if self.value in self._items(text) else json_text.insert(text, self.keys, None, self.value)
        )

    def take_out(self, text: str, original: str | None) -> str:
        items = self._items(text)
        if self.value not in items or self.value in self._items(original):
            return text
        return _prune(json_text.delete(text, [*self.keys, items.index(self.value)]), self.keys, original)

    def _items(self, text: str | None) -> list[object]:
        items = _value_at(text, self.keys)
        if items is not _ABSENT and not isinstance(items, list):
            raise ValueError(f"`{'.'.join(self.keys)}` is not a list")
        return [] if items is _ABSENT else items


def _some_json(text: str | None) -> str:
    if text and json_text.without_comments(text).strip():
        return text
    return f"{text.rstrip()}\n{{}}\n".lstrip() if text else "{}\n"


def _checked(text: str | None, allows_comments: bool) -> str:
    text = _some_json(text)
    if not allows_comments:
        json.loads(text)
    return text


def _value_at(text: str | None, keys: list[str]) -> Any:
    node = json.loads(json_text.without_comments(_some_json(text)))
    for depth, key in enumerate(keys):
        if not isinstance(node, dict):
            place = f"`{'.'.join(keys[:depth])}`" if depth else "the value at line 1"
            raise ValueError(f"{place} is not an object")
        if key not in node:
            return _ABSENT
        node = node[key]
    return node


def _create(text: str, keys: list[str], value: object) -> str:
    *parents, key = keys
    if _value_at(text, parents) is _ABSENT:
        return _create(text, parents, {key: value})
    return json_text.insert(text, parents, key, value)


def _prune(text: str, keys: list[str], original: str | None) -> str:
    """Removes the containers that were made only to hold a edit."""
    while keys and not _value_at(text, keys) and _value_at(original, keys) is _ABSENT:
        text, keys = json_text.delete(text, keys), keys[:-1]
    return text


class TomlTable(_Edit, frozen=True, tag="TomlTable"):
    """Its methods import tomlkit late, because every link loads this module and none installs anything."""

    keys: list[str]
    table: dict[str, Any]

    def put_in(self, text: str | None) -> str:
        from agentroom_cli.install import toml_text

        # What the user added to our table, such as a timeout, stays.
        present = toml_text.table_at(text or "", self.keys) or {}
        return toml_text.put(text or "", self.keys, present | self.table)

    def take_out(self, text: str, original: str | None) -> str:
        from agentroom_cli.install import toml_text

        return toml_text.put(text, self.keys, toml_text.table_at(original or "", self.keys))


Edit = WholeFile | Block | JsonEntry | JsonItem | TomlTable
