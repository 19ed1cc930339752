"""An agent's conversation and uncommitted work, which cross the hub on demand and are never stored there."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

from agentroom_hub.protocol.arguments import ByKey
from agentroom_hub.protocol.browsing import BrowserPages
from agentroom_hub.protocol.diffs import ChangedFiles, Diff
from agentroom_hub.protocol.hiring import OneAgent
from agentroom_hub.protocol.results import Result, Text

Position = Annotated[int, Meta(ge=0, le=2**53)]


class FileDiff(Struct):
    path: str
    # The hunks of a unified diff. Empty for a binary file, or a change of mode alone.
    diff: str


class PlanStep(Struct):
    text: str
    # "pending", "in_progress" or "completed".
    status: str


class Entry(Struct, kw_only=True, omit_defaults=True):
    # It rises through the conversation, with gaps.
    id: Position = 0
    # "prompt", "reply", "thought", "tool", "plan", "setup" (a runner's command) or "note" (its words).
    kind: str
    at: datetime | None = None
    # Who wrote a prompt.
    by: str = ""
    # What was said, or a tool call's output.
    text: str = ""
    # For a tool call: what it is, and "running", "done" or "failed".
    title: str = ""
    status: str = ""
    diffs: list[FileDiff] = []
    steps: list[PlanStep] = []


class ReadConversation(OneAgent):
    """With none of the three, it reads the latest page."""

    # The page that starts at this id.
    offset: Position | None = None
    # The page that ends before this id.
    before: Position | None = None
    # The entries that have changed since this revision. If none has, the call waits a few seconds for one.
    since: Position | None = None


class Conversation(Result, kw_only=True):
    entries: list[Entry] = []
    # The `before` of the page before this one, and the `offset` of the one after it, where they exist.
    earlier: int | None = None
    next: int | None = None
    revision: int = 0
    # Ids and revisions start again when this changes, as when a terminal begins a new session.
    source: str = ""


class Uncommitted(Result, kw_only=True):
    files: list[FileDiff] = []
    # There is more than one answer can hold.
    cut: bool = False


class AnswerReading(ByKey):
    """A machine gives one of these."""

    conversation: Conversation | None = None
    uncommitted: Uncommitted | None = None
    problem: Annotated[str, Meta(max_length=2000)] = ""
    diff: Diff | None = None
    changed_files: ChangedFiles | None = None
    log: Text | None = None
    browser: BrowserPages | None = None
