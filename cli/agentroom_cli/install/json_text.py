"""Edits a JSON document as text, so that every byte outside the edit stays as its owner wrote it.

The text must be valid but for its comments, and `keys` must lead through containers that exist.
"""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

Keys = Sequence[str | int]

_decode = json.JSONDecoder().raw_decode
_TOKEN = re.compile(r"[^\s,:]")
_INDENT = re.compile(r"^[ \t]+(?=\S)", re.MULTILINE)
_LINE_COMMENT = re.compile(r"[ \t]*//[^\r\n]*")
_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*"|(//[^\r\n]*|/\*.*?\*/)', re.DOTALL)


def without_comments(text: str) -> str:
    """Every other character keeps its place."""
    return _STRING_OR_COMMENT.sub(lambda found: re.sub(".", " ", found[1]) if found[1] else found[0], text)


class _Member(NamedTuple):
    key: str | int
    start: int
    value: int
    end: int


def insert(text: str, keys: Keys, key: str | None, value: object) -> str:
    """Adds a last member to the object at `keys` or, with no `key`, a last item to the array."""
    plain = without_comments(text)
    opening, indent = _start_of(plain, keys), _indent(plain)
    members, closing = _members(plain, opening)
    if members:
        gap = re.sub(r"(?s).*?(\r?\n[^\n]*)\Z", r"\1", plain[opening + 1 : members[0].start])
        member = _spell(key, value, gap, indent)
        end = members[-1].end
        remark = found[0] if "\n" in gap and (found := _LINE_COMMENT.match(text, end)) else ""
        return f"{text[:end]},{remark}{gap or ' '}{member}{text[end + len(remark) :]}"
    margin = _margin(plain, opening)
    gap = f"\n{margin}{indent}"
    return f"{text[:closing].rstrip()}{gap}{_spell(key, value, gap, indent)}\n{margin}{text[closing:]}"


def replace(text: str, keys: Keys, value: object) -> str:
    plain = without_comments(text)
    start = _start_of(plain, keys)
    spelled = _spell(None, value, f"\n{_margin(plain, start)}", _indent(plain))
    return text[:start] + spelled + _after_cut(text, start, _decode(plain, start)[1])


def delete(text: str, keys: Keys) -> str:
    plain = without_comments(text)
    opening = _start_of(plain, keys[:-1])
    members, closing = _members(plain, opening)
    position = _position(members, keys[-1])
    if len(members) == 1:
        start, end = opening + 1, closing
    elif position == 0:
        start, end = members[0].start, members[1].start
    else:
        start, end = members[position - 1].end, members[position].end
    return text[:start] + _after_cut(text, start, end)


def _after_cut(text: str, start: int, end: int) -> str:
    """We write no comments, so any in the cut are a person's, and stay."""
    comments = filter(None, _STRING_OR_COMMENT.findall(text, start, end))
    kept = "".join(f" {each}\n" for each in comments)
    return (kept.removesuffix("\n") if text.startswith("\n", end) else kept) + text[end:]


def _spell(key: str | None, value: object, gap: str, indent: str) -> str:
    """On one line or many, like the neighbours that `gap` comes before."""
    _, newline, margin = gap.rpartition("\n")
    spelled = json.dumps(value, ensure_ascii=False, indent=indent if newline else None)
    label = "" if key is None else f"{json.dumps(key, ensure_ascii=False)}: "
    return label + spelled.replace("\n", f"\n{margin}")


def _indent(text: str) -> str:
    first = _INDENT.search(text)
    return first[0] if first else "  "


def _margin(text: str, position: int) -> str:
    margin = _INDENT.match(text, text.rfind("\n", 0, position) + 1)
    return margin[0] if margin else ""


def _start_of(text: str, keys: Keys) -> int:
    start = _next_token(text, 0)
    for key in keys:
        members, _ = _members(text, start)
        start = members[_position(members, key)].value
    return start


def _position(members: list[_Member], key: str | int) -> int:
    # Of two members with one key, parsers obey the last.
    return max(position for position, member in enumerate(members) if member.key == key)


def _members(text: str, opening: int) -> tuple[list[_Member], int]:
    """What the container holds, and where it closes."""
    members: list[_Member] = []
    start = _next_token(text, opening + 1)
    while text[start] not in "]}":
        key, value = len(members), start
        if text[opening] == "{":
            key, after = _decode(text, start)
            value = _next_token(text, after)
        members.append(_Member(key, start, value, _decode(text, value)[1]))
        start = _next_token(text, members[-1].end)
    return members, start


def _next_token(text: str, position: int) -> int:
    token = _TOKEN.search(text, position)
    assert token, "valid JSON closes what it opens"
    return token.start()
