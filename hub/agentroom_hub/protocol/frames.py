"""The frames that are not events, and how any frame is read."""

from collections.abc import Iterator

import msgspec
from msgspec import Raw, Struct

from agentroom_hub.protocol.arguments import AnswerInquiry
from agentroom_hub.protocol.browsing import ReadBrowser
from agentroom_hub.protocol.changes import Change, Key
from agentroom_hub.protocol.conversations import AnswerReading, ReadConversation
from agentroom_hub.protocol.decoding import decode
from agentroom_hub.protocol.diffs import ReadChangedFiles, ReadDiff
from agentroom_hub.protocol.errors import Error
from agentroom_hub.protocol.events import Event, Frame
from agentroom_hub.protocol.records import RUNNER_PREFIX, Activity, Presence

# Frames of these kinds cross Redis on a channel that the first release does not read.
PRIVATE = "private."


class Hello(Frame, tag="hello"):
    protocol: int
    version: str
    epoch: str
    head: int


class Reset(Frame, tag="reset"):
    """The client's position means nothing here. It must start again from a snapshot."""

    reason: str


class Call(Frame, tag="call", forbid_unknown_fields=True):
    """The one frame that a client sends."""

    ref: int | str
    operation: str
    arguments: Raw = Raw(b"{}")
    idempotency_key: str | None = None


class Answered(Frame, tag="result"):
    ref: int | str
    result: Raw


class Refused(Frame, tag="error"):
    # None when the frame was too broken to have one, or when the socket itself is refused.
    ref: int | str | None
    error: Error


class ActivitySeen(Frame, tag="activity"):
    activity: list[Activity]


class ActivityChanged(Frame, tag="activity.changed"):
    """A tool call needs permission, was denied it, or has it now."""

    call: Activity


class PresenceChanged(Frame, tag="presence"):
    presence: list[Presence]


class NeedsChanged(Frame, tag="needs"):
    """Something that waits for this person alone has changed. What it is never travels in a frame."""

    person: str


class ProjectChanged(Frame, tag="project"):
    """The project's summary has changed."""

    project: str


class HiresChanged(Frame, tag="hires"):
    """A runner has come or gone, or has news of its agents, queue, conflicts or connectors."""


class MachineQuery(Frame):
    """Asks one machine for something that the hub does not store. No other socket is sent it."""

    @property
    def machine(self) -> str:
        raise NotImplementedError


class MachineReply(Frame):
    """A machine's reply, on its way to the hub process that asked. No socket is sent it."""

    @property
    def machine(self) -> str:
        raise NotImplementedError

    @property
    def query_key(self) -> str:
        raise NotImplementedError


class Inquiry(MachineQuery, tag="inquiry"):
    """Asks the link of the agent `keeper` to search the shared files for `question`, or to read `path`."""

    keeper: str
    key: str
    question: str
    path: str
    offset: int
    # The keeper's person has let the asker read that path.
    granted: bool

    @property
    def machine(self) -> str:
        return self.keeper


class Finding(MachineReply, tag="finding"):
    """A link's reply to an `Inquiry`."""

    keeper: str
    found: AnswerInquiry

    @property
    def machine(self) -> str:
        return self.keeper

    @property
    def query_key(self) -> str:
        return self.found.key


class RunnerHasWork(MachineQuery, tag=f"{PRIVATE}runner_has_work"):
    """Asks the runner to call `sync_runner` now."""

    runner: str

    @property
    def machine(self) -> str:
        return RUNNER_PREFIX + self.runner


class ReadingQuery(MachineQuery, tag=f"{PRIVATE}reading_query"):
    """Asks a runner or a link for a page of a conversation, for a browser, or else for uncommitted work."""

    to: str
    key: str
    agent: str
    page: ReadConversation | None
    browser: ReadBrowser | None = None

    @property
    def machine(self) -> str:
        return self.to


class LandingQuery(MachineQuery, tag=f"{PRIVATE}landing_query"):
    """Asks a runner for one of the three. The first two are of `change`."""

    to: str
    key: str
    change: Change | None = None
    diff: ReadDiff | None = None
    changed_files: ReadChangedFiles | None = None
    log: Key | None = None

    @property
    def machine(self) -> str:
        return self.to


class ReadingReply(MachineReply, tag=f"{PRIVATE}reading_reply"):
    sender: str
    found: AnswerReading

    @property
    def machine(self) -> str:
        return self.sender

    @property
    def query_key(self) -> str:
        return self.found.key


class RoomDeleted(Frame, tag="room.deleted"): ...


class _Envelope(Struct):
    kind: str
    seq: int | None = None


def _kinds(parent: type[Frame]) -> Iterator[type[Frame]]:
    for child in parent.__subclasses__():
        yield from _kinds(child) if child.__subclasses__() else [child]


_read_envelope = msgspec.json.Decoder(_Envelope).decode
FRAME_TYPES = {kind.__struct_config__.tag: kind for kind in _kinds(Frame)}


def read_frame(data: bytes | str) -> Frame:
    """A kind from a newer hub reads as a bare `Event` or `Frame`, so that counting carries on past it."""
    envelope = _read_envelope(data)
    if kind := FRAME_TYPES.get(envelope.kind):
        return decode(data, kind)
    return Frame() if envelope.seq is None else Event(seq=envelope.seq)
