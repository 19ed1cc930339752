"""Keeps a room's open pages and offices current. A process reads and renders each change once for all."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from agentroom_hub.api.hub import Hub
from agentroom_hub.api.request_context import Connection
from agentroom_hub.live.channels import EncodedFrame
from agentroom_hub.live.closing import CloseReason
from agentroom_hub.live.send_queue import SendQueue
from agentroom_hub.protocol import events
from agentroom_hub.protocol.errors import Refusal
from agentroom_hub.protocol.frames import ProjectChanged
from agentroom_hub.protocol.records import Message
from agentroom_hub.room.core import presence, threads
from agentroom_hub.room.talk.approvals import Approval
from agentroom_hub.room.views import feed
from agentroom_web import page_state, personal
from agentroom_web.office_state import Drawn, OfficeRoom
from agentroom_web.page_state import PageData, PageState
from agentroom_web.personal import PersonalPanels

log = logging.getLogger(__name__)

# A busy room's changes are gathered for this long, so its pages cost a bounded share of the process.
_GATHER_SECONDS = 0.05
# A permission prompt lapses with no frame to say so.
_PROMPT_SECONDS = 2
# Sent when nothing has changed, so that a page can tell a quiet room from a dead socket.
_KEEP_ALIVE = "{}"
_TALK = (events.MessageSent, events.ReceiptEvent, events.RequestEvent)
_INTERRUPTED = CloseReason(1013, "The hub could not read the room.")


class Broadcast:
    def __init__(self, hub: Hub, room: str, head: int) -> None:
        # Each with the person whose page it is.
        self.queues: dict[SendQueue, str] = {}
        # Each with its person, and what it was last sent.
        self.offices: dict[SendQueue, tuple[str, Drawn | None]] = {}
        self.state: PageState | None = None
        self._is_prompting = False
        self._personal: dict[str, PersonalPanels] = {}
        self._arrived: set[str] = set()
        self._hub = hub
        self._room = room
        self._stale = asyncio.Event()
        self._work_changed = True
        self._messages: set[int] = set()
        self._proposals: set[int] = set()
        self._left: set[str] = set()
        self.task = asyncio.create_task(self._run(head))

    def add(self, queue: SendQueue, person: str) -> None:
        self.queues[queue] = person
        if self.state:
            queue.push(self.state.whole)
        self._personal.pop(person, None)
        self._arrived.add(person)
        self._stale.set()

    def add_office(self, queue: SendQueue, person: str) -> None:
        self.offices[queue] = person, None
        self._stale.set()

    def _on_frame(self, encoded: EncodedFrame) -> None:
        self._stale.set()
        if isinstance(encoded.frame, events.Event | ProjectChanged) and not isinstance(encoded.frame, _TALK):
            self._work_changed = True
        match encoded.frame:
            case events.ReceiptEvent(receipts=receipts):
                self._messages.update(receipt.message for receipt in receipts)
            case (
                events.RequestEvent(message=message)
                | events.MessageForwarded(message=message)
                | events.QuestionClosed(message=message)
            ):
                self._messages.add(message.id)
            case events.MessageSent(message=Message(reply_to=int(original), notice=False)):
                self._messages.add(original)
            case events.ProposalClosed(proposal=proposal) | events.ReviewerChanged(proposal=proposal):
                self._proposals.add(proposal.id)
            case events.AgentRemoved(agent=member) | events.PersonRemoved(person=member):
                self._left.add(member.name)

    async def _run(self, head: int) -> None:
        try:
            with self._hub.channels.listen(self._room, head, self._on_frame):
                while True:
                    self._stale.clear()
                    await self._refresh()
                    await asyncio.sleep(_GATHER_SECONDS)
                    # Presence lapses, and unnumbered frames get lost, with no event to say so.
                    with suppress(TimeoutError):
                        async with asyncio.timeout(self._refresh_seconds):
                            await self._stale.wait()
        except Exception as error:
            if not isinstance(error, Refusal):
                log.exception("A room could not be drawn.")
            for queue in (*self.queues, *self.offices):
                queue.end(_INTERRUPTED)

    @property
    def _refresh_seconds(self) -> float:
        return _PROMPT_SECONDS if self._is_prompting else presence.HEARTBEAT_SECONDS

    async def _refresh(self) -> None:
        messages, proposals, self._messages, self._proposals = self._messages, self._proposals, set(), set()
        left, self._left = self._left, set()
        same_work_as, self._work_changed = None if self._work_changed else self.state, False
        async with self._hub.rooms.as_hub(self._room, repeatable_read=True) as act:
            data = await page_state.read(act, same_work_as)
            touched = await feed.messages_by_id(act, messages) + await feed.proposals_by_id(act, proposals)
            # One that arrives during this read is served by the next.
            readers, in_office = set(self.queues.values()), {name for name, _ in self.offices.values()}
            everyone = await personal.read(act, readers | in_office, data)
        own = {name: everyone[name] for name in everyone.keys() & readers}
        self._is_prompting = any(
            isinstance(need, Approval) for panels in everyone.values() for need in panels.queue
        )
        before = self.state
        self._arrived.clear()
        now, shared = await threads.run(self._room, _draw, self._room, data, before, touched)
        # With a namesake seated already, the two states do not show that anyone has left.
        if left & now.colours.keys():
            shared = now.whole
        sent = self._personal if before and before.colours == now.colours else {}
        changed = {name: panels for name, panels in own.items() if panels != sent.get(name)}
        private = await threads.run(self._room, _draw_personal, now, changed) if changed else {}
        # A page that opened meanwhile was sent the state before, and still needs its own panels.
        self.state, self._personal = now, {name: own[name] for name in own.keys() - self._arrived}
        for queue, person in self.queues.items():
            queue.push(shared or _KEEP_ALIVE)
            if person in private:
                queue.push(private[person])
        await self._update_offices(
            [
                OfficeRoom.of(act, name, data.people, data.landing, everyone[name].queue)
                for name in everyone.keys() & in_office
            ]
        )

    async def _update_offices(self, views: list[OfficeRoom]) -> None:
        drawn = await threads.run(self._room, _draw_offices, views) if views else {}
        for queue, (person, before) in self.offices.items():
            if now := drawn.get(person):
                queue.push(now.since(self._room, before) or _KEEP_ALIVE)
                self.offices[queue] = person, now


def _draw(
    room: str, data: PageData, before: PageState | None, touched: list[feed.FeedMessage | feed.FeedProposal]
) -> tuple[PageState, str]:
    now = PageState.draw(room, data, before)
    return now, now.since(before) + now.revise(touched) if before else now.whole


def _draw_personal(state: PageState, panels: dict[str, PersonalPanels]) -> dict[str, str]:
    return {name: own.update(state) for name, own in panels.items()}


def _draw_offices(views: list[OfficeRoom]) -> dict[str, Drawn]:
    return {each.person: each.draw() for each in views}


class Broadcasts:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._by_room: dict[str, Broadcast] = {}

    def state_of(self, room: str) -> PageState | None:
        return self._by_room[room].state if room in self._by_room else None

    @contextmanager
    def watch(
        self, room: str, head: int, queue: SendQueue, person: str, *, in_office: bool
    ) -> Iterator[None]:
        """The queue gets the whole page state and then every change, so a page needs no cursor to resume."""
        broadcast = self._by_room.get(room)
        if broadcast is None or broadcast.task.done():
            broadcast = self._by_room[room] = Broadcast(self._hub, room, head)
        (broadcast.add_office if in_office else broadcast.add)(queue, person)
        try:
            yield
        finally:
            del (broadcast.offices if in_office else broadcast.queues)[queue]
            if not (broadcast.queues or broadcast.offices):
                broadcast.task.cancel()
                if self._by_room.get(room) is broadcast:
                    del self._by_room[room]


def broadcasts_of(connection: Connection) -> Broadcasts:
    broadcasts: Broadcasts = connection.app.state.broadcasts
    return broadcasts
