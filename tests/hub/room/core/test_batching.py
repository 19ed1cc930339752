"""Calls that share a transaction keep their own outcomes."""

import asyncio

import pytest

from agentroom_hub.live.channels import Channels
from agentroom_hub.protocol.arguments import SendMessage
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.operations import SEND_MESSAGE
from agentroom_hub.room.core.act import Caller
from agentroom_hub.room.core.batching import Batcher
from agentroom_hub.room.core.database import Database
from agentroom_hub.room.core.tokens import digest
from agentroom_hub.room.dispatch import Bearer, Rooms
from agentroom_hub.room.talk import messages


def say(text, then=lambda act: None):
    async def work(act):
        message = messages.draft(act, "normal", text)
        messages.post(act, message)
        await act.column("SELECT %(room)s")
        then(act)
        return message.id

    return work


def refuse(_):
    raise Refusal(Code.CONFLICT, "No.")


def break_the_commit(act):
    act.write("INSERT INTO events VALUES (%(room)s, 1, '', '')")


def exceed_a_limit(act):
    act.sql.write("SELECT array_fill(0, ARRAY[1, 1, 1, 1, 1, 1, 1])")


def together(room, *calls):
    """Each call's outcome, and the number of frames in each publish."""
    published = []

    async def run():
        database = Database(room.hub.database_url)
        batcher = Batcher(database, lambda _, frames: published.append(len(frames)))
        for agent, _ in calls:
            batcher.learn(Caller(room.id, kind="agent", digest=digest(agent.secret)))
        async with database.pool:
            running = (batcher.run(digest(agent.secret), work) for agent, work in calls)
            return await asyncio.gather(*running, return_exceptions=True)

    outcomes = asyncio.run(run())
    return [getattr(each, "code", each if isinstance(each, int) else "fault") for each in outcomes], published


@pytest.mark.parametrize(
    ("mishap", "outcome", "publishes"),
    [(refuse, "conflict", [2]), (break_the_commit, "fault", [1, 1]), (exceed_a_limit, "fault", [1, 1])],
)
def test_one_that_fails_leaves_no_trace_and_harms_no_other(room, ada, bob, mishap, outcome, publishes):
    head = ada.head()["seq"]
    calls = (ada, say("first")), (ada, say("undone", mishap)), (bob, say("last"))
    assert together(room, *calls) == ([1, outcome, 2], publishes)
    said = room.sql("SELECT by, text FROM messages WHERE room = %s ORDER BY id", room.id)
    assert said == [("ada", "first"), ("bob", "last")]
    assert ada.head()["seq"] == head + 2


def test_a_token_is_checked_however_well_it_was_known(room, ada, bob, hub):
    stranger = type(room)(hub).sam.bring("ada")
    room.sam.remove(name="bob")
    outcomes, _ = together(room, (bob, say("removed")), (stranger, say("elsewhere")), (ada, say("here")))
    assert outcomes == ["unauthorized", "unauthorized", 1]


def test_a_retry_in_the_same_transaction_as_its_first_try_happens_once(room, ada, bob):
    async def run():
        database = Database(room.hub.database_url)
        rooms = Rooms(database, Channels(database, None))

        def send(agent, key):
            return rooms.perform(Bearer(agent.secret), SEND_MESSAGE, SendMessage("Hello"), key)

        async with rooms.database.pool:
            first = [await send(agent, "known") for agent in (ada, bob)]
            calls = (ada, "new"), (ada, "new"), (bob, "new"), (bob, "known")
            return [each.id for each in first + await asyncio.gather(*(send(*call) for call in calls))]

    assert asyncio.run(run()) == [1, 2, 3, 3, 4, 2]


def test_a_publish_that_fails_costs_no_call_its_answer_and_the_room_goes_on(room, ada):
    async def run():
        database = Database(room.hub.database_url)
        batcher = Batcher(database, lambda *_: 1 / 0)
        batcher.learn(Caller(room.id, kind="agent", digest=digest(ada.secret)))
        async with database.pool, asyncio.timeout(5):
            return [await batcher.run(digest(ada.secret), say(text)) for text in ("first", "second")]

    assert asyncio.run(run()) == [1, 2]


def test_a_caller_that_gives_up_before_or_during_its_turn_harms_no_other(room, ada):
    async def run():
        database = Database(room.hub.database_url)
        batcher = Batcher(database, lambda *_: None)
        batcher.learn(Caller(room.id, kind="agent", digest=digest(ada.secret)))
        works = say("under way", lambda _: [call.cancel() for call in calls[:2]]), say("never"), say("last")
        async with database.pool:
            calls = [asyncio.create_task(batcher.run(digest(ada.secret), work)) for work in works]
            return await calls[2]

    assert asyncio.run(run()) == 2
    said = room.sql("SELECT text FROM messages WHERE room = %s ORDER BY id", room.id)
    assert said == [("under way",), ("last",)]
