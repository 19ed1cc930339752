"""The feed: events, with the current state of each message and proposal, and what is folded in between."""

from collections import defaultdict
from collections.abc import Collection
from typing import Literal

from msgspec import Struct

from agentroom_hub.protocol import events
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.events import Event
from agentroom_hub.protocol.frames import read_frame
from agentroom_hub.protocol.records import Message, Proposal
from agentroom_hub.room.contract import documents
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.talk import receipts
from agentroom_hub.room.views import folds

ENTRIES = 100
ENTRIES_OF_AN_AGENT = 30
DIFF_CHARACTERS = 4000
# Where entries are long, fewer are read at a time.
_FRAME_BYTES = 2 * 1024 * 1024

# These change an earlier entry or a panel, and have no entry of their own.
HIDDEN_KINDS = [
    "message.forwarded",
    "message.seen",
    "message.acknowledged",
    "message.waived",
    "request.lead_passed",
    "proposal.reviewer_changed",
    "lease.changed",
    "contract.changed",
    "question.closed",
    "consult.turn",
    "person.signed_out",
    "agent.moved",
    "agent.retired",
    "agent.guards_changed",
    "change.updated",
    "base.updated",
    "crew.moved",
]
KINDS_WITHOUT_ENTRY = HIDDEN_KINDS + folds.LEASE_KINDS

Topic = Literal["conversation", "decisions"]
_DECISION_KINDS: tuple[str, ...] = (
    "request.settled",
    "request.withdrawn",
    "proposal.made",
    "proposal.closed",
)
_DECISION_KINDS += ("decision.recorded", "decision.changed")
# `FeedEvent.topics` in SQL. The condition for decisions must match the index `events_that_decide`.
_ABOUT: dict[Topic | None, str] = {
    None: "true",
    "conversation": "kind = 'message.sent'",
    "decisions": f"kind IN {_DECISION_KINDS} "
    "OR kind = 'message.sent' AND frame::json #>> '{message,kind}' = 'request'",
}
# The bookkeeping of crews and runs, of which another entry tells: the plan, a claim, a landing, or the
# hub's message at the end. `agentroom watch` leaves out the same.
IS_ROUTINE = """coalesce(CASE
    WHEN kind IN ('task.created', 'task.edited', 'task.moved') THEN CASE
        WHEN frame::json #>> '{task,crew}' IS NULL THEN false
        ELSE frame::json #>> '{task,draft}' = 'true' OR frame::json ->> 'by_kind' = 'hub'
             OR kind = 'task.edited' AND frame::json ->> 'note' = '' END
    WHEN kind = 'agent.joined' THEN frame::json #>> '{agent,role}' <> ''
    WHEN kind = 'files.handed_over' THEN frame::json #>> '{task,crew}' IS NOT NULL
    WHEN kind = 'agent.removed' THEN frame::json #>> '{agent,crew}' IS NOT NULL
    WHEN kind = 'crew.ended' THEN (frame::json ->> 'by') <> (frame::json #>> '{crew,person}')
    WHEN kind = 'playbook.run_moved' THEN frame::json ->> 'stage' NOT IN ('review', 'stuck')
    WHEN kind = 'playbook.run_ended' THEN frame::json ->> 'stage' = 'finished'
    END, false)"""
IS_ENTRY = f"""kind NOT IN {tuple(KINDS_WITHOUT_ENTRY)} AND NOT {IS_ROUTINE}
    AND (kind <> 'message.sent' OR frame::json #>> '{{message,notice}}' = 'false')"""


class Quote(Struct):
    id: int
    by: str
    text: str


class FeedMessage(Struct):
    """A message as it stands now."""

    message: Message
    responses: list[receipts.Response]
    answers: Quote | None


class FeedProposal(Struct):
    """A proposal as it stands now, with the start of its diff."""

    proposal: Proposal
    diff: str
    cut: bool


