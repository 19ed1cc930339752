"""From a word as typed to the arguments it becomes: quotes, variables, `~`, braces and globs."""

import os
import re
from fnmatch import fnmatchcase
from pathlib import Path

from agentroom_cli.shell.effects import UNKNOWN, Shell

_VARIABLE = r"\$(?P<name>[A-Za-z_]\w*)|\$\{(?P<braced>\w+)\}|(?P<unknown>\$[\d@*#?$!-]|\$[{(\[].*|`.*)"
_IN_QUOTES = re.compile(rf'\\(?P<escaped>[$`"\\\n])|{_VARIABLE}', re.DOTALL | re.ASCII)
_IN_WORD = re.compile(
    rf"""\\(?P<escaped>.)|'(?P<single>[^']*)'|\$'(?P<ansi>(?:[^'\\]|\\.)*+)'"""
    rf"""|\$?"(?P<double>(?:[^"\\]|\\.)*+)"|{_VARIABLE}""",
    re.DOTALL | re.ASCII,
)
_BRACES = re.compile(r"\{(?:([^{},]*+,[^{}]*+)|(\d{1,9})\.\.(\d{1,9}))\}")
_ANSI = {"n": "\n", "t": "\t", "\\": "\\", "'": "'", '"': '"'}

# Quoted punctuation hides as lone surrogates, which no text holds, until braces and globs are expanded.
_HIDE = {ord(character): 0xD800 + ord(character) for character in "*?[]{},~ \t\n"}
_HIDE_BRACES = {ord(character): _HIDE[ord(character)] for character in "{},~"}
_QUOTED = "\ud800"  # Keeps an empty pair of quotes from vanishing as an empty variable does.
_SHOW = {hidden: shown for shown, hidden in _HIDE.items()} | {ord(_QUOTED): None}


def arguments(word: str, shell: Shell) -> list[str]:
    return [
        match
        for choice in _braces(_unquote(word, shell), shell)
        for part in re.findall(r"[^ \t\n]+", _tilde(choice, shell))
        for match in _glob(part, shell) or [part.translate(_SHOW)]
    ]


def value(word: str, shell: Shell) -> str:
    """The right side of an assignment, which is neither split nor globbed."""
    return _tilde(_unquote(word, shell), shell).translate(_SHOW)


def interpolate(text: str, shell: Shell) -> str:
    """The inside of double quotes, or of a heredoc whose delimiter is bare."""
    return _IN_QUOTES.sub(lambda match: _meaning(match, shell), text)


def _unquote(word: str, shell: Shell) -> str:
    def piece(match: re.Match[str]) -> str:
        meaning = _meaning(match, shell)
        if match.lastgroup in ("name", "braced"):
            return meaning.translate(_HIDE_BRACES)
        return "" if match[0] == "\\\n" else _QUOTED + meaning.translate(_HIDE)

    return _IN_WORD.sub(piece, word)


def _meaning(match: re.Match[str], shell: Shell) -> str:
    text = match[match.lastgroup or 0]
    match match.lastgroup:
        case "name" | "braced":
            text = shell.cwd if text == "PWD" else shell.variables.get(text, UNKNOWN)
            # Counting each use by its length bounds a variable that is doubled again and again.
            shell.found.steps += len(text) // 100
        case "double":
            text = interpolate(text, shell)
        case "ansi":
            text = re.sub(r"\\(.)", lambda escape: _ANSI.get(escape[1], UNKNOWN), text)
        case "escaped":
            text = text.strip("\n")
        case "unknown":
            text = UNKNOWN
    shell.found.step(len(text))
    return text


def _tilde(word: str, shell: Shell) -> str:
    if not word.startswith("~"):
        return word
    user, slash, rest = word.partition("/")
    home = shell.variables.get("HOME", UNKNOWN) if user == "~" else UNKNOWN
    return home.translate(_HIDE) + slash + rest


def _braces(word: str, shell: Shell) -> list[str]:
    done, pending = [], [word]
    while pending:
        word = pending.pop()
        shell.found.step()
        if not (match := _BRACES.search(word)):
            done.append(word)
            continue
        for choice in reversed(match[1].split(",") if match[1] else _sequence(match[2], match[3])):
            shell.found.steps += len(word) // 100
            shell.found.step()
            pending.append(word[: match.start()] + choice + word[match.end() :])
    return done


def _sequence(first: str, last: str) -> list[str]:
    low, high = sorted((int(first), int(last)))
    if high - low > 1000:
        return [UNKNOWN]
    padded = any(end.startswith("0") and end != "0" for end in (first, last))
    numbers = [str(n).zfill(max(len(first), len(last)) if padded else 0) for n in range(low, high + 1)]
    return numbers if low == int(first) else numbers[::-1]


def _glob(word: str, shell: Shell) -> list[str]:
    if UNKNOWN in word or len(word) > 1024 or not _has_wildcard(word):
        return []
    paths = [""]
    for place, part in enumerate(word.split("/")):
        if part == "**" and place < word.count("/"):
            # As zsh reads it. bash reads it as `*`, which matches only some of the same files.
            paths = [below for folder in paths for below in _folders_below(folder, shell)]
        elif _has_wildcard(part):
            pattern = re.sub("[\ud82a\ud83f\ud85b]", r"[\g<0>]", part.replace("[^", "[!")).translate(_SHOW)
            paths = [
                f"{folder}{name}/"
                for folder in paths
                for name in shell.names_in(folder)
                if fnmatchcase(name, pattern) and (pattern.startswith(".") or not name.startswith("."))
            ]
        else:
            paths = [f"{folder}{part.translate(_SHOW)}/" for folder in paths]
    matches = (path[:-1] for path in paths)
    exists = shell.is_folder if word.endswith("/") else lambda path: os.path.lexists(shell.locate(path))
    return list(filter(exists, matches))


def _folders_below(top: str, shell: Shell) -> list[str]:
    found = [top]
    for folder in found:
        inside = (f"{folder}{name}" for name in shell.names_in(folder) if not name.startswith("."))
        folders = (each for each in inside if shell.is_folder(each))
        found += [f"{each}/" for each in folders if not Path(shell.locate(each)).is_symlink()]
    return found


def _has_wildcard(word: str) -> bool:
    return any(character in word for character in "*?[")
