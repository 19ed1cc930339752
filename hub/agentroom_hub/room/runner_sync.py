"""What a runner calls: it says how its agents stand, and is given all that it should be doing."""

import msgspec

from agentroom_hub.protocol import events, limits
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.frames import HiresChanged
from agentroom_hub.protocol.hiring import (
    AgentToken,
    EndHire,
    Hire,
    Order,
    RunnerWork,
    SeatHire,
    SyncRunner,
    Wake,
)
from agentroom_hub.protocol.records import HUB
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.handlers import handles
from agentroom_hub.room.hiring import bases, hires, runners
from agentroom_hub.room.members import moderation
from agentroom_hub.room.talk import messages


@handles(ops.SYNC_RUNNER)
async def sync_runner(act: Act, given: SyncRunner) -> RunnerWork:
    """The answer is whole every time, so a lost frame or a crash on either side mends itself."""
    _record(act, given)
    runner = await runners.by_id(act, act.caller.runner or "")
    ours = [each for each in (await hires.all_of(act)).values() if each.runner == runner.id]
    names = [each.name for each in ours]
    orders = await act.rows(
        Order,
        "SELECT * FROM orders WHERE room = %(room)s AND agent = ANY(%(names)s) ORDER BY id LIMIT %(limit)s",
        names=names,
        limit=limits.ORDERS_AT_ONCE,
    )
    wakes = await act.rows(
        Wake,
        """SELECT r.agent, max(m.id) AS message, r.caused_by, m.by_kind = 'person' AS from_person
           FROM receipts r JOIN messages m ON (m.room, m.id) = (r.room, r.message)
           WHERE r.room = %(room)s AND r.agent = ANY(%(names)s) AND r.waiting AND r.state = 'sent' AND m.wakes
           GROUP BY r.agent, r.caused_by, from_person""",
        names=[name for name in names if not act.roster.agents[name].paused],
    )
    return RunnerWork((await bases.of(act, runner.project)).branch, ours, orders, wakes)


def _record(act: Act, given: SyncRunner) -> None:
    runner = act.caller.runner
    act.write(
        "UPDATE signs_of_life SET active_at = now() WHERE room = %(room)s AND name = %(name)s",
        name=act.caller.machine,
    )
    for key, status in given.statuses.items():
        act.write(
            """UPDATE hires SET status = %(status)s
               WHERE room = %(room)s AND runner = %(runner)s AND key = %(key)s""",
            status=msgspec.json.encode(status).decode(),
            runner=runner,
            key=key,
        )
    if given.taken:
        act.write(
            """DELETE FROM orders WHERE room = %(room)s AND key = ANY(%(keys)s)
               AND agent IN (SELECT name FROM hires WHERE room = %(room)s AND runner = %(runner)s)""",
            keys=given.taken,
            runner=runner,
        )
    if given.hosts is not None:
        act.write(
            "UPDATE runners SET hosts = %(hosts)s WHERE room = %(room)s AND id = %(runner)s",
            hosts=msgspec.json.encode(given.hosts).decode(),
            runner=runner,
        )
    if given.statuses or given.hosts is not None:
        act.announce(HiresChanged())


async def _own_hire(act: Act, key: str) -> Hire:
    for hire in (await hires.all_of(act)).values():
        if (hire.runner, hire.key) == (act.caller.runner, key):
            return hire
    raise Refusal(Code.NOT_FOUND, "This runner has no such agent. It may have been removed.")


@handles(ops.SEAT_HIRE)
async def seat_hire(act: Act, given: SeatHire) -> AgentToken:
    hire = await _own_hire(act, given.key)
    agent = act.roster.agents[hire.name]
    was_seated, agent.tree = bool(agent.tree), given.tree
    act.put("agents", agent)
    act.emit(events.AgentRejoined(agent) if was_seated else events.AgentMoved(agent))
    return AgentToken(await hires.issue_token(act, hire))


@handles(ops.END_HIRE)
async def end_hire(act: Act, given: EndHire) -> gives.Done:
    hire = await _own_hire(act, given.key)
    act.emit(events.AgentRetired(hire.name, given.note), by=HUB, by_kind="hub")
    await moderation.remove_agent(act, act.roster.agents[hire.name])
    if given.note:
        readers = [name for name in (hire.retired_by, act.me) if name and name in act.roster.people]
        message = messages.draft(act, "normal", f"{hire.name} is retired. {given.note}", readers)
        message.by, message.by_kind = HUB, "hub"
        messages.post(act, message)
    return gives.Done()