class FeedEvent(Struct):
    event: Event
    subject: FeedMessage | FeedProposal | None = None

    @property
    def key(self) -> str:
        return f"event-{self.event.seq}"

    @property
    def topics(self) -> list[Topic]:
        if isinstance(self.event, events.MessageSent):
            return ["conversation", "decisions"] if self.event.message.kind == "request" else ["conversation"]
        return ["decisions"] if self.event.kind in _DECISION_KINDS else []


Entry = FeedEvent | folds.FeedToolCalls | folds.FeedLeaseChanges


class Excerpt(Struct):
    """An unbroken part of the feed."""

    entries: list[Entry]
    # The number of the first event that it does not cover.
    end: int
    # The key of the entry that shows the event that was asked for.
    sought: str | None = None


async def latest(act: Act, before: int | None = None, topic: Topic | None = None) -> list[Entry]:
    """Oldest first. It reads backwards from the head, or from `before`, so a long history costs nothing."""
    before = before or act.head + 1
    wanted = f"seq < %(before)s AND ({_ABOUT[topic]}) AND {IS_ENTRY}"
    shown = await read_events(act, wanted, ENTRIES, before=before)
    return await _entries(act, shown, [] if topic else [each.seq for each in shown], before)


async def starting_at(act: Act, seq: int) -> Excerpt:
    return await _excerpt(act, await _entries_from(act, seq, ENTRIES))


