"""The operator's way to let an owner who has lost every seat back in. It is not in the API."""

import psycopg
from msgspec import Struct

from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.patterns import fold
from agentroom_hub.room.core import tokens
from agentroom_hub.room.core.act import Caller
from agentroom_hub.room.core.database import Database
from agentroom_hub.room.core.entering import enter_as_hub

_LISTED = 20


class Owned(Struct):
    id: str
    room: str
    owner: str
    link: str = ""


async def owner_link(url: str, room: str, address: str) -> Owned:
    await _check_database(url)
    database = Database(url)
    async with database.pool:
        return await _issue(database, room, address)


async def _check_database(url: str) -> None:
    """The pool would retry, and then tell the operator only to try again."""
    try:
        async with await psycopg.AsyncConnection.connect(url, connect_timeout=10) as connection:
            await connection.execute("SELECT FROM rooms, people LIMIT 0")
    except psycopg.errors.UndefinedTable:
        raise Refusal(Code.NOT_FOUND, "No hub has used this database. Check DATABASE_URL.") from None
    except psycopg.Error as error:
        cause = " ".join(str(error).split())
        raise Refusal(Code.UNAVAILABLE, f"The database cannot be read: {cause} Check DATABASE_URL.") from None


async def _issue(database: Database, room: str, address: str) -> Owned:
    async with database.transaction() as sql:
        every = await sql.rows(
            Owned,
            "SELECT r.id, r.name AS room, p.name AS owner FROM rooms r "
            "JOIN people p ON p.room = r.id AND p.tier = 'owner' ORDER BY r.name, r.id",
        )
    named = [each for each in every if fold(room).split() in ([each.id], fold(each.room).split())]
    if len(named) != 1:
        listed = "".join(
            f"\n  {each.id}  {each.room!r} of {each.owner}" for each in (named or every)[:_LISTED]
        )
        problem = "Several rooms are" if named else "No room is"
        raise Refusal(
            Code.NOT_FOUND, f"{problem} called {room!r}.{listed and ' Give an id, such as:'}{listed}"
        )
    (found,) = named
    async with database.transaction() as sql:
        if (act := await enter_as_hub(sql, found.id, lock=True)) is None:
            raise Refusal(Code.NOT_FOUND, "The room has been deleted.")
        act.caller, act.address = Caller(found.id, found.owner), address
        found.link = tokens.issue_sign_in_url(act)
    return found
