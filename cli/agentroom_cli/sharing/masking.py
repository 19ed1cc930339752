"""Masks the secrets in a file's text. Every line keeps its number.

Code is full of names such as `password` with nothing secret after them, and those must stay readable.
A pattern's group `value` is what gets masked.
"""

import re
from collections.abc import Iterator
from functools import partial

from agentroom_cli.secret_shapes import MASK, TOKEN_PREFIXES, WEBHOOK_PREFIXES, WHOLE_TOKENS

_anycase = partial(re.compile, flags=re.IGNORECASE)

# One that never ends may be a mere mention of the first line, so only what could be a key is taken.
_KEY_BLOCK = re.compile(
    r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----)"
    r"((?>(?:[^-]++|-(?!----))+)(?=-----END)|[\w+/=\s\\:,]++)"
)
# A name in code can start as a token does, so the rest must have a digit or a capital.
_TOKENS = re.compile(rf"\b(?:{TOKEN_PREFIXES})(?=[\w.-]{{0,200}}[\dA-Z])[\w.-]{{16,}}|\b(?:{WHOLE_TOKENS})")
_QUOTED_RUN = re.compile(r"""(?<=["'`])[A-Za-z\d+/_-]{32,}={0,2}(?=["'`])""")
_BARE_RUN = re.compile(r"(?<=[=:])( ?)([A-Za-z\d+/_-]{32,}+={0,2})(?=\s|$)")

_NAME = (
    r"(?:secret|token|passw(?:or)?d|passphrase|pwd|(?:(?<![a-z])(?<![a-z] )|require)pass|credentials?"
    r"|(?:api|access|private|secret|signing|encryption|auth|client|master|account|license)[_-]?key)"
    r"(?:value|[_-](?!type|ur[il]|name|id\b|len|m[ia][nx]|count|field|path|file|hash|endpoint|expir|ttl"
    r"|lifetime|format|header|label|limit)\w{1,30})?"
)
# The name, perhaps a type, and the sign.
_LEAD = (
    rf"""{_NAME}["'\]]{{0,2}}(?:(?:: ?[\w\[\]|&' ]{{1,30}}| string )(?==))?"""
    r"[ \t]{0,40}(?::=|=>|[=:](?!=))[ \t]{0,40}"
)
# An atomic group, since early Python 3.11 misplaces the end of a possessive repeat that has a lookahead.
_STRING = r"""[bru]?(?P<quote>["'`])(?P<value>(?>(?:\\.|(?!(?P=quote))[^\\\n]){1,4000}))"""
_WORD = r"""["']?(?P<value>[^\s"']{1,4000}+)"""
_BEFORE_A_STRING = [
    _LEAD,
    # A setting's default, a constant, a setter, an XML attribute and SQL.
    rf"""(?:env\w*|\.get|\.fetch|define)\(["']\w{{0,60}}?{_NAME}["'], ?""",
    rf"""{_NAME}["'\])]{{0,2}} (?:\|\||\?\?|or) """,
    rf"set\w{{0,30}}?{_NAME}\(",
    rf"""{_NAME}" value=""",
    r"(?-i:PASSWORD) (?=')|with password |(?:user|to) \S{1,200} identified by ",
]
_ANYWHERE = [
    re.compile(r"://[^/\s:@]{0,200}:(?P<value>[^/\s]{1,200})(?=@)"),
    re.compile(r"://(?P<value>[A-Za-z\d]{20,200})(?=@)"),
    re.compile(r"(?:Bearer|Basic) (?=[\w.~+/=-]{0,200}[\d=])(?P<value>[\w.~+/=-]{12,})"),
    re.compile(rf"(?:{WEBHOOK_PREFIXES})(?P<value>[\w/-]+)"),
    re.compile(rf"""curl .{{0,200}}?(?:-u|--user) ["']?[^\s:]{{1,200}}:{_WORD}"""),
    _anycase(f"(?:{'|'.join(_BEFORE_A_STRING)}){_STRING}"),
    _anycase(rf"{_NAME}>(?P<value>[^<>\n]{{1,4000}}+)(?=</)"),
]
_IN_SETTINGS = [
    _anycase(rf"""{_LEAD}(?![\s"'`<{{\[#|>])(?P<value>.+)"""),
    _anycase(rf"(?:^ENV \w{{0,60}}?{_NAME}|^requirepass| --{_NAME}) +(?![-<]){_WORD}"),
]
_IN_CODE = [
    # In a connection string, a query string, and a comment.
    _anycase(rf"""(?:[;?&]|\b(?:user|host|dbname)=[^\s,]{{1,100}} ){_NAME}=(?P<value>[^\s"'`;&]+)"""),
    _anycase(rf"(?:#|//|--) [\w ]{{0,40}}?{_LEAD}(?=\S{{0,40}}\d)(?P<value>\S{{1,200}})$"),
]
# In these, a value without quotes is an expression or a type.
_CODE = re.compile(
    r"\.(?:pyi?|[cm]?[jt]sx?|go|rs|rb|java|kt|swift|scala|c|cc|cpp|cs|h|php|exs?|sql|graphql|gql|proto|prisma"
    r"|vue|svelte|dart|lua|tf)\Z"
)
# A line that leaves its value to those below it, and the value on one of those.
_CONTINUED = [
    (_anycase(rf"{_LEAD}[|>][+-]?$"), re.compile(r"^\s*(?P<value>.+)")),
    (_anycase(rf"{_NAME}(?:: \w+)? =(?: \()?$"), re.compile(rf"^\s*{_STRING}")),
    (_anycase(rf"""- name: \S{{0,60}}?{_NAME}["']?$"""), re.compile(rf"^\s*value: {_WORD}")),
]
_NO_SECRET = re.compile(
    r"(?i:str|string|text|varchar|char|bytes|int|integer|number|bool|boolean|true|false|null|none|uuid|object"
    r"|optional|required|include|omit|same-origin|read|write)(?:\Z|[,;(\[]|\s+[|#(-]| NOT | NULL)"
    # A placeholder, a route, and a version.
    r"|(?:Bearer )?(?:\$?\{[^:]*\}|\$\(.*\)|\$[A-Z_][A-Z\d_]*|\$[a-z_]+|%s)\Z|(?:/[a-z:-]+)+/?\Z|[~^]\d+\.\d"
    # An expression, and the code between two strings.
    r"|(?:await|new) |[\w.]+\(.*\)[;,]?\Z|process\.env\.\w+[;,]?\Z| [+%] |, |\)[;,]?(?: |\Z)"
    # A sentence.
    r"|(?:an?|the|at|must|your|if|when|only|see) \w+ |(?=[A-Z][a-z]+ )[A-Za-z ]{0,60}\b[Pp]assword\b"
)
# The patterns above are slow, and can match only a line that has one of these, or a long word.
_HINTS = re.compile(r"secret|token|pass|pwd|credential|key|://|bearer|basic|\.com/|identified|curl ")
_LONG_WORD = re.compile(r"(?<![\w.+/-])[\w.+/-]{19}")


