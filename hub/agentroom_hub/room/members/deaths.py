"""Agents whose host was killed. They lead nothing, and their work can be taken over at once."""

from datetime import timedelta

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.room import consults
from agentroom_hub.room.contract import reviewers
from agentroom_hub.room.core import presence
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.database import Transaction
from agentroom_hub.room.core.handlers import handles
from agentroom_hub.room.talk import requests
from agentroom_hub.room.work import waits

# A live host's link is noticed missing within 2 s, and one that lost its socket tries again within 5 s.
_RETURN = timedelta(seconds=10)


@handles(ops.REPORT_HOST)
async def report_host(act: Act, given: takes.ReportHost) -> gives.Done:
    act.write(
        "UPDATE signs_of_life SET supervised = %(supervised)s WHERE room = %(room)s AND name = %(me)s",
        supervised=given.supervised,
        me=act.me,
    )
    if given.killed:
        await _declare(act, act.me)
    return gives.Done()


async def rooms_with_lost_links(sql: Transaction) -> list[str]:
    query = "SELECT DISTINCT room FROM signs_of_life WHERE hung_up_at < now() - %(grace)s"
    return await sql.column(query, grace=_RETURN)


async def declare_lost_links(act: Act) -> None:
    """A supervised link that hung up and has not come back was killed along with its host."""
    for agent in await act.column(
        """UPDATE signs_of_life SET hung_up_at = NULL
           WHERE room = %(room)s AND hung_up_at < now() - %(grace)s RETURNING name""",
        grace=_RETURN,
    ):
        await _declare(act, agent)


async def _declare(act: Act, agent: str) -> None:
    was_dead = (await presence.everyone(act))[agent].dead
    act.write(
        """UPDATE signs_of_life SET died_at = greatest(now(), active_at)
           WHERE room = %(room)s AND name = %(name)s""",
        name=agent,
    )
    # It may still be connected, to another hub process.
    if not was_dead and (await presence.everyone(act))[agent].dead:
        await presence.announce(act, agent)
        await requests.replace_lead(act, agent)
        await reviewers.replace(act, agent)
        consults.lapse_all(act, agent)
        await waits.notify_of_death(act, agent)
