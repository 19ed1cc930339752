"""Who is connected, online or away. Presence takes no lock and is not a numbered event."""

import msgspec

from agentroom_hub.protocol.frames import HiresChanged, PresenceChanged
from agentroom_hub.protocol.records import RUNNER_PREFIX, Presence
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.database import Transaction

# How often a hub process records that its sockets are open. A record lapses after three missed beats.
HEARTBEAT_SECONDS = 15
# A link calls every 10 s. A socket that closes after a longer silence was cut off by the network.
HEARD_SECONDS = 15


async def everyone(act: Act) -> dict[str, Presence]:
    found = await act.rows(Presence, "SELECT * FROM presence WHERE room = %(room)s")
    return {each.name: each for each in found if not each.name.startswith(RUNNER_PREFIX)}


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
    # Clearing `process` when no socket is open makes the `presence` view judge the agent by its last call.
    act.write(
        """UPDATE signs_of_life SET active_at = %(now)s,
               turn = CASE turn WHEN 'gone' THEN 'idle' ELSE turn END,
               process = CASE WHEN connected_until > now() THEN process END
           WHERE room = %(room)s AND name = %(me)s""",
        now=act.now,
        me=act.me,
    )


async def connect(act: Act, name: str, process: str) -> None:
    act.write(
        """UPDATE signs_of_life
           SET connected_until = now() + make_interval(secs => %(lapse)s), process = %(process)s,
               died_at = CASE WHEN NOT supervised THEN died_at END, supervised = false, hung_up_at = NULL
           WHERE room = %(room)s AND name = %(name)s""",
        lapse=3 * HEARTBEAT_SECONDS,
        process=process,
        name=name,
    )
    await announce(act, name)


async def disconnect(act: Act, name: str, process: str, *, hung_up: bool) -> None:
    # It may already have connected to another process, whose record must stay.
    act.write(
        """UPDATE signs_of_life SET connected_until = '-infinity',
               hung_up_at = CASE WHEN %(hung_up)s AND supervised THEN now() END
           WHERE room = %(room)s AND name = %(name)s AND process = %(process)s""",
        hung_up=hung_up,
        name=name,
        process=process,
    )
    await announce(act, name)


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
        """UPDATE signs_of_life SET active_at = active_at + (now() - pulse.at),
               died_at = died_at + (now() - pulse.at), hung_up_at = NULL FROM pulse
           WHERE pulse.at < now() - make_interval(secs => %(lapse)s)
             AND active_at <= pulse.at + make_interval(secs => %(heartbeat)s)""",
        lapse=3 * HEARTBEAT_SECONDS,
        heartbeat=HEARTBEAT_SECONDS,
    )
    sql.write("UPDATE pulse SET at = greatest(at, now())")


async def announce(act: Act, name: str) -> None:
    if name.startswith(RUNNER_PREFIX):
        act.announce(HiresChanged())
    else:
        query = "SELECT * FROM presence WHERE room = %(room)s AND name = %(name)s"
        act.announce(PresenceChanged(await act.rows(Presence, query, name=name)))
