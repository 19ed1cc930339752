"""The asynchronous half of the format that `hook.py` describes.

An MCP server of the first release imports this path late, which may be after an upgrade, so it stays here.
"""

import asyncio

from agentroom_cli.waiting import within


async def read_parts(reader: asyncio.StreamReader, silence: float) -> list[bytes]:
    try:
        while (lengths := await within(reader.readuntil(), silence)) == b"\n":
            pass
        return [await reader.readexactly(int(length)) for length in lengths.split()]
    except asyncio.IncompleteReadError:
        raise ConnectionResetError from None
