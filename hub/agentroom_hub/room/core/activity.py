"""The tool calls that links report. They take no lock and are not numbered events."""

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.frames import ActivityChanged, ActivitySeen
from agentroom_hub.protocol.records import Activity
from agentroom_hub.room.core import presence
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.database import Transaction
from agentroom_hub.room.core.handlers import handles

# How far back a call is looked for, among those of the whole room.
RECENT_CALLS = 5000


@handles(ops.REPORT_ACTIVITY)
async def report_activity(act: Act, given: takes.ReportActivity) -> gives.Done:
    doing = f"{given.calls[-1].tool} {given.calls[-1].detail}".strip() if given.calls else None
    act.write(
        """UPDATE signs_of_life SET turn = %(turn)s, busy = %(busy)s, doing = coalesce(%(doing)s, doing),
               active_at = CASE WHEN %(alive)s THEN now() ELSE active_at END
           WHERE room = %(room)s AND name = %(me)s""",
        turn=given.turn,
        busy=given.busy,
        doing=doing,
        alive=given.alive,
        me=act.me,
    )
    if given.calls:
        lines = await act.rows(
            Activity,
            """INSERT INTO activity (room, agent, after, tool, detail)
               SELECT %(room)s, %(me)s, %(head)s, * FROM unnest(%(tools)s::text[], %(details)s::text[])
               RETURNING *""",
            me=act.me,
            head=act.head,
            tools=[call.tool for call in given.calls],
            details=[call.detail for call in given.calls],
        )
        act.announce(ActivitySeen(lines))
    await presence.announce(act, act.me)
    return gives.Done()


@handles(ops.REPORT_HINDRANCE)
async def report_hindrance(act: Act, given: takes.ReportHindrance) -> gives.Done:
    lines = await act.rows(
        Activity,
        """UPDATE activity SET hindrance = %(hindrance)s WHERE room = %(room)s AND id = (
               SELECT max(id) FROM (
                   SELECT * FROM activity WHERE room = %(room)s ORDER BY id DESC LIMIT %(recent)s) recent
               WHERE agent = %(me)s AND tool = %(tool)s AND detail = %(detail)s)
           RETURNING *""",
        hindrance=given.hindrance,
        recent=RECENT_CALLS,
        me=act.me,
        tool=given.tool,
        detail=given.detail,
    )
    if lines:
        act.announce(ActivityChanged(lines[0]))
    return gives.Done()


def delete_old(sql: Transaction, days: int) -> None:
    """Deletes in batches, so that lowering HUB_ACTIVITY_DAYS never holds a connection for long."""
    sql.write(
        """DELETE FROM activity WHERE (room, id) IN (
               SELECT room, id FROM activity WHERE at < now() - make_interval(days => %(days)s)
               LIMIT 20000 FOR UPDATE SKIP LOCKED)""",
        days=min(days, 36500),
    )
