"""A Yes in Claude Code's terminal runs no hook, but the transcript gains a line as the call starts."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from agentroom_cli.hosts.events import HookEvent


class _Line(Struct):
    type: str
    name: str
    input: dict[str, Any]


class CallWatcher:
    """Reads only what is written after the prompt, since the same call may have run before."""

    def __init__(self, prompt: HookEvent) -> None:
        self._prompt = prompt
        self._transcript = Path(prompt.transcript)
        self._read = 0
        with suppress(OSError):
            self._read = self._transcript.stat().st_size

    def has_started(self) -> bool:
        with suppress(OSError), self._transcript.open("rb") as transcript:
            transcript.seek(self._read)
            for line in transcript:
                if self._starts_the_call(line):
                    return True
                # A line that is half written is read again.
                if not line.endswith(b"\n"):
                    break
                self._read += len(line)
        return False

    def _starts_the_call(self, text: bytes) -> bool:
        """A prompt carries no call id, so the call is known by its input."""
        try:
            line = msgspec.json.decode(text, type=_Line)
            if (line.type, line.name) != ("call-started", self._prompt.tool):
                return False
            if line.name == "Bash":
                return line.input.get("command") == self._prompt.command
            return bool(line.input == json.loads(self._prompt.asks))
        except (msgspec.DecodeError, ValueError):
            return False
