"""Sending messages. Every message is visible to the whole room; `to` says who must read it."""

from collections.abc import Iterable
from datetime import datetime

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import events, telling
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.quoting import code, listed
from agentroom_hub.protocol.records import HUB, Message, Urgency
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.handlers import handles
from agentroom_hub.room.talk import asking, receipts


async def by_id(act: Act, id: int) -> Message:
    message = await act.row(Message, "SELECT * FROM messages WHERE room = %(room)s AND id = %(id)s", id=id)
    if message is None:
        raise Refusal(Code.NOT_FOUND, f"There is no message {id}.")
    return message


def draft(act: Act, kind: Urgency, text: str, to: Iterable[str] = ()) -> Message:
    return Message(
        id=act.next_id("message"),
        kind=kind,
        by=act.me,
        by_kind=act.caller.speaker,
        at=act.now,
        text=text,
        to=list(dict.fromkeys(to)),
        wakes=kind != "normal",
    )


def post(act: Act, message: Message) -> list[str]:
    """Gives the agents whose inboxes it reached."""
    recipients = [
        name for name in message.to or act.roster.agents if name in act.roster.agents and name != message.by
    ]
    act.insert("messages", message)
    receipts.address(act, message, recipients)
    sent = events.MessageSent(message.id, message.text, message, recipients)
    act.emit(sent, by=message.by, by_kind=message.by_kind)
    return recipients


def notify(
    act: Act, agents: Iterable[str], text: str, *, urgent: bool = False, wakes: bool = False
) -> int | None:
    """The hub tells agents of something that concerns them. Gives the message's id, if anyone was told."""
    if not (to := [name for name in agents if name in act.roster.agents]):
        return None
    notice = draft(act, "urgent" if urgent else "normal", text, to)
    notice.by, notice.by_kind, notice.notice, notice.wakes = HUB, "hub", True, urgent or wakes
    post(act, notice)
    return notice.id


def tell_people(act: Act, people: Iterable[str | None], text: str) -> None:
    """The hub's words wait in their "Needs you" until they are dismissed."""
    if to := [name for name in people if name and name in act.roster.people]:
        message = draft(act, "normal", text, to)
        message.by, message.by_kind = HUB, "hub"
        post(act, message)


async def withdraw_notices(act: Act, agents: Iterable[str], opening: str) -> None:
    """Takes the notices that begin with these words out of the agents' inboxes, once they are out of date."""
    for row in await act.fetch(
        """SELECT m.id, array_agg(r.agent) AS agents
           FROM receipts r JOIN messages m ON (m.room, m.id) = (r.room, r.message)
           WHERE r.room = %(room)s AND r.agent = ANY(%(agents)s) AND r.waiting
             AND m.notice AND starts_with(m.text, %(opening)s) GROUP BY m.id ORDER BY m.id""",
        agents=list(agents),
        opening=opening,
    ):
        await receipts.close(act, row["id"], "waived", row["agents"])


@handles(ops.SEND_MESSAGE)
async def send_message(act: Act, given: takes.SendMessage) -> gives.Created:
    to = [act.roster.member(name).name for name in given.names]
    original = await by_id(act, given.reply_to) if given.reply_to else None
    if original and not to and original.by != act.me and act.roster.find(original.by):
        to = [original.by]
    if set(to) == {act.me}:
        raise Refusal(
            Code.INVALID, "`to` names only you. Name someone else, or leave it out to reach every agent."
        )
    message = draft(act, "urgent" if given.urgent else "normal", given.text, to)
    if original:
        message.reply_to = original.id
        message.wakes |= original.by in message.to
    message.wakes |= any(_is_crew_mate(act, name) for name in to)
    # Until the room has had a lease or a task, there is nothing to ask for.
    if to and not message.wakes and act.counters.keys() & {"lease", "task"}:
        message.wakes = await asking.concerns_held_work(act, message)
    recipients = post(act, message)
    advice = (
        await _ask_holders(act, recipients) if "wait" in act.counters and (message.wakes or not to) else ""
    )
    if original and original.kind == "question":
        await receipts.close(act, original.id, "acknowledged", [act.me])
        if original.unanswered and original.project == act.project and original.by != act.me:
            await close_question(act, original)
    return gives.Created(
        message.id, summary=f"Sent message {message.id} to {listed(to or recipients) or 'the room'}.{advice}"
    )


def _is_crew_mate(act: Act, name: str) -> bool:
    """No person sits beside such an agent, so a message that did not wake it would go unread."""
    return act.crew is not None and name in act.roster.agents and act.roster.agents[name].crew == act.crew


async def _ask_holders(act: Act, readers: list[str]) -> str:
    """Tells each reader which of its files the sender waits for, once, and says what the sender does next."""
    asked = await asking.mark_asked(act, readers)
    for each in asked:
        first = (
            "Landing your work frees it. If you have not changed it,"
            if each.submits
            else "Commit and push any change of yours there, then"
        )
        text = (
            f"{act.me} waits for {listed(map(code, each.paths))}, which you hold. {first} call "
            f"{telling.tell_how_to_hand_over(each.paths, act.me)}. If you cannot yet, tell {act.me} when "
            "with send_message."
        )
        notify(act, [each.holder], text, wakes=True)
    if away := [each.holder for each in asked if each.away]:
        return f" No answer may come from {listed(away)}. Take the files with take_over=true in claim_paths."
    return f" {telling.HOW_TO_WAIT}" if asked else ""


async def close_question(act: Act, question: Message) -> None:
    question.unanswered = False
    act.put("messages", question)
    act.emit(events.QuestionClosed(question))
    await receipts.close(act, question.id, "waived", question.to)


@handles(ops.ASK)
async def ask(act: Act, given: takes.Ask) -> gives.Created:
    question = draft(act, "question", given.text, [act.roster.agent(name).name for name in given.names])
    if given.reply_to:
        question.reply_to = (await by_id(act, given.reply_to)).id
    recipients = post(act, question)
    return gives.Created(
        question.id, summary=f"Asked {listed(recipients) or 'the room, which has no agent yet'}."
    )


async def awaits_person(act: Act, agent: str, *, since: datetime) -> bool:
    """Whether a message of the agent's from that time on is still in a person's "Needs you"."""
    return bool(
        await act.fetch(
            """SELECT FROM messages m, unnest("to") AS person
               WHERE room = %(room)s AND "to" && %(people)s::text[]
                 AND NOT notice AND NOT "to" <@ dismissed_by
                 AND by = %(agent)s AND at >= %(since)s
                 AND person = ANY(%(people)s) AND person <> ALL(dismissed_by)
                 AND NOT EXISTS (SELECT FROM messages WHERE room = m.room AND reply_to = m.id AND by = person)
               LIMIT 1""",
            people=list(act.roster.people),
            agent=agent,
            since=since,
        )
    )
