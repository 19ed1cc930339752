"""The hosts' real binaries, with the test playing their model one step at a time."""

from tests.support.agents.claude_code import ClaudeCode
from tests.support.agents.codex import Codex
from tests.support.agents.copilot import Copilot
from tests.support.agents.gemini import Gemini
from tests.support.agents.opencode import OpenCode
from tests.support.agents.steps import say, script, shell, tool, write

RIGS = [ClaudeCode, Codex, OpenCode, Copilot, Gemini]

__all__ = [
    "RIGS",
    "ClaudeCode",
    "Codex",
    "Copilot",
    "Gemini",
    "OpenCode",
    "say",
    "script",
    "shell",
    "tool",
    "write",
]
