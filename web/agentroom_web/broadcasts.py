"""Keeps a room's open pages current. However many there are, a process reads and renders each change once."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from agentroom_hub.api.hub import Hub
from agentroom_hub.live.channels import Parcel
from agentroom_hub.live.send_queue import Ending, Line
from agentroom_hub.protocol import events
from agentroom_hub.protocol.errors import Refusal
from agentroom_hub.protocol.frames import ProjectChanged
from agentroom_hub.room.core import presence
from agentroom_hub.room.talk.approvals import Approval
from agentroom_hub.room.views import feed
from agentroom_web import page_state, personal
from agentroom_web.page_state import Scene
from agentroom_web.personal import Desk

log = logging.getLogger(__name__)

# A busy room's changes are gathered for this long, so its pages cost a bounded share of the process.
_REST_SECONDS = 0.05
# A permission prompt lapses with no frame to say so.
_PROMPT_SECONDS = 2
# Sent when nothing has changed, so that a page can tell a quiet room from a dead socket.
_STILL_HERE = "{}"
_TALK = (events.MessageSent, events.ReceiptEvent, events.RequestEvent)
_INTERRUPTED = Ending(1013, "The hub could not read the room.")


class Broadcast:
    def __init__(self, hub: Hub, room: str, head: int) -> None:
        # Each with the person whose page it is.
        self.lines: dict[Line, str] = {}
        self.scene: Scene | None = None
        self._desks: dict[str, Desk] = {}
        self._hub = hub
        self._room = room
        self._stale = asyncio.Event()
        self._work_changed = True
        self._messages: set[int] = set()
        self._proposals: set[int] = set()
        self.task = asyncio.create_task(self._run(head))

    def add(self, line: Line, person: str) -> None:
        self.lines[line] = person
        if self.scene:
            line.push(self.scene.whole)
        self._desks.pop(person, None)
        self._stale.set()

    def _hear(self, parcel: Parcel) -> None:
        self._stale.set()
        if isinstance(parcel.frame, events.Event | ProjectChanged) and not isinstance(parcel.frame, _TALK):
            self._work_changed = True
        match parcel.frame:
            case events.ReceiptEvent(receipts=receipts):
                self._messages.update(receipt.message for receipt in receipts)
            case (
                events.RequestEvent(message=message)
                | events.MessageForwarded(message=message)
                | events.QuestionClosed(message=message)
            ):
                self._messages.add(message.id)
            case events.ProposalClosed(proposal=proposal):
                self._proposals.add(proposal.id)

    async def _run(self, head: int) -> None:
        try:
            with self._hub.channels.listen(self._room, head, self._hear):
                while True:
                    self._stale.clear()
                    await self._refresh()
                    await asyncio.sleep(_REST_SECONDS)
                    # Presence lapses, and unnumbered frames get lost, with no event to say so.
                    with suppress(TimeoutError):
                        async with asyncio.timeout(self._patience):
                            await self._stale.wait()
        except Exception as error:
            if not isinstance(error, Refusal):
                log.exception("A room could not be drawn.")
            for line in self.lines:
                line.end(_INTERRUPTED)

    @property
    def _patience(self) -> float:
        prompting = any(isinstance(need, Approval) for desk in self._desks.values() for need in desk.queue)
        return _PROMPT_SECONDS if prompting else presence.HEARTBEAT_SECONDS

    async def _refresh(self) -> None:
        messages, proposals, self._messages, self._proposals = self._messages, self._proposals, set(), set()
        same_work_as, self._work_changed = None if self._work_changed else self.scene, False
        async with self._hub.rooms.as_hub(self._room, frozen=True) as act:
            reading = await page_state.read(act, same_work_as)
            touched = await feed.said(act, messages) + await feed.proposed(act, proposals)
            own = await personal.read(act, set(self.lines.values()))
        before = self.scene
        now = self.scene = Scene.draw(self._room, reading, before)
        shared = now.since(before) + now.revise(touched) if before else now.whole
        sent = self._desks if before and before.colours == now.colours else {}
        private = {name: desk.update(now) for name, desk in own.items() if desk != sent.get(name)}
        self._desks = own
        for line, person in self.lines.items():
            line.push(shared or _STILL_HERE)
            if person in private:
                line.push(private[person])


class Broadcasts:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._on_air: dict[str, Broadcast] = {}

    def scene_of(self, room: str) -> Scene | None:
        return self._on_air[room].scene if room in self._on_air else None

    @contextmanager
    def watch(self, room: str, head: int, line: Line, person: str) -> Iterator[None]:
        """The line gets the whole scene and then every change, so a page needs no cursor to resume."""
        broadcast = self._on_air.get(room)
        if broadcast is None or broadcast.task.done():
            broadcast = self._on_air[room] = Broadcast(self._hub, room, head)
        broadcast.add(line, person)
        try:
            yield
        finally:
            del broadcast.lines[line]
            if not broadcast.lines:
                broadcast.task.cancel()
                if self._on_air.get(room) is broadcast:
                    del self._on_air[room]
