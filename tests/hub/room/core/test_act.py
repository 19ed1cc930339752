import asyncio

import pytest

from agentroom_hub.room.core.database import Database
from agentroom_hub.room.core.entering import enter_as_hub


def in_room(room, work):
    async def run():
        database = Database(room.hub.database_url)
        async with database.pool, database.transaction() as sql:
            return await work(await enter_as_hub(sql, room.id, lock=True))

    return asyncio.run(run())


def test_a_query_is_given_its_room_and_no_other(room):
    query = "SELECT name FROM people WHERE room = %(room)s AND tier = %(tier)s"
    assert in_room(room, lambda act: act.column(query, tier="owner")) == ["Sam"]
    with pytest.raises(TypeError, match="room"):
        in_room(room, lambda act: act.column(query, tier="owner", room="another"))


@pytest.mark.parametrize("method", ["rows", "row", "column", "fetch", "write"])
def test_a_query_that_leaves_out_its_room_is_not_run(room, method):
    kind = [dict] if method.startswith("row") else []
    with pytest.raises(ValueError, match=r"must use %\(room\)s"):
        in_room(room, lambda act: getattr(act, method)(*kind, "SELECT 1 WHERE 1 = %(id)s", id=1))
