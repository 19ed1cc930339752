"""What a runner calls: it says how its agents stand, and is given all that it should be doing."""

import msgspec

from agentroom_hub.protocol import limits
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.frames import HiresChanged
from agentroom_hub.protocol.hiring import (
    Order,
    RunnerWork,
    SyncRunner,
    Wake,
)
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.handlers import handles
from agentroom_hub.room.crews import scheduling
from agentroom_hub.room.hiring import bases, connectors, hires, runners
from agentroom_hub.room.hiring.resting import Resting
from agentroom_hub.room.playbooks import following
from agentroom_hub.room.work import crews


@handles(ops.SYNC_RUNNER)
async def sync_runner(act: Act, given: SyncRunner) -> RunnerWork:
    """The answer is whole every time, so a lost frame or a crash on either side mends itself."""
    _record(act, given)
    runner = await runners.by_id(act, act.caller.runner or "")
    resting = Resting(runner.id, set(given.resting), given.last_message)
    with act.as_hub():
        await scheduling.advance(act, runner, resting)
        runs = await following.advance(act, runner, resting)
    ours = [each for each in (await hires.all_of(act)).values() if each.runner == runner.id]
    names = [each.name for each in ours]
    stopped = {each.id for each in await crews.at_work(act) if each.stopped}
    on_hold = {each.name: each.key for each in ours if act.roster.agents[each.name].crew in stopped}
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
        names=[name for name in names if not (act.roster.agents[name].paused or name in on_hold)],
    )
    base, last_message = await bases.of(act, runner.project), act.counters.get("message", 0)
    choices, held = await connectors.choices_for(act, runner.id), list(on_hold.values())
    return RunnerWork(
        base.branch, ours, orders, wakes, last_message, held, runs, choices.switched_off, choices.asked
    )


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
    if given.browser:
        act.write(
            "UPDATE runners SET browser = %(browser)s WHERE room = %(room)s AND id = %(runner)s",
            browser=msgspec.json.encode(given.browser).decode(),
            runner=runner,
        )
    if given.statuses or given.hosts is not None or given.browser:
        act.announce(HiresChanged())
