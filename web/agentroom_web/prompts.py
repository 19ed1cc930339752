"""Lays out a permission prompt so that a person can read it."""

import msgspec

from agentroom_hub.room.talk.approvals import Approval

_MOST_ARGUMENTS = 20


def prompt_parts(prompt: Approval) -> list[tuple[str, str]]:
    """Each argument's name and text. A command or a patch is one part with no name."""
    whole = [("", prompt.detail)]
    if prompt.tool == "Bash":
        return whole
    try:
        arguments = msgspec.json.decode(prompt.detail, type=dict[str, msgspec.Raw])
        parts = [(name, _text(bytes(value))) for name, value in arguments.items()]
    except (msgspec.DecodeError, RecursionError):
        return whole
    return parts if 0 < len(parts) <= _MOST_ARGUMENTS else whole


def _text(value: bytes) -> str:
    return msgspec.json.decode(value, type=str) if value.startswith(b'"') else value.decode()
