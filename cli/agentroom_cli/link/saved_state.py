"""What a link keeps on disk, so that its successor can guard edits even if the hub is away.

It names programs and folders that the link will use, so it lies outside the clone, where a sandboxed model
cannot write.
"""

import logging
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec import Struct, field

from agentroom_cli.files import write_atomically
from agentroom_cli.link.guards.handover_out import Bases
from agentroom_cli.link.hub.outbox import PendingCall
from agentroom_cli.link.session.sessions import Session
from agentroom_hub.protocol.records import Snapshot

log = logging.getLogger(__name__)

_FILE = "link.json"


class SavedState(Struct):
    """Later versions must be able to read it, so a new field needs a default."""

    snapshot: Snapshot | None = None
    letters: list[PendingCall] = []
    sessions: list[Session] = []
    last_hook: datetime | None = None
    dismissed: bool = False
    rounds: int = 0
    resumed: bool = False
    bases: Bases = field(default_factory=Bases)
    checked: dict[str, int] = {}
    excused: dict[str, dict[str, int]] = {}

    @classmethod
    def read(cls, folder: Path, room: str, agent: str) -> "SavedState":
        try:
            saved = msgspec.json.decode((folder / _FILE).read_bytes(), type=cls)
        except FileNotFoundError:
            return cls()
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            log.warning("Starting afresh, as %s cannot be read: %s", _FILE, error)
            return cls()
        is_ours = saved.snapshot and (saved.snapshot.room.id, saved.snapshot.you) == (room, agent)
        return saved if is_ours else cls()

    def save(self, folder: Path) -> None:
        try:
            write_atomically(folder / _FILE, msgspec.json.encode(self), mode=0o600)
        except (OSError, UnicodeEncodeError) as error:
            log.warning("%s could not be saved: %s", _FILE, error)
