"""What the hosts' hook formats have in common."""

import json
import shlex
from collections.abc import Mapping
from typing import TypeVar

import msgspec

from agentroom_cli.hosts import mcp_tools
from agentroom_cli.hosts.events import HookEvent, HookOutput

T = TypeVar("T")

# For a host whose input does not name the event: the hook's definition sets this variable.
EVENT = "AGENTROOM_EVENT"
# A runner sets this one for a host whose hooks must behave differently when it is hired.
HIRED = "AGENTROOM_HIRED"
_OUR_PROMPTS = "[agentroom] "


def decode(data: bytes, kind: type[T]) -> T | None:
    """None for input that is not of that kind."""
    try:
        try:
            return msgspec.json.decode(data, type=kind)
        except msgspec.DecodeError:
            # JavaScript can cut an emoji in two. msgspec refuses the half, and the edit would go unchecked.
            mended = json.dumps(json.loads(data), ensure_ascii=False).encode(errors="replace")
            return msgspec.json.decode(mended, type=kind)
    except (msgspec.DecodeError, ValueError, RecursionError):
        return None


def text_at(arguments: object, *names: str) -> str | None:
    """The first of these arguments that is text."""
    values = map(arguments.get, names) if isinstance(arguments, dict) else ()
    return next((each for each in values if isinstance(each, str)), None)


def call_id(tool: str, arguments: object) -> str:
    """For a host that gives its calls none. It is the same before the call and after it."""
    return f"{tool} {hash(msgspec.json.encode(arguments, order='sorted'))}" if tool else ""


def is_our_prompt(prompt: str) -> bool:
    return prompt.startswith(_OUR_PROMPTS)


def read_mcp_call(hook: HookEvent, name: str, arguments: object) -> None:
    """For a tool of another server than the room's."""
    hook.may_write = not mcp_tools.only_reads(name)
    hook.edits = mcp_tools.written_files(name, arguments if isinstance(arguments, dict) else {})


def output(answer: Mapping[str, object]) -> HookOutput:
    """Without its empty values, and nothing at all if none is left."""
    kept = {key: value for key, value in answer.items() if value}
    return HookOutput(stdout=msgspec.json.encode(kept) if kept else b"")


def echo(answer: Mapping[str, object]) -> str:
    """A shell line that prints it."""
    return f"printf '%s\\n' {shlex.quote(json.dumps(answer))}"
