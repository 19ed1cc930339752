"""Agents that wait for another's files, as the holder's briefing and people's queues show them."""

from datetime import timedelta

from msgspec import Struct

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import patterns
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.frames import NeedsChanged
from agentroom_hub.protocol.quoting import code, listed
from agentroom_hub.protocol.records import Lease
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.handlers import handles
from agentroom_hub.room.talk import messages
from agentroom_hub.room.work import leases
from agentroom_hub.room.work.leases import Wait

LONG = timedelta(minutes=5)


class Waiter(Struct):
    """One agent's wait for another, with the first few of the paths."""

    agent: str
    holder: str
    paths: list[str]
    minutes: int

    @property
    def names(self) -> str:
        return listed(map(code, self.paths), 4)


_WAITERS = """
    SELECT agent, holder, (array_agg(pattern ORDER BY id))[:20] AS paths,
           floor(extract(epoch FROM now() - min(since)) / 60)::integer AS minutes
    FROM waits w WHERE room = %(room)s
      AND NOT EXISTS (SELECT FROM presence WHERE room = w.room AND name = w.agent AND dead)
"""
_OLDEST_FIRST = "GROUP BY agent, holder ORDER BY min(id)"


async def involving(act: Act, agent: str) -> list[Waiter]:
    return await act.rows(Waiter, f"{_WAITERS} AND %(agent)s IN (agent, holder) {_OLDEST_FIRST}", agent=agent)


async def every(act: Act) -> list[Waiter]:
    return await act.rows(Waiter, f"{_WAITERS} {_OLDEST_FIRST}")


async def long_ones(act: Act) -> list[Waiter]:
    query = f"{_WAITERS} AND NOT dismissed AND since < now() - %(long)s {_OLDEST_FIRST}"
    return await act.rows(Waiter, query, long=LONG)


async def notify_of_death(act: Act, holder: str) -> None:
    for waiter in await involving(act, holder):
        if waiter.holder == holder:
            text = f"{holder} is gone. Take {waiter.names} with claim_paths(paths, take_over=true)."
            messages.notify(act, [waiter.agent], text, wakes=True)
    for row in await act.fetch(
        """SELECT id, wanted_by FROM tasks
           WHERE room = %(room)s AND holder = %(holder)s AND status IN ('claimed', 'blocked')""",
        holder=holder,
    ):
        text = f"{holder} is gone. Take its task with claim_task(id={row['id']}, take_over=true)."
        messages.notify(act, [name for name in row["wanted_by"] if name != holder], text, wakes=True)


@handles(ops.END_WAIT)
async def end_wait(act: Act, given: takes.EndWait) -> gives.Done:
    waiter, holder = act.roster.agent(given.waiter), act.roster.agent(given.holder)
    if not act.may_control(holder):
        raise Refusal(
            Code.FORBIDDEN, f"{holder.name} is {holder.person}'s agent. Only they or the owner may do that."
        )
    found = await act.rows(
        Wait,
        """UPDATE waits SET dismissed = NOT %(release)s
           WHERE room = %(room)s AND agent = %(waiter)s AND holder = %(holder)s AND pattern = ANY(%(paths)s)
           RETURNING *""",
        release=given.release,
        waiter=waiter.name,
        holder=holder.name,
        paths=given.paths,
    )
    if not found:
        raise Refusal(Code.CONFLICT, f"{waiter.name} no longer waits for {holder.name} to release that.")
    if not given.release:
        act.announce(NeedsChanged(act.me))
        return gives.Done(summary=f"{waiter.name} goes on waiting.")
    released = listed(map(code, await _release(act, holder.name, found)))
    text = f"{act.me} has released {released} for {waiter.name}. Commit and push what you changed there."
    messages.notify(act, [holder.name], text, wakes=True)
    still = await leases.describe_remaining(act, holder.project, [wait.shape for wait in found])
    return gives.Done(summary=f"Released {released}.{still}")


async def _release(act: Act, holder: str, found: list[Wait]) -> list[str]:
    """One file is taken out of a wider lease. Any other lease that is in the way ends whole."""
    project = act.roster.agents[holder].project
    book = await leases.overlap_candidates(
        act, project, [wait.shape for wait in found], for_agent=found[0].agent
    )
    ended: dict[int, Lease] = {}
    narrowed: dict[int, Lease] = {}
    released = []
    for wait in found:
        for lease in (each for each in book.covering(wait.shape) if each.holder == holder):
            if wait.literal and patterns.fold(lease.pattern) != patterns.fold(wait.pattern):
                lease.given_away.append(wait.pattern)
                narrowed[lease.id] = lease
                released.append(wait.pattern)
            else:
                ended[lease.id] = lease
                released.append(lease.pattern)
    leases.change(act, list(narrowed.values()))
    await leases.delete(act, list(ended.values()))
    await leases.notify_waiters(act, {holder})
    return list(dict.fromkeys(released))
