"""The reasons for which the hub says no."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum

from msgspec import Struct


class Code(StrEnum):
    INVALID = "invalid"
    UNAUTHORIZED = "unauthorized"
    FORBIDDEN = "forbidden"
    NOT_FOUND = "not_found"
    NAME_TAKEN = "name_taken"
    LEASED = "leased"
    CLAIMED = "claimed"
    NOT_READY = "not_ready"
    CYCLE = "cycle"
    UNSEEN = "unseen"
    STALE = "stale"
    CONFLICT = "conflict"
    OFFLINE = "offline"
    HUB_TOO_OLD = "hub_too_old"
    TOO_LARGE = "too_large"
    RATE_LIMITED = "rate_limited"
    UNAVAILABLE = "unavailable"

    @property
    def status(self) -> int:
        return _STATUS.get(self, 409)


_STATUS = {
    Code.INVALID: 400,
    Code.UNAUTHORIZED: 401,
    Code.FORBIDDEN: 403,
    Code.NOT_FOUND: 404,
    Code.TOO_LARGE: 413,
    Code.RATE_LIMITED: 429,
    Code.UNAVAILABLE: 503,
}


class Error(Struct):
    # A plain string on the wire, so that a client can read the codes of a newer hub.
    code: str
    message: str


class ErrorBody(Struct):
    error: Error


class Refusal(Exception):
    """The hub said no and changed nothing. The message names the cause and, where there is one, the cure.

    `advice` ends the message with a cure that only a model or a program can use, and `reason` is the message
    without it. `field` is the argument at fault, which a message can also name by starting with it.
    """

    def __init__(self, code: str, message: str, advice: str = "", *, field: str | None = None) -> None:
        self.code = code
        self.reason = message
        self.message = f"{message} {advice}" if advice else message
        self.field = field or (named[1] if (named := re.match(r"`(\w+)` ", message)) else None)
        super().__init__(self.message)

    @property
    def error(self) -> Error:
        return Error(self.code, self.message)


@contextmanager
def about(field: str) -> Iterator[None]:
    """Marks any refusal in the block as one about that argument."""
    try:
        yield
    except Refusal as refusal:
        refusal.field = field
        raise