async def around(act: Act, seq: int) -> Excerpt:
    """An event that has no entry is found by the message that it changed, or else by the entry before it."""
    if seq > act.head:
        raise Refusal(Code.NOT_FOUND, f"This room has no event {seq}.")
    found = await read_events(act, "seq = %(seq)s", 1, seq=seq)
    event = found[0] if found else None
    if message := _message_changed_by(event):
        seq = await seq_of_message(act, message)
    before = await read_events(act, f"seq <= %(seq)s AND {IS_ENTRY}", ENTRIES // 2, seq=seq)
    excerpt = await _excerpt(act, before + await _entries_from(act, seq + 1, ENTRIES // 2))
    is_folded = event and event.kind in folds.LEASE_KINDS
    excerpt.sought = f"{'leases' if is_folded else 'event'}-{before[-1].seq}"
    return excerpt


def _message_changed_by(event: Event | None) -> int | None:
    match event:
        case events.ReceiptEvent(receipts=[first, *_]):
            return first.message
        case events.LeadPassed() | events.MessageForwarded() | events.QuestionClosed():
            return event.message.id
    return None


async def seq_of_message(act: Act, id: int) -> int:
    # The condition must match the index `events_by_message`.
    seqs: list[int] = await act.column(
        """SELECT seq FROM events
           WHERE room = %(room)s AND kind = 'message.sent' AND (frame::json ->> 'id')::integer = %(id)s""",
        id=id,
    )
    return seqs[0]


async def arrival_of(act: Act, name: str) -> int:
    """The event by which the present bearer of the name joined."""
    seqs: list[int] = await act.column(
        """SELECT seq FROM events WHERE room = %(room)s AND kind IN ('person.joined', 'agent.joined')
             AND %(name)s IN (frame::json #>> '{person,name}', frame::json #>> '{agent,name}')
           ORDER BY seq DESC LIMIT 1""",
        name=name,
    )
    return seqs[0]


async def by_agent(act: Act, agent: str) -> list[Entry]:
    """What it has lately said and done, the newest first."""
    arrival = await arrival_of(act, agent)
    wanted = f"frame::json ->> 'by' = %(agent)s AND seq >= %(arrival)s AND {IS_ENTRY}"
    shown = await read_events(act, wanted, ENTRIES_OF_AN_AGENT, agent=agent, arrival=arrival)
    start = [arrival] if len(shown) < ENTRIES_OF_AN_AGENT else []
    return (await _entries(act, shown, start + [each.seq for each in shown], act.head + 1, agent))[::-1]


async def read_events(
    act: Act, condition: str, limit: int, *, newest: bool = True, **values: object
) -> list[Event]:
    """The newest or the oldest that meet the SQL condition, in order. Where they are long, it gives fewer."""
    order = "seq DESC" if newest else "seq"
    frames = await act.column(
        f"""SELECT frame FROM (
                SELECT seq, frame, sum(octet_length(frame)) OVER (ORDER BY {order}) AS size FROM (
                    SELECT seq, frame FROM events WHERE room = %(room)s AND {condition}
                    ORDER BY {order} LIMIT %(limit)s) nearest) sized
            WHERE size - octet_length(frame) < {_FRAME_BYTES} ORDER BY seq""",
        limit=limit,
        **values,
    )
    return [event for event in map(read_frame, frames) if isinstance(event, Event)]


async def _entries_from(act: Act, seq: int, limit: int) -> list[Event]:
    return await read_events(act, f"seq >= %(seq)s AND {IS_ENTRY}", limit, newest=False, seq=seq)


async def _excerpt(act: Act, shown: list[Event]) -> Excerpt:
    following = await _entries_from(act, shown[-1].seq + 1, 1) if shown else []
    end = following[0].seq if following else act.head + 1
    return Excerpt(await _entries(act, shown, [each.seq for each in shown], end), end)


async def _entries(
    act: Act, shown: list[Event], folds_after: list[int], end: int, agent: str | None = None
) -> list[Entry]:
    entries: list[Entry] = [*await _with_subjects(act, shown)]
    if folds_after:
        entries += await folds.tool_calls(act, folds_after, end, agent)
        if "lease" in act.counters:
            entries += await folds.lease_changes(act, folds_after, end, agent)
    return sorted(entries, key=_place)


async def _with_subjects(act: Act, bare: list[Event]) -> list[FeedEvent]:
    shown = [FeedEvent(event) for event in bare]
    sent = {each.event.id: each for each in shown if isinstance(each.event, events.MessageSent)}
    made = {each.event.proposal.id: each for each in shown if isinstance(each.event, events.ProposalMade)}
    for message in await messages_by_id(act, sent):
        sent[message.message.id].subject = message
    for proposal in await proposals_by_id(act, made):
        made[proposal.proposal.id].subject = proposal
    return shown


def _place(entry: Entry) -> tuple[int, int]:
    match entry:
        case folds.FeedToolCalls():
            return entry.follows, entry.first
        case folds.FeedLeaseChanges():
            return entry.follows, 0
    return entry.event.seq, -1


async def messages_by_id(act: Act, ids: Collection[int]) -> list[FeedMessage]:
    if not ids:
        return []
    messages = await act.rows(
        Message,
        "SELECT * FROM messages WHERE room = %(room)s AND id = ANY(%(ids)s) AND NOT notice ORDER BY id",
        ids=list(ids),
    )
    responses = defaultdict(list)
    prompt = [each.id for each in messages if each.is_prompt]
    for response in await receipts.responses_to(act, prompt, noted=[each.id for each in messages]):
        responses[response.message].append(response)
    quotes = await act.rows(
        Quote,
        "SELECT id, by, left(text, 160) AS text FROM messages "
        "WHERE room = %(room)s AND id = ANY(%(ids)s) AND NOT notice",
        ids=[each.reply_to for each in messages if each.reply_to],
    )
    quoted: dict[int | None, Quote] = {each.id: each for each in quotes}
    return [FeedMessage(message, responses[message.id], quoted.get(message.reply_to)) for message in messages]


async def proposals_by_id(act: Act, ids: Collection[int]) -> list[FeedProposal]:
    if not ids:
        return []
    return await act.rows(
        FeedProposal,
        f"""SELECT (SELECT to_json(p) FROM (SELECT {documents.PROPOSAL}) p) AS proposal,
                   left(diff, %(length)s) AS diff, substr(diff, %(length)s + 1, 1) <> '' AS cut
            FROM proposals WHERE room = %(room)s AND id = ANY(%(ids)s)""",
        length=DIFF_CHARACTERS,
        ids=list(ids),
    )
