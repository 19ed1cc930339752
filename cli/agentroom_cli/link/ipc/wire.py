"""The asynchronous half of the format that `hook.py` describes."""

import asyncio


async def read_parts(reader: asyncio.StreamReader, silence: float) -> list[bytes]:
    try:
        while (lengths := await asyncio.wait_for(reader.readuntil(), silence)) == b"\n":
            pass
        return [await reader.readexactly(int(length)) for length in lengths.split()]
    except asyncio.IncompleteReadError:
        raise ConnectionResetError from None
