"""What the four runtimes have in common."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from agentroom_cli.consult.profiles import Advisor

# Set for an advisor's program, so that nothing it starts calls a panel of its own.
INSIDE = "AGENTROOM_ADVISOR"
# For a server that wants none: clients insist on some key, and would otherwise look for the user's.
NO_KEY = "none"
RETRIES = 2
_USUAL_KEYS = {"anthropic-api": "ANTHROPIC_API_KEY", "openai-api": "OPENAI_API_KEY"}
_OTHER_KEYS = ("ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "CODEX_API_KEY", "ADVISOR_API_KEY")
# Anything shorter is a stand-in such as "ollama", and masking it would garble ordinary words.
_SHORTEST_KEY = 8
# How the two vendors, and servers that imitate them, say that a reply is whole.
_FINISHED = ("stop", "end_turn", "stop_sequence", "eos", "eos_token")


class Question(NamedTuple):
    instructions: str
    text: str
    # The worktree, which the two hosts can read.
    tree: Path


class Failure(Exception):
    """Why an advisor gave no answer."""


def key_of(advisor: Advisor) -> str | None:
    """A vendor's usual key goes to that vendor alone. Any other address gets only a key named for it."""
    variable = advisor.api_key_env or (None if advisor.base_url else _USUAL_KEYS.get(advisor.runtime))
    if variable is None:
        return None
    key = os.environ.get(variable, "").strip()
    if not key:
        # What is not in capitals may be a key that was pasted in place of a name.
        shown = variable if variable.isupper() else "that `api_key_env` names"
        raise Failure(f"the environment variable {shown} is not set")
    if not re.fullmatch("[!-~]+", key):
        raise Failure(f"the key in {variable} holds a space or a character that no key has")
    return key


def check_stop_reason(reason: str | None) -> None:
    if reason in ("max_tokens", "length"):
        raise Failure("its reply was cut short at the model's token limit")
    if reason and reason.lower() not in _FINISHED:
        raise Failure(f"its reply was stopped, for the reason {reason[:64]!r}")


def without_keys(text: str, advisors: list[Advisor]) -> str:
    """Servers repeat a wrong key in their errors, and a task can hold a pasted log."""
    for variable in {*_USUAL_KEYS.values(), *_OTHER_KEYS, *(each.api_key_env for each in advisors)}:
        if len(key := os.environ.get(variable, "").strip()) >= _SHORTEST_KEY:
            text = text.replace(key, "[key]")
    return text
