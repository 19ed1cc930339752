"""A hired agent's conversation, kept on its machine in SQLite and read a page at a time."""

import sqlite3
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from agentroom_cli.conversations import entries
from agentroom_cli.errors import CommandError
from agentroom_cli.waiting import Signal, is_set_within
from agentroom_hub.protocol import limits
from agentroom_hub.protocol.conversations import Conversation, Entry, ReadConversation

_SCHEMA = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    PRAGMA cache_size = -256;
    CREATE TABLE IF NOT EXISTS entries (id INTEGER PRIMARY KEY, revision INTEGER NOT NULL UNIQUE, json BLOB);
"""
_decode = msgspec.json.Decoder(Entry).decode


class ConversationLog:
    """Each write has a new revision, so a follower can ask for just what has changed."""

    def __init__(self, file: Path) -> None:
        self._source = file.parent.name
        self._database = sqlite3.connect(file, isolation_level=None)
        self._database.executescript(_SCHEMA)
        self._count, self._revision = self._database.execute(
            """SELECT coalesce((SELECT max(id) + 1 FROM entries), 0),
                      coalesce((SELECT max(revision) FROM entries), 0)"""
        ).fetchone()
        self._changed = Signal()
        self._is_closed = False

    def close(self) -> None:
        self._database.close()
        self._is_closed = True
        self._changed.send()

    def add(self, entry: Entry) -> Entry:
        entry.id, entry.at = self._count, datetime.now(UTC)
        self._count += 1
        self.save(entry)
        return entry

    def note(self, text: str) -> None:
        self.add(Entry(kind="note", text=text))

    def is_last(self, entry: Entry) -> bool:
        return bool(entry.id == self._count - 1)

    def save(self, entry: Entry) -> None:
        self._revision += 1
        row = entry.id, self._revision, msgspec.json.encode(entries.bounded(entry))
        self._database.execute("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", row)
        self._changed.send()

    def fail_unfinished_calls(self) -> None:
        """For when the processes that ran them have ended."""
        for entry in self._page("ORDER BY id DESC"):
            if entry.status == "running":
                entry.status = "failed"
                self.save(entry)

    async def read(self, wanted: ReadConversation) -> Conversation:
        if wanted.since is not None:
            return await self._changes(wanted.since)
        if wanted.offset is not None:
            page = self._page("WHERE id >= ? ORDER BY id", wanted.offset)
        else:
            before = self._count if wanted.before is None else wanted.before
            page = self._page("WHERE id < ? ORDER BY id DESC", before)[::-1]
        found = Conversation(entries=page, revision=self._revision, source=self._source)
        if page:
            found.earlier, found.next = (
                page[0].id or None,
                None if self.is_last(page[-1]) else page[-1].id + 1,
            )
        return found

    async def _changes(self, since: int) -> Conversation:
        if since == self._revision:
            await is_set_within(self._changed.next(), limits.FOLLOW_SECONDS)
        if self._is_closed:
            raise CommandError("It is no longer in the room, and its conversation is gone.")
        page, revision = self._page("WHERE revision > ? ORDER BY revision", since), self._revision
        if page:
            query = "SELECT revision FROM entries WHERE id = ?"
            (revision,) = self._database.execute(query, [page[-1].id]).fetchone()
        page.sort(key=lambda entry: entry.id)
        return Conversation(entries=page, revision=revision, source=self._source)

    def _page(self, clause: str, *values: int) -> list[Entry]:
        rows = self._database.execute(f"SELECT json FROM entries {clause}", values)
        try:
            return entries.one_page(_decode(data) for (data,) in rows)
        finally:
            rows.close()
