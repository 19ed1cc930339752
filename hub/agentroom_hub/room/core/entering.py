"""Starts an `Act`: one round trip locks the room, reads its roster and identifies the caller."""

from datetime import datetime

import msgspec
from msgspec import Struct

from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.records import Agent, Person, Room
from agentroom_hub.room.core.act import Act, Caller, StoredResult
from agentroom_hub.room.core.database import Transaction
from agentroom_hub.room.core.roster import Roster


class _Found(Struct):
    room: Room
    people: list[Person]
    agents: list[Agent]
    code: str
    head: int
    counters: dict[str, int]
    now: datetime
    callers: list[Caller]
    answers: list[StoredResult]


# The digest of a caller's secret, and its idempotency key.
Credentials = tuple[str, str | None]


async def _enter(
    sql: Transaction, room: str | None, credentials: list[Credentials], *, lock: bool
) -> _Found | None:
    digests, keys = [digest for digest, _ in credentials], [key for _, key in credentials]
    (found,) = await sql.column(
        "SELECT enter(%(room)s, %(digests)s, %(keys)s, %(lock)s)::text",
        room=room,
        digests=digests,
        keys=keys,
        lock=lock,
    )
    return None if found is None else msgspec.json.decode(found, type=_Found)


async def enter_with_secret(
    sql: Transaction, digest: str, kinds: list[str], *, lock: bool, key: str | None = None
) -> Act | None:
    match await _enter(sql, None, [(digest, key)], lock=lock):
        case _Found(callers=[caller]) as found if caller.kind in kinds:
            return _act(sql, found, caller)
    return None


async def enter_as_hub(sql: Transaction, room: str, *, lock: bool) -> Act | None:
    found = await _enter(sql, room, [], lock=lock)
    return None if found is None else _act(sql, found, Caller(room))


async def enter_for_agents(
    sql: Transaction, room: str, credentials: list[Credentials]
) -> tuple[Act, dict[str, Caller]] | None:
    """Locks the room, and finds those of the tokens that are good in it."""
    if (found := await _enter(sql, room, credentials, lock=True)) is None:
        return None
    return _act(sql, found, Caller(room)), {each.digest: each for each in found.callers}


def unauthorized() -> Refusal:
    return Refusal(Code.UNAUTHORIZED, "This token is missing, wrong or no longer valid. Join the room again.")


def _act(sql: Transaction, found: _Found, caller: Caller) -> Act:
    roster = Roster(found.people, found.agents)
    answers = {(each.caller, each.key): each for each in found.answers}
    return Act(sql, found.room, caller, roster, found.code, found.head, found.counters, found.now, answers)
