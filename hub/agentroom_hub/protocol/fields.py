"""The kinds of value that operations take, and the one place where arguments are read."""

import codecs
import re
import unicodedata
from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta, Struct

from agentroom_hub.protocol import limits, patterns
from agentroom_hub.protocol.errors import Code, Refusal

Id = Annotated[int, Meta(ge=1, le=2**31 - 1)]
Count = Annotated[int, Meta(ge=0, le=2**31 - 1)]
Ids = Annotated[list[Id], Meta(max_length=1000)]

T = TypeVar("T")
# An argument that a tool's schema leaves out, since a model has no use for it.
Unlisted = Annotated[T, Meta(extra_json_schema={"x-unlisted": True})]

_NAME = re.compile(r"\w(?:[\w.'\u2019@+-]| (?! ))*")


class Arguments(Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """A subclass tidies and checks its values in `__post_init__`, so every caller gets the same checks."""


A = TypeVar("A", bound=Arguments)


def read_json(data: bytes) -> object:
    try:
        return msgspec.json.decode(data.removeprefix(codecs.BOM_UTF8).strip() or b"{}")
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise Refusal(Code.INVALID, f"That is not valid JSON: {error}."[:400]) from None


def read_arguments(data: bytes, kind: type[A]) -> A:
    values = read_json(data)
    # Postgres cannot store a NUL.
    for name, value in values.items() if isinstance(values, dict) and b"\\u0000" in data else ():
        if _holds_nul(value):
            raise Refusal(Code.INVALID, f"`{name[:80]}` holds a NUL byte. Remove it.")
    try:
        return msgspec.convert(values, kind)
    except msgspec.ValidationError as error:
        is_misnamed = re.fullmatch(r"Object contains unknown field `[^`]*`", str(error))
        known = f" It takes {', '.join(kind.__struct_encode_fields__) or 'none'}." if is_misnamed else ""
        raise Refusal(Code.INVALID, f"Bad arguments: {error}.{known}"[:400]) from None


def _holds_nul(value: object) -> bool:
    pending = [value]
    while pending:
        match pending.pop():
            case str(text) if "\0" in text:
                return True
            case list(items):
                pending += items
            case dict(named):
                pending += named.values()
    return False


def line(value: str, what: str, most: int) -> str:
    """One line of text, with its runs of white space closed up."""
    tidy = " ".join(value.replace("\ufeff", "").split())
    # Normalising a run of accents takes quadratic time, and joins at most four characters into one.
    if len(tidy) <= 4 * most:
        tidy = unicodedata.normalize("NFC", tidy)
    if not tidy:
        raise Refusal(Code.INVALID, f"`{what}` is empty.")
    if len(tidy) > most:
        raise Refusal(Code.TOO_LARGE, f"`{what}` has {len(tidy):,} characters; the limit is {most:,}.")
    if any(unicodedata.category(character) == "Cc" for character in tidy):
        raise Refusal(Code.INVALID, f"`{what}` holds a control character.")
    return tidy


def name(value: str, what: str) -> str:
    """Names label speakers in a model's context, so they cannot hold a quote, a bracket or a colon."""
    tidy = line(value, what, limits.NAME_CHARACTERS)
    # Many scripts write their vowels as combining marks, which `\w` leaves out.
    unmarked = "".join(each for each in tidy if not unicodedata.category(each).startswith("M"))
    if not _NAME.fullmatch(unmarked):
        raise Refusal(
            Code.INVALID,
            f"`{what}` is {tidy!r}. A name starts with a letter or digit, "
            "and may also hold spaces and - _ . ' @ +",
        )
    return tidy


def handle(value: str, what: str) -> str:
    """The name of a project or a document, which has one spelling whatever its case."""
    return patterns.fold(name(value, what))


def file(value: str) -> str:
    """One file's path from the repository's root, as people on any system type it."""
    return patterns.parse(value.strip("\ufeff \t\r\n").replace("\\", "/"), literal=True).text


def document(value: str, what: str, most: int = limits.DOCUMENT_BYTES) -> str:
    """Text whose every character counts, apart from how its editor ends lines and marks the file."""
    tidy = value.removeprefix("\ufeff").replace("\r\n", "\n")
    if (size := len(tidy.encode())) > most:
        raise Refusal(Code.TOO_LARGE, f"`{what}` has {size:,} bytes; the limit is {most // limits.KIB} KiB.")
    return tidy


def prose(value: str, what: str, *, optional: bool = False) -> str:
    tidy = document(value, what, limits.MESSAGE_BYTES).strip()
    if not tidy and not optional:
        raise Refusal(Code.INVALID, f"`{what}` is empty.")
    return tidy


def paths(values: list[str], what: str = "paths") -> list[str]:
    if len(values) > limits.PATTERNS_IN_A_CLAIM:
        raise Refusal(
            Code.TOO_LARGE,
            f"`{what}` has {len(values):,} entries; the limit is {limits.PATTERNS_IN_A_CLAIM}.",
        )
    return values
