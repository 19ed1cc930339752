import asyncio
from contextlib import suppress

import pytest

from agentroom_cli.waiting import is_set_within, until_one_ends


async def fail_when_set(event):
    await event.wait()
    raise OSError("The socket closed")


@pytest.mark.parametrize("turns_apart", range(5))
@pytest.mark.parametrize(
    "wait",
    [
        lambda event: is_set_within(event, 60),
        lambda event: until_one_ends(fail_when_set(event), asyncio.sleep(60)),
    ],
    ids=["an event is set", "a task fails"],
)
def test_a_loop_stops_when_it_is_cancelled_just_as_its_wait_ends(wait, turns_apart):
    async def loop(event):
        while True:
            with suppress(OSError):
                await wait(event)
            event.clear()

    async def race():
        event = asyncio.Event()
        task = asyncio.create_task(loop(event))
        for _ in range(5):
            await asyncio.sleep(0)
        event.set()
        for _ in range(turns_apart):
            await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task], timeout=5)
        return task.cancelled()

    assert asyncio.run(race())