def mask(text: str, path: str) -> str:
    text = _KEY_BLOCK.sub(lambda found: found[1] + MASK + "\n" * found[2].count("\n"), text)
    return "\n".join(_mask_lines(text.split("\n"), is_code=bool(_CODE.search(path.lower()))))


def _mask_lines(lines: list[str], *, is_code: bool) -> Iterator[str]:
    named = [*_ANYWHERE, *(_IN_CODE if is_code else _IN_SETTINGS)]
    continuation, depth = None, 0
    for line in lines:
        if continuation and _indent(line) > depth:
            line = continuation.sub(_mask_value, line)
        else:
            continuation = None
        if _LONG_WORD.search(line):
            line = _mask_long_words(line, is_code=is_code)
        if _HINTS.search(line.lower()):
            for pattern in named:
                line = pattern.sub(_mask_value, line)
            for opening, rest in _CONTINUED:
                if opening.search(line):
                    continuation, depth = rest, _indent(line)
        yield line


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _mask_value(found: re.Match[str]) -> str:
    if _NO_SECRET.match(found["value"]):
        return found[0]
    return found.string[found.start() : found.start("value")] + MASK


def _mask_long_words(line: str, *, is_code: bool) -> str:
    line = _QUOTED_RUN.sub(lambda run: MASK if _looks_random(run[0]) else run[0], _TOKENS.sub(MASK, line))
    return (
        line
        if is_code
        else _BARE_RUN.sub(lambda run: run[1] + MASK if _looks_random(run[2]) else run[0], line)
    )


def _looks_random(run: str) -> bool:
    """A long name or path has few places where a digit stands between letters."""
    return len(re.findall(r"[A-Za-z]\d+(?=[A-Za-z])", run)) >= 3
