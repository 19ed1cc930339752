"""Which messages a session is shown, and what follows once it has been."""

from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from agentroom_cli.link.hub.connection import Connection
from agentroom_cli.link.hub.outbox import Outbox
from agentroom_cli.link.part import Part
from agentroom_cli.link.saved_state import SavedState
from agentroom_cli.link.session.consult_result import with_advice
from agentroom_cli.link.session.sessions import Session, Sessions
from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import events, limits, telling
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.events import Frame
from agentroom_hub.protocol.records import Delivery, Message, Snapshot

# How much of the newest unread text is brought to an agent unasked. Older messages wait for `read_inbox`.
_BROADCAST_BYTES = 5000
_DIRECT_BYTES = 16_000
# What a message costs beside its text, and the most of its text that is shown.
_HEADING_BYTES, _TEXT_BYTES = 60, 1500
_BACKLOG_AT_ONCE = 250
_BACKLOG = "{} older messages are unread. Only if you need them, read_inbox or search_room has them."


class _State(Struct):
    # The newest of each sort that was left for `read_inbox`, so that the next link leaves it there too.
    old_broadcast: int = 0
    old_direct: int = 0


class Shown(NamedTuple):
    """Text on its way to a model. Its messages count as seen only once it has got there."""

    text: str = ""
    messages: tuple[Message, ...] = ()
    # None for a subagent, or for a client without hooks.
    session: Session | None = None


class Inboxes(Part):
    def __init__(
        self, connection: Connection, outbox: Outbox, sessions: Sessions, root: Path, saved: SavedState
    ) -> None:
        self._state = saved.load(_State)
        self._connection = connection
        self._outbox = outbox
        self._sessions = sessions
        self._root = root

    def state(self) -> _State:
        return self._state

    def waiting(self, session: Session | None) -> list[Delivery]:
        if self._connection.dismissed:
            return []
        owed = session.owed if session else {}
        inbox = self._connection.replica.inbox
        return [
            *(Delivery(each.message, each.seen and id not in owed) for id, each in inbox.items()),
            *(Delivery(message, seen=False) for id, message in owed.items() if id not in inbox),
        ]

    def show(
        self, session: Session | None, budget: int, only: Callable[[Message], bool] = lambda _: True
    ) -> Shown:
        chosen = [delivery for delivery in self.waiting(session) if only(delivery.message)]
        backlog = self._connection.replica.backlog
        if not backlog or all(each.message.is_prompt for each in chosen):
            return self._describe(chosen, session, budget)
        note = _BACKLOG.format(len(backlog))
        shown = self._describe(chosen, session, budget - len(note) - 2)
        return shown._replace(text=f"{shown.text}\n\n{note}")

    def show_inbox(self, session: Session | None) -> Shown:
        """For `read_inbox`, which also repeats the questions that are still open."""
        waiting, replica = self.waiting(session), self._connection.replica
        new = {each.message.id for each in waiting}
        waiting += (Delivery(each, seen=True) for id, each in replica.questions.items() if id not in new)
        older = islice(replica.backlog.values(), _BACKLOG_AT_ONCE)
        waiting += (Delivery(each, seen=False) for each in older)
        return self._describe(waiting, session, limits.CONTEXT_BYTES)

    def _describe(self, deliveries: list[Delivery], session: Session | None, budget: int) -> Shown:
        filled = (Delivery(with_advice(each.message, self._root), each.seen) for each in deliveries)
        me, warned = self._connection.replica.agent, bool(session and session.warned)
        told = telling.tell_inbox(filled, me.name, budget, user=me.person, warned=warned)
        return Shown(told.text, tuple(told.shown), session)

    def mark_shown(self, shown: Shown) -> None:
        inbox, backlog = self._connection.replica.inbox, self._connection.replica.backlog
        ids = [message.id for message in shown.messages]
        if unseen := [id for id in ids if id in backlog or (id in inbox and not inbox[id].seen)]:
            self._outbox.post(ops.MARK_SEEN, takes.MarkSeen(unseen))
            self._connection.replica.see(unseen)
        if reader := shown.session:
            reader.warned |= shown.text.startswith(telling.PREAMBLE)
            # Every terminal gets an interrupt or a question. For other messages, one is enough.
            for session in self._sessions:
                for message in shown.messages:
                    if session is reader or message.kind == "normal":
                        session.owed.pop(message.id, None)

    def ack_locally(self, given: takes.Ack) -> None:
        inbox = self._connection.replica.inbox
        if unseen := [id for id in given.ids if id in inbox and not inbox[id].seen]:
            raise Refusal(Code.UNSEEN, f"You have not been shown message {unseen[0]}. Call read_inbox first.")
        # An id that the hub does not know would make it refuse the rest too.
        if known := [id for id in given.ids if id in inbox]:
            self._outbox.post(ops.ACK, takes.Ack(known, given.note))
            self._connection.replica.close(known)

    def on_snapshot(self, before: Snapshot) -> None:
        replica = self._connection.replica
        # A snapshot does not know what is still in the outbox.
        for call in self._outbox.pending:
            if call.operation == ops.MARK_SEEN.name:
                replica.see(call.arguments["ids"])
            elif call.operation == ops.ACK.name:
                replica.close(call.arguments["ids"])
        closed_meanwhile = {each.message.id for each in before.inbox} - replica.inbox.keys()
        if was_restored := before.epoch not in ("", replica.epoch):
            self._state = _State()
        for session in self._sessions:
            if was_restored:
                session.forget_messages()
            kept = {id: message for id, message in session.owed.items() if id not in closed_meanwhile}
            session.owed = kept | replica.unseen()
        self._bound_catch_up()

    def _bound_catch_up(self) -> None:
        """Moves all but the newest ordinary messages to the backlog, where no hook has to look at them."""
        replica, state = self._connection.replica, self._state
        ordinary = [each.message for each in replica.inbox.values() if each.message.kind == "normal"]
        broadcasts = [each for each in ordinary if each.is_broadcast]
        direct = [each for each in ordinary if not each.is_broadcast]
        state.old_broadcast = max(state.old_broadcast, _newest_beyond(broadcasts, _BROADCAST_BYTES))
        state.old_direct = max(state.old_direct, _newest_beyond(direct, _DIRECT_BYTES))
        for message in ordinary:
            if message.id <= (state.old_broadcast if message.is_broadcast else state.old_direct):
                replica.backlog[message.id] = replica.inbox.pop(message.id).message
                for session in self._sessions:
                    session.owed.pop(message.id, None)

    def on_frame(self, frame: Frame) -> None:
        me = self._connection.replica.me
        for session in self._sessions:
            match frame:
                case events.MessageSent(message=message) | events.MessageForwarded(message=message) if (
                    me in frame.recipients
                ):
                    session.owed[message.id] = message
                case events.RequestEvent(message=message) if message.id in session.owed:
                    session.owed[message.id] = message
                case events.MessagesWaived(receipts=receipts):
                    for receipt in receipts:
                        if receipt.agent == me:
                            session.owed.pop(receipt.message, None)
        if isinstance(frame, events.MessageSent) and me in frame.recipients:
            self._bound_catch_up()


def _newest_beyond(messages: list[Message], budget: int) -> int:
    """The id of the newest message that the budget does not reach, counting back from the last. Else 0."""
    for message in sorted(messages, key=lambda each: -each.id):
        budget -= _HEADING_BYTES + min(len(message.text), _TEXT_BYTES)
        if budget < 0:
            return message.id
    return 0
