"""What the room is shown of a command: its first line, less scripts, secrets and paths outside the clone."""

import re

from agentroom_cli.secret_shapes import MASK, TOKEN_PREFIXES, WEBHOOK_PREFIXES, WHOLE_TOKENS
from agentroom_hub.protocol import limits
from agentroom_hub.protocol.quoting import defuse, shorten

HIDDEN = "…"

# Enough to fill a line even when much is hidden, and a bound on the work.
_READ_CHARACTERS = 2000

_TOKEN = re.compile(r"""(?:[^\s'"\\;|&<>()`]|\\.?|'[^']*'?|"(?:\\.?|[^"\\])*"?)+|[;|&<>()`]+|\s+""")
_SCRIPT_FLAG = re.compile(r"-[a-z]{0,3}[ceE]|--(eval|exec|execute|command|data.*|json)|-[dr]|eval|<<<")
_RUNS_SCRIPTS = re.compile(r"(ba|z|da|k|fi)?sh|python[\d.]*|node|deno|bun|ruby|perl|php|psql|mysql|curl|pwsh")
_PRINTS = {"echo", "printf", "eval", "apply_patch"}
_TAKES_A_SCRIPT = {"sed", "gsed", "awk", "gawk", "sd", "perl", "sqlite3"}
_OUTSIDE = re.compile(r"""(?<![^\s'"=:<>(,@])(?!//|/dev/null\b)(?:/|~/|\$\{?HOME\}?/|\.\./)[^\s'";|&<>)]+""")

_SECRET_NAME = r"[\w.-]{0,40}(?:key|token|secret|pass(?:w|phrase|\b)|pwd|credential|auth\b)[\w-]{0,40}"
_VALUE = r"""(?:'[^']*'?|"[^"]*"?|[^\s'"&;]+)"""
_SECRETS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"""(\b(?:authorization|cookie):\s*)[^'"]+""",
        rf"(\b(?:bearer|basic)\s+){_VALUE}",
        rf"""(\b{_SECRET_NAME}['"]?\s*[=:]\s*){_VALUE}""",
        rf"(\s--(?:{_SECRET_NAME}|code|pair|user)[\s=]+){_VALUE}",
        r"(://)[^/\s@]+(?=@)",
        rf"(\s-u\s*)(?=\S+:){_VALUE}",
        rf"(\b(?:mysql\w*|sshpass|login|redis-cli)\b[^;|&]*?\s-[pa]\s*){_VALUE}",
        rf"(\b)(?:(?:{TOKEN_PREFIXES}|sk_)[\w.-]{{12,}}|{WHOLE_TOKENS})",
        rf"({WEBHOOK_PREFIXES})[\w/-]+",
        # Long, with letters and digits mixed: a key, unless it is a commit, which does no harm to lose.
        r"(?<![\w+-])()(?=[\w+-]*\d[a-z]+\d)[\w+-]{28,}=*",
    )
]


def mask_secrets(text: str) -> str:
    for secret in _SECRETS:
        text = secret.sub(rf"\1{MASK}", text)
    return text


def describe_command(command: str, root: str) -> str:
    line = command.lstrip()[:_READ_CHARACTERS].partition("\n")[0]
    line = re.sub(rf"{re.escape(root)}(/|(?![\w.-]))", lambda found: "" if found[1] else ".", line)
    return one_line(mask_secrets(_OUTSIDE.sub(HIDDEN, _without_scripts(line))))


def one_line(text: str) -> str:
    return shorten(
        " ".join(defuse(text).split()).encode(errors="replace").decode(), limits.ACTIVITY_CHARACTERS
    )


def _without_scripts(line: str) -> str:
    """A script, or the text that `echo` writes, is a file's content by another route."""
    kept: list[str] = []
    words: list[str] = []
    previous = ""
    for token in _TOKEN.findall(line):
        if token.isspace():
            kept.append(token)
            continue
        redirects = previous.endswith((">", "<")) and previous != "<<<"
        if token[0] in ";|&<>()`":
            words = words if {"<", ">"} & set(token) else []
            kept.append(token)
        else:
            kept.append(HIDDEN if not redirects and _is_script(token, previous, set(words)) else token)
            words.append(token.rpartition("/")[2])
        previous = token
    return re.sub(rf"{HIDDEN}(\s+{HIDDEN})+", HIDDEN, "".join(kept))


def _is_script(word: str, previous: str, before: set[str]) -> bool:
    if previous == "<<<" or before & _PRINTS:
        return True
    if before & _TAKES_A_SCRIPT and (word[0] in "'\"" or re.match(r"s\W", word)):
        return True
    return bool(_SCRIPT_FLAG.fullmatch(previous)) and any(map(_RUNS_SCRIPTS.fullmatch, before))
