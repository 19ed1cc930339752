"""How commands print."""

import os
import re
import select
import stat
import sys
import threading
from contextlib import suppress
from typing import Annotated

import msgspec
from cyclopts import Parameter

AsJson = Annotated[bool, Parameter(name="--json", help="Print the result as JSON.", show_default=False)]

# Other people's words pass through here, and must not drive the terminal.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def to_json(data: object) -> str:
    return _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", msgspec.json.encode(data).decode())


def printable(text: str) -> str:
    return _CONTROL.sub("\ufffd", text)


def say(line: str) -> None:
    """For a command that must go on although its terminal has been closed."""
    with suppress(OSError):
        print(printable(line.rstrip()), flush=True)


def show(data: object, text: str, *, as_json: bool) -> None:
    print(to_json(data) if as_json else printable(text), flush=True)


def exit_when_unread() -> None:
    """For a command that follows something. It would learn that `head` has gone only from its next line."""
    try:
        output = sys.stdout.fileno()
    except OSError:
        return

    def watch() -> None:
        poll = select.poll()
        poll.register(output, select.POLLERR)
        poll.poll()
        os._exit(0)

    if stat.S_ISFIFO(os.fstat(output).st_mode):
        threading.Thread(target=watch, daemon=True).start()


def table(rows: list[list[str]]) -> str:
    """A row a line, in columns."""
    cells = [[" ".join(cell.split()) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = (
        "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True) if width)
        for row in cells
    )
    return "\n".join(map(str.rstrip, lines))
