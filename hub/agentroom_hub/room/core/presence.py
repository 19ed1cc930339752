"""Signs of life, and the tool activity that comes with them. Nothing here is numbered or takes the lock."""

import msgspec

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.frames import ActivitySeen, PresenceChanged
from agentroom_hub.protocol.records import Activity, Presence
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.database import Transaction
from agentroom_hub.room.core.handlers import handles

# How often a hub process vouches for its sockets. Their word lapses after three times as long.
HEARTBEAT_SECONDS = 15


async def everyone(act: Act) -> dict[str, Presence]:
    return {
        each.name: each for each in await act.rows(Presence, "SELECT * FROM presence WHERE room = %(room)s")
    }


async def away(act: Act) -> list[str]:
    names = await act.column("SELECT name FROM presence WHERE room = %(room)s AND away")
    return [name for name in names if name in act.roster.agents]


def reset(act: Act, name: str) -> None:
    act.write("DELETE FROM signs_of_life WHERE room = %(room)s AND name = %(name)s", name=name)
    act.write(
        "INSERT INTO signs_of_life (room, name, active_at) VALUES (%(room)s, %(name)s, %(now)s)",
        name=name,
        now=act.now,
    )


def touch(act: Act) -> None:
    # A call with no socket behind it makes the agent one that is judged by its calls.
    act.write(
        """UPDATE signs_of_life SET active_at = %(now)s,
               turn = CASE turn WHEN 'gone' THEN 'idle' ELSE turn END,
               process = CASE WHEN connected_until > now() THEN process END
           WHERE room = %(room)s AND name = %(me)s""",
        now=act.now,
        me=act.me,
    )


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
    await _announce(act, act.me)
    return gives.Done()


def forget_activity(sql: Transaction, days: int) -> None:
    """A bounded share at a time, so that a shortened setting never holds a connection for long."""
    sql.write(
        """DELETE FROM activity WHERE (room, id) IN (
               SELECT room, id FROM activity WHERE at < now() - make_interval(days => %(days)s)
               LIMIT 20000 FOR UPDATE SKIP LOCKED)""",
        days=min(days, 36500),
    )


async def connect(act: Act, name: str, process: str) -> None:
    act.write(
        """UPDATE signs_of_life
           SET connected_until = now() + make_interval(secs => %(lapse)s), process = %(process)s
           WHERE room = %(room)s AND name = %(name)s""",
        lapse=3 * HEARTBEAT_SECONDS,
        process=process,
        name=name,
    )
    await _announce(act, name)


async def disconnect(act: Act, name: str, process: str) -> None:
    # It may already have connected to another process, whose word then stands.
    act.write(
        "UPDATE signs_of_life SET connected_until = '-infinity' "
        "WHERE room = %(room)s AND name = %(name)s AND process = %(process)s",
        name=name,
        process=process,
    )
    await _announce(act, name)


def heartbeat(sql: Transaction, connected: list[tuple[str, str]], process: str) -> None:
    # Skipping locked rows rules out a deadlock with a room's transaction; the next beat gets them.
    sql.write(
        """UPDATE signs_of_life
           SET connected_until = now() + make_interval(secs => %(lapse)s), process = %(process)s
           WHERE (room, name) IN (
               SELECT room, name FROM signs_of_life
               JOIN json_array_elements(%(connected)s) AS c ON (room, name) = (c ->> 0, c ->> 1)
               FOR UPDATE OF signs_of_life SKIP LOCKED)""",
        lapse=3 * HEARTBEAT_SECONDS,
        process=process,
        connected=msgspec.json.encode(connected).decode(),
    )


def discount_downtime(sql: Transaction) -> None:
    """Nobody could show a sign of life while no hub was running, so that time is not held against them."""
    sql.write("SELECT FROM pulse FOR UPDATE")
    sql.write(
        """UPDATE signs_of_life SET active_at = active_at + (now() - pulse.at) FROM pulse
           WHERE pulse.at < now() - make_interval(secs => %(lapse)s)
             AND active_at <= pulse.at + make_interval(secs => %(heartbeat)s)""",
        lapse=3 * HEARTBEAT_SECONDS,
        heartbeat=HEARTBEAT_SECONDS,
    )
    sql.write("UPDATE pulse SET at = greatest(at, now())")


async def _announce(act: Act, name: str) -> None:
    act.announce(
        PresenceChanged(
            await act.rows(
                Presence, "SELECT * FROM presence WHERE room = %(room)s AND name = %(name)s", name=name
            )
        )
    )
