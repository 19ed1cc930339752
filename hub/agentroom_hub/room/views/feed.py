"""The feed: events, with the current state of each message and proposal, and tool calls in between."""

from collections import defaultdict
from collections.abc import Collection
from typing import Literal

from msgspec import Struct

from agentroom_hub.protocol import events
from agentroom_hub.protocol.events import Event
from agentroom_hub.protocol.frames import read_frame
from agentroom_hub.protocol.records import Activity, Message, Proposal
from agentroom_hub.room.contract import documents
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.talk import receipts

ENTRIES = 100
ENTRIES_OF_AN_AGENT = 30
CALLS_SHOWN = 20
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
    "agent.guards_changed",
]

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
_SHOWN = """kind <> ALL(%(hidden)s)
    AND (kind <> 'message.sent' OR frame::json #>> '{message,notice}' = 'false')"""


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


class FeedToolCalls(Struct):
    """One agent's tool calls between an entry and the next."""

    follows: int
    agent: str
    first: int
    count: int
    latest: list[Activity]

    @property
    def key(self) -> str:
        return f"run-{self.first}"


Entry = FeedEvent | FeedToolCalls


async def latest(act: Act, before: int | None = None, topic: Topic | None = None) -> list[Entry]:
    """Oldest first. It reads backwards from the head, or from `before`, so a long history costs nothing."""
    before = before or act.head + 1
    frames = await act.column(
        _newest_frames(f"seq < %(before)s AND ({_ABOUT[topic]})"),
        before=before,
        limit=ENTRIES,
        hidden=HIDDEN_KINDS,
    )
    shown = await _events(act, frames)
    calls = await _tool_calls(act, [each.event.seq for each in shown], before) if shown and not topic else []
    return sorted([*shown, *calls], key=_place)


async def by_agent(act: Act, agent: str) -> list[Entry]:
    """What it has lately said and done, the newest first."""
    frames = await act.column(
        _newest_frames("frame::json ->> 'by' = %(agent)s"),
        agent=agent,
        limit=ENTRIES_OF_AN_AGENT,
        hidden=HIDDEN_KINDS,
    )
    shown = await _events(act, frames)
    start = [0] if len(shown) < ENTRIES_OF_AN_AGENT else []
    calls = await _tool_calls(act, start + [each.event.seq for each in shown], act.head + 1, agent)
    return sorted([*shown, *calls], key=_place, reverse=True)


def _newest_frames(condition: str) -> str:
    return f"""SELECT frame FROM (
                   SELECT seq, frame, sum(octet_length(frame)) OVER (ORDER BY seq DESC) AS size FROM (
                       SELECT seq, frame FROM events WHERE room = %(room)s AND {condition} AND {_SHOWN}
                       ORDER BY seq DESC LIMIT %(limit)s) newest) sized
               WHERE size - octet_length(frame) < {_FRAME_BYTES} ORDER BY seq DESC"""


async def _events(act: Act, frames: list[str]) -> list[FeedEvent]:
    shown = [FeedEvent(event) for event in map(read_frame, reversed(frames)) if isinstance(event, Event)]
    sent = {each.event.id: each for each in shown if isinstance(each.event, events.MessageSent)}
    made = {each.event.proposal.id: each for each in shown if isinstance(each.event, events.ProposalMade)}
    for message in await messages_by_id(act, sent):
        sent[message.message.id].subject = message
    for proposal in await proposals_by_id(act, made):
        made[proposal.proposal.id].subject = proposal
    return shown


def _place(entry: Entry) -> tuple[int, int]:
    return (entry.follows, entry.first) if isinstance(entry, FeedToolCalls) else (entry.event.seq, 0)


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


async def _tool_calls(
    act: Act, seqs: list[int], before: int, agent: str | None = None
) -> list[FeedToolCalls]:
    return await act.rows(
        FeedToolCalls,
        """SELECT follows, agent, first, count,
                  (SELECT json_agg(a ORDER BY id) FROM activity a WHERE room = r.room AND id = ANY(ids)
                  ) AS latest
           FROM (SELECT room, (%(seqs)s::bigint[])[width_bucket(after, %(seqs)s::bigint[])] AS follows, agent,
                        min(id) AS first, count(*), (array_agg(id ORDER BY id DESC))[:%(limit)s] AS ids
                 FROM activity
                 WHERE room = %(room)s AND after >= %(first)s AND after < %(before)s
                   AND agent = coalesce(%(agent)s, agent)
                 GROUP BY 1, 2, 3) r""",
        seqs=seqs,
        limit=CALLS_SHOWN,
        first=seqs[0],
        before=before,
        agent=agent,
    )
