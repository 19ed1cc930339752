"""Who holds a file, in any project, for a path as a person types it: whole, in part or absolute."""

import re
from typing import Literal

import msgspec
from msgspec import Struct

from agentroom_hub.protocol import fields, limits, patterns
from agentroom_hub.protocol.errors import Refusal
from agentroom_hub.protocol.patterns import Pattern, fold
from agentroom_hub.protocol.records import Lease
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.work import matching

_QUOTES = "\"'`\u2018\u2019\u201c\u201d "
_LINE_NUMBER = re.compile(r"(:\d+){1,2}$|#L\d+$")
_ROOT = re.compile(r"^(~?/|[A-Za-z]:/)+")
_EXTENSION = re.compile(r"\.[^\W\d]\w*$")
# An absolute path is tried with the repository's root at this many depths.
_DEPTHS = 20


class FoundLease(Lease, kw_only=True):
    # "may cover": it would, if what was typed is only the end of a path.
    fit: Literal["covers", "contains", "may cover"]


class Holders(Struct):
    """The leases that fit, the surest first."""

    path: str
    leases: list[FoundLease]
    total: int
    # Set for what reads as a whole path, if no lease keeps anyone from it.
    verdict: Literal["free", "never leased"] | None

    @property
    def names_a_file(self) -> bool:
        return bool(_EXTENSION.search(self.path)) and "*" not in self.path


def looks_like_path(typed: str) -> bool:
    path = _tidy(typed)
    return "/" in path or bool(_EXTENSION.search(path))


async def find(act: Act, typed: str, most: int, offset: int = 0) -> Holders:
    """Also finds the leases of agents and projects with that name."""
    path = _tidy(fields.line(typed, "the filter", limits.PATTERN_CHARACTERS))
    whole, ending = _readings(path)
    never_leased = bool(whole) and all(each.single_path and act.room.never_leases(each) for each in whole)
    wanted = [] if never_leased else whole + ending
    book = await matching.book_for(act, await matching.read_near(act, wanted), wanted)
    covers = {lease.id for each in whole for lease in book.covering(each)}
    # In `api/app.py`, the folder rules out `docs/**` and leaves `src/api/**`.
    folder = f"/{fold(path).partition('/')[0]}/" if "/" in path else ""
    may_cover = [
        lease.id for each in ending for lease in book.covering(each) if folder in fold(lease.pattern)
    ]
    part = fold(path)
    rows = await act.fetch(
        """SELECT *, count(*) OVER () AS total FROM (
               SELECT *, CASE
                   WHEN id IN (SELECT unnest(%(covers)s::int[])) THEN 'covers'
                   WHEN strpos(stem, %(part)s) > 0 OR strpos(lower(pattern), %(part)s) > 0
                       OR holder = ANY(%(agents)s) THEN 'contains'
                   WHEN id IN (SELECT unnest(%(may_cover)s::int[])) THEN 'may cover' END AS fit
               FROM leases WHERE room = %(room)s) l
           WHERE fit IS NOT NULL ORDER BY fit <> 'covers', fit <> 'contains', id
           LIMIT %(limit)s OFFSET %(offset)s""",
        covers=list(covers),
        may_cover=may_cover,
        part=part,
        agents=[
            name
            for name, each in act.roster.agents.items()
            if part in fold(name) or part == fold(each.project)
        ],
        limit=most,
        offset=offset,
    )
    found = Holders(path, msgspec.convert(rows, list[FoundLease]), rows[0]["total"] if rows else 0, None)
    # `src/ap` is on its way to `src/app.py`, and to call it free would mislead.
    if whole and not covers and (found.names_a_file or not rows):
        found.verdict = "never leased" if never_leased else "free"
    return found


def _tidy(typed: str) -> str:
    path = _LINE_NUMBER.sub("", typed.strip(_QUOTES)).replace("\\", "/")
    return re.sub("/+", "/", path).removeprefix("./") or path or typed


def _readings(path: str) -> tuple[list[Pattern], list[Pattern]]:
    """What it may name from the repository's root, and what it names if it is only the end of a path."""
    try:
        if _ROOT.match(path):
            segments = _ROOT.sub("", path).split("/")[-_DEPTHS:]
            starts = range(len(segments))
            return patterns.parse_all(filter(None, ("/".join(segments[at:]) for at in starts))), []
        return [patterns.parse(path)], [patterns.parse(f"**/{path}")] if _EXTENSION.search(path) else []
    except Refusal:
        # It is no path in a repository, as `../a` is not. It can still be part of a lease's text.
        return [], []
