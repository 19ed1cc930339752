"""Splits lines of code into tokens, with Pygments.

It is a program of its own, because some texts keep a lexer busy for minutes, and only a process can be ended.
"""

import asyncio
import signal
import subprocess
import sys

import msgspec
from msgspec import Struct

from agentroom_cli.python import RUN_MODULE

Tokens = list[tuple[str, str]]
_SECONDS = 4


class Source(Struct):
    file_name: str
    text: str
    # The numbers of the lines to give back, from 1.
    wanted: set[int]


async def highlight(sources: list[Source]) -> list[dict[int, Tokens]]:
    """A line that has no tokens is to be shown plain, as are all of a source that took too long."""
    command = (*RUN_MODULE, __name__)
    program = await asyncio.create_subprocess_exec(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    output, _ = await program.communicate(msgspec.json.encode(sources))
    done = [msgspec.json.decode(line, type=dict[int, Tokens]) for line in output.split(b"\n")[:-1]]
    return done + [{} for _ in sources[len(done) :]]


def _lex(source: Source) -> dict[int, Tokens]:
    from pygments.lexers import find_lexer_class_for_filename
    from pygments.token import STANDARD_TYPES

    lines: dict[int, Tokens] = {}
    if (lexer := find_lexer_class_for_filename(source.file_name)) is None:
        return lines
    number = 1
    for kind, text in lexer(stripnl=False).get_tokens(source.text):
        name = next(STANDARD_TYPES[each] for each in reversed(kind.split()) if each in STANDARD_TYPES)
        for place, piece in enumerate(text.split("\n")):
            number += place > 0
            if piece and number in source.wanted:
                _add(lines.setdefault(number, []), "" if name in ("w", "n", "p", "err") else name, piece)
    return lines


def _add(tokens: Tokens, name: str, piece: str) -> None:
    if tokens and tokens[-1][0] == name:
        piece = tokens.pop()[1] + piece
    tokens.append((name, piece))


if __name__ == "__main__":
    # The alarm ends it even inside one match of a pattern, and even if the runner has been killed.
    signal.alarm(_SECONDS)
    for each in msgspec.json.decode(sys.stdin.buffer.read(), type=list[Source]):
        sys.stdout.buffer.write(msgspec.json.encode(_lex(each)) + b"\n")
        sys.stdout.flush()
