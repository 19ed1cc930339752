"""Asks members' machines for something, and waits for their replies.

Queries and replies are unnumbered frames, so what they carry never reaches Postgres. A machine replies by
calling an operation whose handler passes a `MachineReply` to `Act.announce`.
"""

import asyncio
import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

import msgspec

from agentroom_hub.protocol.events import Frame
from agentroom_hub.protocol.frames import MachineQuery, MachineReply
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.long_calls import Broker

Reply = TypeVar("Reply", bound=MachineReply)

# After one machine has given a useful reply, the others get this long to add theirs.
_STRAGGLER_SECONDS = 0.5


async def ask(
    broker: Broker,
    act: Act,
    queries: Callable[[str], Sequence[MachineQuery]],
    reply_type: type[Reply],
    *,
    seconds: float,
    is_useful: Callable[[Reply], bool] = lambda _: False,
) -> list[Reply]:
    """Gives the replies that came in time, in the order of the queries. A silent machine has none.

    `act` names the room, and must already be committed. `queries` is given the key that each must carry.
    """
    key = secrets.token_hex()
    frames = queries(key)
    asked = list(dict.fromkeys(frame.machine for frame in frames))
    arrived, replies = asyncio.Queue[Reply](), dict[str, Reply]()

    def on_frame(frame: Frame) -> None:
        if isinstance(frame, reply_type) and frame.query_key == key and frame.machine in asked:
            arrived.put_nowait(frame)

    now = asyncio.get_running_loop().time
    deadline = now() + seconds
    with broker.subscribe(act.room.id, act.head, on_frame), suppress(TimeoutError):
        broker.publish(act.room.id, list(map(msgspec.json.encode, frames)))
        while len(replies) < len(asked):
            async with asyncio.timeout_at(deadline):
                reply = await arrived.get()
            replies[reply.machine] = reply
            if is_useful(reply):
                deadline = min(deadline, now() + _STRAGGLER_SECONDS)
    return [replies[machine] for machine in asked if machine in replies]
