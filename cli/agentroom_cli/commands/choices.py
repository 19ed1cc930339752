"""Reads a choice or a number, however it was typed."""

from collections.abc import Sequence
from typing import Annotated

from cyclopts import Parameter, Token, convert


def _read_choice(kind: type, tokens: Sequence[Token]) -> object:
    return convert(kind, [token.evolve(value="-".join(token.value.lower().split())) for token in tokens])


ANY_CASE = Parameter(converter=_read_choice)


def _read_number(kind: type, tokens: Sequence[Token]) -> object:
    return convert(kind, [token.evolve(value=token.value.strip().removeprefix("#")) for token in tokens])


# The board shows a task's number as #3.
Number = Annotated[int, Parameter(converter=_read_number)]
