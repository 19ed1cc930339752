"""Answers other projects' searches and reads from this clone's shared files, with no model involved."""

import asyncio
import logging
import sqlite3
from contextlib import suppress

from agentroom_cli.errors import CommandError
from agentroom_cli.identity.membership import Membership
from agentroom_cli.link.hub.connection import Connection, Disconnected
from agentroom_cli.link.part import Part
from agentroom_cli.sharing import index
from agentroom_cli.sharing.index import Index
from agentroom_cli.sharing.rules import rules_of
from agentroom_cli.sharing.shared_files import File, SharedFiles
from agentroom_hub.protocol import limits, quoting
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.arguments import AnswerInquiry
from agentroom_hub.protocol.errors import Refusal
from agentroom_hub.protocol.events import Frame
from agentroom_hub.protocol.frames import Inquiry

log = logging.getLogger(__name__)

# Indexing goes in steps this long, so that a question never waits for more than two.
_STEP_SECONDS = 0.2
_WAITING = 16


class FileQueries(Part):
    def __init__(self, connection: Connection, membership: Membership) -> None:
        self._connection = connection
        self._membership = membership
        self._folder = membership.link_folder
        self._waiting: asyncio.Queue[Inquiry] = asyncio.Queue(_WAITING)
        # The shared files, while the index has yet to catch up with them.
        self._unindexed: dict[str, File] | None = None

    def on_frame(self, frame: Frame) -> None:
        # With the queue full, the asker would have given up before its turn came.
        if isinstance(frame, Inquiry) and not self._waiting.full():
            self._waiting.put_nowait(frame)

    async def run(self) -> None:
        with suppress(CommandError):
            self._unindexed = await asyncio.to_thread(self._shared_files().shared) or None
        while True:
            try:
                if self._unindexed is not None and self._waiting.empty():
                    await asyncio.to_thread(self._index_a_little, self._unindexed)
                else:
                    answer = await asyncio.to_thread(self._answer, await self._waiting.get())
                    await self._connection.call(ops.ANSWER_INQUIRY, answer, 5)
            except (Disconnected, Refusal, CommandError, sqlite3.OperationalError) as error:
                log.warning("An inquiry went unanswered: %s", error)
                self._unindexed = None
            except sqlite3.DatabaseError as error:
                log.warning("The index is damaged, and is made again: %s", error)
                index.forget(self._folder)

    def _shared_files(self) -> SharedFiles:
        return SharedFiles(self._membership.project_folder, rules_of(self._membership))

    def _index_a_little(self, files: dict[str, File]) -> None:
        with Index.open(self._folder) as opened:
            self._unindexed = None if opened.update(files, _STEP_SECONDS) else files

    def _answer(self, inquiry: Inquiry) -> AnswerInquiry:
        shared_files = self._shared_files()
        if inquiry.path:
            return _read(shared_files, inquiry)
        if not (files := shared_files.shared()):
            return AnswerInquiry(inquiry.key)
        self._index_a_little(files)
        with Index.open(self._folder) as opened:
            evidence = opened.search(inquiry.question, files)
        return AnswerInquiry(inquiry.key, evidence, shares=True, partial=self._unindexed is not None)


def _read(shared_files: SharedFiles, inquiry: Inquiry) -> AnswerInquiry:
    # What is not allowed is not looked for, so that the answer does not tell whether such a file exists.
    allowed = inquiry.granted or shared_files.is_shared(inquiry.path)
    if not (allowed and (file := shared_files.find(inquiry.path))):
        inside = f"{inquiry.path}/"
        if shared_files.shared(inside) or (
            allowed and any(each.startswith(inside) for each in shared_files.shareable())
        ):
            return AnswerInquiry(inquiry.key, obstacle="folder")
        return AnswerInquiry(inquiry.key, obstacle="absent" if allowed else "unshared")
    if (text := file.text()) is None:
        return AnswerInquiry(inquiry.key, obstacle="unreadable")
    content, rest = quoting.page(text, inquiry.offset, limits.PAGE_BYTES - 1000)
    return AnswerInquiry(inquiry.key, content=content, next=rest)
