"""Reads a host's own settings, as its users save them."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from agentroom_cli.errors import CommandError
from agentroom_cli.install.json_text import without_comments

T = TypeVar("T")
# A strict reader refuses a comma before a closing bracket, which editors of JSON with comments leave in.
_STRING_OR_LAST_COMMA = re.compile(r'("(?:[^"\\]|\\.)*")|,(?=\s*[\]}])')
# In an error's text: a parser's line, or the key whose value has the wrong type.
_PLACE = re.compile(r"line \d+(?=,? column)|`\$\.[^`]*`$")


class UnreadableSettings(CommandError):
    """Its message quotes nothing of the file."""


def read_settings(file: Path, kind: type[T], parse: Callable[[str], Any] | None = None) -> T:
    """A missing or empty file has the defaults. Without `parse`, it is JSON with comments."""
    try:
        text = file.read_text("utf-8-sig") if file.exists() else ""
        return msgspec.convert((parse or parse_json)(text) if text.strip() else {}, kind)
    except (OSError, ValueError, RecursionError, msgspec.ValidationError) as error:
        place = f", at {found[0]}" if (found := _PLACE.search(str(error))) else ""
        shown = f"~/{file.relative_to(Path.home())}" if file.is_relative_to(Path.home()) else file
        raise UnreadableSettings(f"{shown} cannot be read{place}.", "Mend it.") from None


def parse_json(text: str) -> Any:
    values = json.loads(_STRING_OR_LAST_COMMA.sub(lambda found: found[1] or " ", without_comments(text)))
    # JavaScript can write half of a surrogate pair, which could not be passed on.
    return json.loads(json.dumps(values, ensure_ascii=False).encode(errors="replace"))
