"""What an agent's link keeps on disk, so that the next link can guard edits even if the hub is away.

The file is one JSON object that holds the fields of every part's state, so no two parts may use one name.
Later versions must be able to read it, so every field has a default. It names programs and folders that the
link will use, so it lies outside the clone, where a sandboxed model cannot write.
"""

import asyncio
import logging
from functools import cache
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from agentroom_cli.files import write_atomically
from agentroom_cli.hosts.events import HookEvent, Reply
from agentroom_cli.identity.membership import Membership
from agentroom_cli.link.part import Part, Parts
from agentroom_hub.protocol.decoding import decode
from agentroom_hub.protocol.events import Event, Frame
from agentroom_hub.protocol.records import Snapshot

log = logging.getLogger(__name__)

S = TypeVar("S", bound=Struct)
_SAVE_SECONDS = 0.2
_fields = cache(msgspec.structs.fields)


class _RoomId(Struct):
    id: str


class _Owner(Struct):
    room: _RoomId
    you: str


class _Header(Struct):
    snapshot: _Owner | None = None


class SavedState:
    def __init__(self, membership: Membership) -> None:
        self.file = membership.state_file
        try:
            self._data = self.file.read_bytes()
        except FileNotFoundError:
            self._data = b"{}"
        # Another agent may have used this folder before.
        if self.load(_Header).snapshot != _Owner(_RoomId(membership.config.room), membership.config.name):
            self._data = b"{}"

    def load(self, kind: type[S]) -> S:
        try:
            return decode(self._data, kind)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            log.warning("Starting afresh, as %s cannot be read: %s", self.file.name, error)
            return kind()


class StateSaver(Part):
    def __init__(self, saved: SavedState, parts: Parts) -> None:
        self._file = saved.file
        self._parts = parts
        self._unsaved = asyncio.Event()

    def schedule(self) -> None:
        self._unsaved.set()

    def after_hook(self, hook: HookEvent, reply: Reply) -> None:
        self.schedule()

    def on_snapshot(self, before: Snapshot) -> None:
        self.schedule()

    def on_frame(self, frame: Frame) -> None:
        if isinstance(frame, Event):
            self.schedule()

    def on_turn_change(self) -> None:
        self.schedule()

    async def run(self) -> None:
        while await self._unsaved.wait():
            await asyncio.sleep(_SAVE_SECONDS)
            self._unsaved.clear()
            self.save()

    def save(self) -> None:
        fields: dict[str, Any] = {}
        for state in filter(None, (part.state() for part in self._parts.all)):
            fields |= {each.encode_name: getattr(state, each.name) for each in _fields(type(state))}
        try:
            write_atomically(self._file, msgspec.json.encode(fields), mode=0o600)
        except (OSError, UnicodeEncodeError) as error:
            log.warning("%s could not be saved: %s", self._file.name, error)
