"""What the runner keeps of a hired agent, from which it can go on after any crash."""

from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from agentroom_cli.files import write_atomically
from agentroom_hub.protocol.hiring import HireStatus

_FILE = "state.json"


class Prompt(Struct):
    text: str
    kind: Literal["person", "wake", "ours", "draft"]
    # False if someone to whom the machine is not open caused it.
    trusted: bool = True
    # The model has begun on it, so the host's session has it.
    was_heard: bool = False


class Record(Struct, kw_only=True):
    """Later versions must be able to read it, so a new field needs a default."""

    name: str
    status: HireStatus
    # It should have a process.
    is_wanted: bool = True
    # The steps of its set-up that are done.
    has_worktree: bool = False
    is_set_up: bool = False
    has_only_lfs_pointers: bool = False
    session: str = ""
    # A host stores a session only once it has had a turn.
    has_had_turn: bool = False
    resuming_failed: bool = False
    # The host's own running total, which starts again with some of its processes.
    reported_cost: float = 0
    # The first is that of the present turn, or of one that was cut short.
    prompts: list[Prompt] = []
    # The orders that the hub may still be holding.
    taken: list[str] = []
    # The latest message that has had its wake.
    woken_for: int = 0
    # Once its worktree is dealt with: where its work is.
    farewell: str | None = None
    crew_branch: str = ""
    # For a playbook: what its person has allowed, as entries of an allow-list.
    allowed: list[str] = []
    # Its reply to a request for a playbook, until the hub has that.
    draft: str | None = None
    # The end of a failed check's output, which goes with the hub's next words.
    check_output: str = ""
    # Those that its browser may open, each after its profile and a space.
    sites: list[str] = []

    @classmethod
    def read(cls, folder: Path) -> "Record | None":
        file = folder / _FILE
        return msgspec.json.decode(file.read_bytes(), type=cls) if file.exists() else None

    def save(self, folder: Path) -> None:
        write_atomically(folder / _FILE, msgspec.json.encode(self), mode=0o600, sync=True)
