"""Puts a panel's advice into the message that says it has ended. The hub never had it."""

import re
from pathlib import Path

import msgspec
from msgspec import Struct

from agentroom_hub.protocol import quoting
from agentroom_hub.protocol.consults import BRIEF, FOLDER_NAME, PANEL_NEWS, REFERENCE, RESULTS
from agentroom_hub.protocol.records import Message

_NEWS = re.compile(re.escape(PANEL_NEWS).replace(r"\{\}", f"({FOLDER_NAME})"))
# A longer message would be paged, and the hub has no second page to give.
_GIST_BYTES = 1400


class _Reference(Struct):
    task: str
    status: str
    reason: str
    recommendation: str


def with_advice(message: Message, root: Path) -> Message:
    if not (message.notice and (news := _NEWS.fullmatch(message.text))):
        return message
    file = root / RESULTS / news[1] / REFERENCE
    try:
        found = msgspec.json.decode(file.read_bytes(), type=_Reference)
    except (OSError, msgspec.DecodeError):
        text = f"Your panel of advisors has ended without a brief. Its finished turns are in {file.parent}."
    else:
        gist, rest = quoting.page(found.recommendation or found.reason, 0, _GIST_BYTES - len(str(file)))
        text = (
            f"Your panel on {quoting.inline(found.task, 40)} has {found.status}:\n{gist}{'…' * bool(rest)}\n"
            f"Read the whole brief in {file.with_name(BRIEF)}."
        )
    return msgspec.structs.replace(message, text=text)
