"""Tries the listing on standard input for a runner, which is thus spared the `mcp` package's memory."""

import asyncio
import sys

import msgspec

from agentroom_cli.connectors import trying
from agentroom_cli.connectors.listing import Listing
from agentroom_hub.protocol import limits

if __name__ == "__main__":
    tried = asyncio.run(trying.try_all(msgspec.json.decode(sys.stdin.buffer.read(), type=Listing)))
    for each in tried:
        each.detail, each.tools = "", each.tools[: limits.TOOLS_OF_A_CONNECTOR]
    sys.stdout.buffer.write(msgspec.json.encode(tried))
