"""Answers the hub's query for a conversation or for uncommitted work, for a runner and a link alike."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path

from agentroom_cli.conversations import uncommitted
from agentroom_cli.conversations.entries import both_ends
from agentroom_cli.errors import CommandError
from agentroom_hub.protocol.conversations import AnswerReading, Conversation, ReadConversation
from agentroom_hub.protocol.frames import ReadingQuery

PageReader = Callable[[ReadConversation], Awaitable[Conversation]]


async def answer(query: ReadingQuery, read_page: PageReader, worktree: Path | None) -> AnswerReading:
    try:
        if query.page:
            return AnswerReading(query.key, conversation=await read_page(query.page))
        if worktree is None:
            raise CommandError("It has no worktree.")
        return AnswerReading(query.key, uncommitted=await asyncio.to_thread(uncommitted.read, worktree))
    except (CommandError, OSError) as error:
        return AnswerReading(query.key, problem=both_ends(str(error), 1000))
