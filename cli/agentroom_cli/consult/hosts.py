"""Claude Code and Codex as advisors: with the user's login, read-only, and with no hook or MCP server."""

import os
import subprocess
from contextlib import suppress

import msgspec
import tomlkit
from msgspec import Struct

from agentroom_cli.consult import subprocesses
from agentroom_cli.consult.profiles import Advisor
from agentroom_cli.consult.runtime import (
    INSIDE,
    NO_KEY,
    RETRIES,
    Failure,
    Question,
    check_stop_reason,
    key_of,
)

# These would make the advisor pass for a part of the session that called it.
_CALLERS = ("CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SESSION", "CLAUDE_CODE_SSE", "CODEX_THREAD")
_CLAUDE_LOGINS = ("ANTHROPIC_", "CLAUDE_CODE_OAUTH", "CLAUDE_CODE_USE_")
_UNREAD = ("Read(**/.agentroom/**)", "Read(**/.env)", "Read(**/.env.*)")
_CODEX_KEY = "AGENTROOM_ADVISOR_KEY"
_CODEX_FEATURES_OFF = (
    "hooks",
    "plugins",
    "apps",
    "multi_agent",
    "daemon_auto_start",
    "unbounded_connection_retries",
    # It writes the environment to a file, keys and all, which stays if the turn is cancelled.
    "shell_snapshot",
)


class _ClaudeResult(Struct):
    is_error: bool
    result: str = ""
    errors: list[str] = []
    stop_reason: str | None = None


class _CodexServer(Struct):
    name: str


class _CodexItem(Struct):
    type: str = ""
    text: str = ""
    message: str = ""


class _CodexEvent(Struct):
    type: str
    item: _CodexItem | None = None
    error: _CodexItem | None = None


async def ask_claude(advisor: Advisor, question: Question) -> str:
    command = ["claude", "-p", "--output-format=json", "--no-session-persistence"]
    command += ["--safe-mode", "--strict-mcp-config", "--disable-slash-commands"]
    command += ["--tools=Read,Grep,Glob", "--permission-mode=dontAsk", "--disallowedTools", *_UNREAD]
    command += [f"--append-system-prompt={question.instructions}"]
    command += [f"--model={advisor.model}"] if advisor.model else []
    key = key_of(advisor)
    if advisor.base_url:
        # Bare, it never reads the user's login, which is not for that address.
        command += ["--bare", "--setting-sources="]
        env = _environment(*_CLAUDE_LOGINS)
        env |= {"ANTHROPIC_BASE_URL": advisor.anthropic_url}
        key = key or NO_KEY
    else:
        # The repository's settings could send the login elsewhere, and `-p` asks nobody before trusting them.
        command += ["--setting-sources=user"]
        env = _environment()
    env |= {"CLAUDE_CODE_MAX_RETRIES": str(RETRIES)} | ({"ANTHROPIC_API_KEY": key} if key else {})
    done = await subprocesses.run(command, question.text, question.tree, env)
    try:
        said = msgspec.json.decode(done.stdout, type=_ClaudeResult | list[msgspec.Raw])
        # With the user's `verbose` setting it prints every step, and the result last.
        result = msgspec.json.decode(said[-1], type=_ClaudeResult) if isinstance(said, list) else said
    except (msgspec.DecodeError, IndexError):
        raise _no_answer(done) from None
    if result.is_error:
        raise Failure(result.result or " ".join(result.errors) or _no_answer(done))
    check_stop_reason(result.stop_reason)
    return result.result


async def ask_codex(advisor: Advisor, question: Question) -> str:
    env, key = _environment(), key_of(advisor)
    off = [f"--config=features.{feature}=false" for feature in _CODEX_FEATURES_OFF]
    settings: dict[str, object] = {
        "approval_policy": "never",
        "web_search": "disabled",
        "notify": [],
        # AGENTS.md would tell it to act as a member of the room.
        "project_doc_max_bytes": 0,
        # Its commands get no key to print.
        "shell_environment_policy": {"inherit": "core", "set": {INSIDE: "1"}},
        "developer_instructions": question.instructions,
        "mcp_servers": {name: {"enabled": False} for name in await _codex_servers(question, off, env)},
    }
    if advisor.base_url:
        provider = {"name": "advisor", "base_url": advisor.base_url, "env_key": _CODEX_KEY}
        retries = {"request_max_retries": RETRIES, "stream_max_retries": RETRIES}
        settings |= {"model_provider": "advisor", "model_providers": {"advisor": provider | retries}}
        env[_CODEX_KEY] = key or NO_KEY
    elif key:
        env["CODEX_API_KEY"] = key
    command = ["codex", "exec", "--json", "--ephemeral", "--skip-git-repo-check", *off]
    # The user's rules can let a command out of the sandbox.
    command += ["--sandbox=read-only", "--ignore-rules"]
    command += [f"--config={name}={_toml(value)}" for name, value in settings.items()]
    command += [f"--model={advisor.model}"] if advisor.model else []
    done = await subprocesses.run([*command, "-"], question.text, question.tree, env)
    answer = ""
    for line in done.stdout.split("\n"):
        with suppress(msgspec.DecodeError):
            match msgspec.json.decode(line, type=_CodexEvent):
                case _CodexEvent("item.completed", _CodexItem("agent_message", text)):
                    answer = text
                case _CodexEvent("turn.failed", error=_CodexItem(message=cause)):
                    raise Failure(cause)
                case _CodexEvent("turn.completed"):
                    return answer
    raise _no_answer(done)


async def _codex_servers(question: Question, flags: list[str], env: dict[str, str]) -> list[str]:
    """They run outside the sandbox, and can only be switched off by name."""
    done = await subprocesses.run(["codex", "mcp", "list", "--json", *flags], "", question.tree, env)
    try:
        return [server.name for server in msgspec.json.decode(done.stdout, type=list[_CodexServer])]
    except msgspec.DecodeError:
        raise _no_answer(done) from None


def _toml(value: object) -> str:
    # Inside an array, tables are written inline.
    array = tomlkit.array()
    array.append(value)
    return array.as_string()[1:-1]


def _environment(*also_dropped: str) -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if not name.startswith(_CALLERS + also_dropped)}
    return kept | {INSIDE: "1"}


def _no_answer(done: subprocess.CompletedProcess[str]) -> Failure:
    # Whole words, since half a key would not be masked.
    said = " ".join((done.stderr.strip() or done.stdout).split()[-50:])
    return Failure(f"`{done.args[0]}` gave no answer, and exited with {done.returncode}: {said}")
