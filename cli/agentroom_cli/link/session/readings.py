"""Shows the agent's own person its latest session, from the host's transcript, and its uncommitted work."""

import asyncio
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from agentroom_cli import clock
from agentroom_cli.conversations import answering, transcript
from agentroom_cli.errors import CommandError
from agentroom_cli.hosts.adapter import Adapter
from agentroom_cli.hosts.events import HookEvent, Reply
from agentroom_cli.link.hub.connection import Connection, Disconnected
from agentroom_cli.link.part import Part
from agentroom_cli.link.saved_state import SavedState
from agentroom_cli.link.session.worktree import Worktree
from agentroom_hub.protocol import limits
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.conversations import AnswerReading, Conversation, ReadConversation
from agentroom_hub.protocol.errors import Refusal
from agentroom_hub.protocol.events import Frame
from agentroom_hub.protocol.frames import ReadingQuery

_POLL_SECONDS = 0.25
_PRIVATE = "It joined with --no-activity, so what it does stays on its machine."


class _State(Struct):
    transcript: str = ""


class Readings(Part):
    def __init__(
        self, connection: Connection, host: Adapter, worktree: Worktree, saved: SavedState, *, allowed: bool
    ) -> None:
        self._connection = connection
        self._host = host
        self._worktree = worktree
        self._allowed = allowed
        self._state = saved.load(_State)
        self._queries: asyncio.Queue[ReadingQuery] = asyncio.Queue()

    def state(self) -> _State:
        return self._state

    def after_hook(self, hook: HookEvent, reply: Reply) -> None:
        if hook.kind in ("start", "prompt") and hook.transcript and not hook.subagent:
            self._state.transcript = hook.transcript

    def on_frame(self, frame: Frame) -> None:
        if isinstance(frame, ReadingQuery):
            self._queries.put_nowait(frame)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            while True:
                group.create_task(self._answer(await self._queries.get()))

    async def _answer(self, query: ReadingQuery) -> None:
        if self._allowed:
            answer = await answering.answer(query, self._read_page, self._worktree.root)
        else:
            answer = AnswerReading(query.key, problem=_PRIVATE)
        with suppress(Disconnected, Refusal):
            await self._connection.call(ops.ANSWER_READING, answer, 5)

    async def _read_page(self, wanted: ReadConversation) -> Conversation:
        if not self._state.transcript:
            raise CommandError("It has had no session yet, or its host keeps no transcript that we can read.")
        deadline = clock.now() + limits.FOLLOW_SECONDS
        while True:
            file = Path(self._state.transcript)
            page = await asyncio.to_thread(transcript.read_page, file, self._host.read_transcript, wanted)
            if page.revision != wanted.since or clock.now() > deadline:
                return page
            await asyncio.sleep(_POLL_SECONDS)
