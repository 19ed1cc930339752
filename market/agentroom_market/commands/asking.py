"""Asks the person before anything is changed, so that an agent can look and never spend."""

import sys
from collections.abc import Iterable

from agentroom_cli.errors import CommandError
from agentroom_cli.terminal.output import printable
from agentroom_market.client.account import Account


def at_a_terminal() -> Account:
    """It comes first in each command that will ask, so nothing is done for a caller who cannot answer."""
    if not (sys.stdin and sys.stdin.isatty()):
        raise CommandError(
            "This asks before it changes anything, and its input is no terminal.",
            "A person must run it in one.",
        )
    return Account.read()


def tell(*lines: str) -> None:
    """Not on standard output, which `--json` keeps for the result."""
    print(printable("\n".join(filter(None, lines))), file=sys.stderr, flush=True)


def confirm(lines: Iterable[str], question: str) -> None:
    tell(*lines)
    print(printable(f"{question} [y/N] "), end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise CommandError("Nothing was done.")
