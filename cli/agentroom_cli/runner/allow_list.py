"""Turns a command that a person has allowed once into an entry of a playbook's allow-list.

A later command is allowed if it turns into the same entry. So an entry that was typed onto a card, and that
no command turns into, allows nothing. In doubt there is no entry, which only costs a prompt.
"""

import re
import shlex
from collections.abc import Container
from pathlib import PurePosixPath

_MOST_CHARACTERS = 500
# What joins commands, redirects, expands or hides something. It counts within quotes too.
_SHELL_SYNTAX = re.compile(r"[;&|<>(){}\[\]$`\\*?!~#\x00-\x1f\x7f]")
# Codex asks for every command in this wrapping.
_SHELL = re.compile(r"(?:/usr)?(?:/bin/)?(?:ba|z|da)?sh")
_ASSIGNMENT = re.compile(r"\w+=.*")
# They destroy, raise rights, or run whatever they are given. They count anywhere in a line, as in `git rm`.
_NEVER = re.compile(
    r"""rm|rmdir|unlink|shred|dd|truncate|mkfs.*|rimraf|trash|del|kill|pkill|killall|sudo|doas|su|pkexec
      | env|xargs|eval|exec|source|command|builtin|nohup|nice|timeout|watch|setsid|ssh|chroot|busybox
      | [gmn]?awk|g?sed|find|rsync""",
    re.VERBOSE,
)
_INTERPRETER = re.compile(
    r"(?:python|pypy|node|nodejs|deno|bun|tsx|ts-node|ruby|perl|php|lua|rscript|julia|pwsh|osascript|fish"
    r"|sqlite|psql|mysql|npx|(?:ba|z|da|k|c|tc)?sh)[\d.]*"
)
_INLINE_SCRIPT = re.compile(r"-|-[a-zA-Z]*[ceEprC].*|--(?:eval|print|command|call|execute)(?:=.*)?")
_GIT_NEVER = frozenset(
    ["clean", "reset", "restore", "checkout", "stash", "config", "filter-branch", "update-ref"]
)
_GIT_FORCING = re.compile(r"[+:].*|-[a-zA-Z]*[fdDM][a-zA-Z]*|--(?:f|mi|de|pru|exec|receive|upload).*")
# A runner and its verb. None of them takes a further word for a program or another target.
_RUNNERS = re.compile(
    r"""(?:npm|pnpm|yarn|bun)[ ](?:test|run[ ][\w:.-]+)
      | cargo[ ](?:test|build|check|clippy) | go[ ](?:test|build|vet) | dotnet[ ](?:test|build)
      | (?:(?:uv|poetry|pdm)[ ]run[ ])?(?:\.venv/bin/)?
        (?:(?:python3?[ ]-m[ ])?(?:pytest|mypy|ruff[ ]check)|python3?[ ]-m[ ]unittest)
      | (?:bundle[ ]exec[ ])?rspec | mix[ ]test | git[ ](?:status|diff|log|show)""",
    re.VERBOSE,
)
_PLAIN_ARGUMENT = re.compile(
    r"(?:\./)?\w[\w./:@-]*|\.|\./\.\.\.|--|-(?:[qxs]|v{1,3})|--(?:quiet|verbose|silent|stat)"
)


def _words(command: str) -> list[str]:
    """Empty for anything but one plain command."""
    try:
        words = shlex.split(command := command.strip())
        if len(words) == 3 and _SHELL.fullmatch(words[0]) and words[1] in ("-c", "-lc"):
            is_whole = not _SHELL_SYNTAX.search(command.replace(words[2], "", 1))
            words = shlex.split(command := words[2].strip()) if is_whole else []
    except ValueError:
        return []
    if words[-1:] == ["2>&1"]:
        words, command = words[:-1], command.removesuffix("2>&1")
    return [] if len(command) > _MOST_CHARACTERS or _SHELL_SYNTAX.search(command) else words


def _is_never_allowed(words: list[str]) -> bool:
    if _ASSIGNMENT.fullmatch(words[0]):
        return True
    names = [PurePosixPath(each).name.lower() for word in words for each in re.split(r"[\s=]", word)]
    if any(map(_NEVER.fullmatch, names[2:] if names[:2] == ["bundle", "exec"] else names)):
        return True
    if "git" in names and ((words[1:2] and words[1].startswith("-")) or not _GIT_NEVER.isdisjoint(names)):
        return True
    if "git" in names and any(map(_GIT_FORCING.fullmatch, words)):
        return True
    first = next(
        (at for at, word in enumerate(words) if _INTERPRETER.fullmatch(PurePosixPath(word).name.lower())),
        None,
    )
    return first is not None and any(map(_INLINE_SCRIPT.fullmatch, words[first + 1 :]))


def entry_for(command: str) -> str | None:
    """A runner and its verb with ` *` after them, or the exact line. None if it must always be asked for."""
    if not (words := _words(command)) or _is_never_allowed(words):
        return None
    for length in range(1, min(len(words), 6) + 1):
        is_plain = all(
            (_PLAIN_ARGUMENT.fullmatch(each) and "../" not in f"{each}/") or each == "./..."
            for each in words[length:]
        )
        if is_plain and _RUNNERS.fullmatch(start := shlex.join(words[:length])):
            return f"{start} *"
    return shlex.join(words)


def allows(entries: Container[str], command: str) -> bool:
    """A person may narrow an entry on the card to one exact line."""
    entry = entry_for(command)
    return entry is not None and (entry in entries or shlex.join(_words(command)) in entries)
