"""What an operation declares is checked, and not only trusted."""

import asyncio

import pytest

from agentroom_hub.live.channels import Channels
from agentroom_hub.protocol import events, operations
from agentroom_hub.protocol.arguments import Nothing
from agentroom_hub.protocol.operations import Operation
from agentroom_hub.protocol.results import Done
from agentroom_hub.room.core import handlers
from agentroom_hub.room.core.database import Database
from agentroom_hub.room.dispatch import Bearer, Rooms
from agentroom_hub.settings import CannotStart


@pytest.fixture
def declare():
    """`declare(**traits)` adds an operation called `hop` for the length of the test."""
    yield lambda **traits: Operation("hop", Nothing, Done, "Hop.", agents="member", **traits)
    handlers.HANDLERS.pop(operations.OPERATIONS.pop("hop", None), None)


def rooms_at(url):
    database = Database(url)
    return Rooms(database, Channels(database, None))


async def pause_myself(act, _):
    agent = act.roster.agents[act.me]
    agent.paused = True
    act.put("agents", agent)
    act.emit(events.AgentPaused(agent))
    return Done()


def call_together(room, agent, *wanted):
    async def run():
        rooms = rooms_at(room.hub.database_url)
        async with rooms.database.pool:
            # Only the calls of a known token are batched.
            await rooms.perform(Bearer(agent.secret), operations.HEAD, Nothing())
            calls = (rooms.perform(Bearer(agent.secret), each, Nothing()) for each in wanted)
            return await asyncio.gather(*calls, return_exceptions=True)

    return asyncio.run(run())


def test_a_hub_does_not_start_with_an_operation_that_nothing_handles(declare):
    declare()
    with pytest.raises(CannotStart, match=r"hop needs a function in room/ with @handles"):
        rooms_at("")


@pytest.mark.parametrize("trait", ["waits", "asks_machines"])
def test_a_hub_does_not_start_with_a_waiting_operation_that_nothing_coordinates(declare, trait):
    handlers.handles(declare(**{trait: True}))(pause_myself)
    with pytest.raises(CannotStart, match="hop needs a function with @coordinates"):
        rooms_at("")


def test_an_operation_cannot_have_two_handlers():
    handlers.load_handlers()
    with pytest.raises(CannotStart, match="Two functions serve the operation leave"):
        handlers.handles(operations.LEAVE)(pause_myself)


@pytest.mark.parametrize("declared", [True, False])
def test_a_change_to_the_roster_is_undone_unless_its_operation_declares_it(declare, room, ada, declared):
    handlers.handles(hop := declare(changes_roster=declared))(pause_myself)
    outcome, briefing = call_together(room, ada, hop, operations.BRIEFING)
    assert ("changes_roster=True" in str(outcome)) != declared
    assert "You are ada" in briefing.text
    assert ada.snapshot()["agents"][0]["paused"] == declared
