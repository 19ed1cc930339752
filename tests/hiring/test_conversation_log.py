"""A hired agent's conversation, as its runner keeps it."""

import asyncio

import pytest

from agentroom_cli.conversations.log import ConversationLog
from agentroom_cli.errors import CommandError
from agentroom_hub.protocol.conversations import ReadConversation


def test_a_follower_who_waits_while_the_agent_is_retired_is_told_so(tmp_path):
    async def follow():
        log = ConversationLog(tmp_path / "conversation.sqlite")
        asyncio.get_running_loop().call_soon(log.close)
        await log.read(ReadConversation(agent="cy", since=0))

    with pytest.raises(CommandError, match="no longer in the room"):
        asyncio.run(follow())
