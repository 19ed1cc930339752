"""Reading and acknowledging."""

import asyncio
from typing import LiteralString

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import limits, telling
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.events import Frame, MessageSent
from agentroom_hub.protocol.records import Delivery, Message, at_least
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.handlers import coordinates, handles
from agentroom_hub.room.core.long_calls import LongCall
from agentroom_hub.room.talk import messages, questions, receipts, requests

# More than can fit one reply, however short they are.
_MOST = 250

BLOCKING = "m.kind IN ('urgent', 'request')"
PROMPT = "m.kind <> 'normal' OR m.notice OR m.wakes"


@handles(ops.READ_INBOX)
async def read_inbox(act: Act, given: takes.ReadInbox) -> gives.Inbox:
    if given.id is not None:
        message = await messages.by_id(act, given.id)
        await receipts.see(act, [message.id])
        return gives.Inbox([message], more=False)
    if act.caller.agent is None:
        latest = """SELECT * FROM messages WHERE room = %(room)s AND %(me)s = ANY("to")
                      AND id > (SELECT seated_after FROM people WHERE room = %(room)s AND name = %(me)s)
                    ORDER BY id DESC LIMIT 51"""
        addressed = await act.rows(Message, latest, me=act.me)
        return gives.Inbox(addressed[:50], more=len(addressed) > 50)
    return await _show(act, await questions.waiting_for_caller(act))


async def _show(act: Act, open_questions: list[Message]) -> gives.Inbox:
    waiting = await receipts.waiting_for(act, act.me, _MOST)
    new = {each.message.id for each in waiting}
    waiting += (Delivery(each, seen=True) for each in open_questions if each.id not in new)
    shown = telling.tell_inbox(waiting, act.me, limits.CONTEXT_BYTES, user=act.caller.person).shown
    await receipts.see(act, [message.id for message in shown])
    return gives.Inbox(shown, more=len(shown) < len(waiting))


@handles(ops.WAIT_FOR_MESSAGES)
async def look_for_messages(act: Act, _: takes.WaitForMessages) -> gives.Inbox:
    return await _show(act, [])


@coordinates(ops.WAIT_FOR_MESSAGES)
async def wait_for_messages(call: LongCall[gives.Inbox], given: takes.WaitForMessages) -> gives.Inbox:
    async with call.begin() as act:
        arrived = asyncio.Event()

    def on_frame(frame: Frame) -> None:
        if isinstance(frame, MessageSent) and act.me in frame.recipients:
            arrived.set()

    deadline = asyncio.get_running_loop().time() + given.seconds
    with call.broker.subscribe(act.room.id, act.head, on_frame):
        while True:
            arrived.clear()
            inbox = await call.run_handler()
            if inbox.messages or not await call.waits.wait(arrived, deadline):
                return inbox


async def remind(act: Act, only: LiteralString) -> str:
    """The text of the caller's waiting messages that match the SQL condition `only`. Marks them as seen."""
    waiting = await receipts.waiting_for(act, act.me, _MOST, only)
    told = telling.tell_inbox(waiting, act.me, limits.REMINDER_BYTES, user=act.caller.person)
    await receipts.see(act, [message.id for message in told.shown])
    return told.text


@handles(ops.MARK_SEEN)
async def mark_seen(act: Act, given: takes.MarkSeen) -> gives.Done:
    await receipts.see(act, given.ids)
    return gives.Done()


@handles(ops.ACK)
async def ack(act: Act, given: takes.Ack) -> gives.Done:
    ids = list(dict.fromkeys(given.ids))
    states = {
        receipt.message: receipt.state for receipt in await receipts.of(act, ids) if receipt.agent == act.me
    }
    for id in ids:
        if id not in states:
            raise Refusal(
                Code.NOT_FOUND, f"Message {id} was not sent to you. read_inbox lists those that were."
            )
        if states[id] == "sent":
            raise Refusal(Code.UNSEEN, f"You have not been shown message {id}. Call read_inbox first.")
    # An agent that may only read must still acknowledge, but that gives it no way to speak to the others.
    note = given.note if at_least(act.tier, "member") else ""
    fresh = [id for id in ids if states[id] == "seen"]
    for id in fresh:
        await receipts.close(act, id, "acknowledged", [act.me], note)
    advice = [
        await requests.pass_ack_to_lead(act, each, note)
        for each in await requests.open_ones(act)
        if each.id in fresh
    ]
    return gives.Done(summary=" ".join(["Acknowledged.", *advice[:5]]))
