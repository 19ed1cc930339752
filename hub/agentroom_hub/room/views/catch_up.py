"""How far each person has read the feed, what has happened since, and what is still open."""

from datetime import datetime

from msgspec import Struct

from agentroom_hub.protocol import events
from agentroom_hub.protocol.changes import BaseBranch, Change
from agentroom_hub.protocol.crews import Crew
from agentroom_hub.protocol.records import Decision, Document, Message, Task, Urgency
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.views import feed

OPEN_SHOWN = 20
# A summary costs the same after a day as after a year, because it covers no more events than this.
EVENTS_COVERED = 5000
_OUTCOMES_COVERED = 500
_OUTCOME_KINDS = [
    "request.settled",
    "request.withdrawn",
    "task.moved",
    "contract.changed",
    "decision.changed",
    "person.joined",
    "person.removed",
    "agent.joined",
    "agent.removed",
    "change.submitted",
    "change.reviewed",
    "change.returned",
    "change.landed",
    "change.withdrawn",
    "base.failed",
    "base.mended",
    "crew.started",
    "crew.plan_submitted",
    "crew.plan_reviewed",
    "crew.extended",
    "crew.stopped",
    "crew.resumed",
    "crew.moved",
    "crew.ended",
    "playbook.run_begun",
    "playbook.run_moved",
    "playbook.run_ended",
]


class OpenMessage(Struct):
    """A Request that is not settled, or a question to a project that is not answered."""

    id: int
    kind: Urgency
    by: str
    at: datetime
    text: str
    lead: str | None
    project: str | None
    # How many there are in all.
    total: int


class Outcomes(Struct):
    """Each record once, as the last event left it."""

    requests: dict[int, Message] = {}
    tasks: dict[int, Task] = {}
    documents: dict[str, Document] = {}
    decisions: dict[int, Decision] = {}
    changes: dict[int, Change] = {}
    crews: dict[int, Crew] = {}
    runs: dict[int, events.RunEvent] = {}
    # By project.
    bases: dict[str, BaseBranch] = {}
    # Whether each who came or went is here now.
    members: dict[str, bool] = {}


class Counts(Struct):
    entries: int
    new_tasks: int
    messages: int
    messages_to_me: int
    open_proposals: int


class Summary(Struct):
    mark: int
    first: events.Event
    counts: Counts
    outcomes: Outcomes
    still_open: list[OpenMessage]
    # More has happened than it covers.
    is_partial: bool


def move_mark(act: Act, person: str, seq: int) -> None:
    """Only ever forwards, so a tab that lags undoes nothing."""
    act.write(
        """INSERT INTO reading_marks
           SELECT room, name, %(seq)s FROM people WHERE room = %(room)s AND name = %(person)s FOR KEY SHARE
           ON CONFLICT (room, person) DO UPDATE SET seq = excluded.seq
           WHERE reading_marks.seq < excluded.seq""",
        person=person,
        seq=min(seq, act.head),
    )


async def mark_of(act: Act, person: str) -> int:
    query = "SELECT seq FROM reading_marks WHERE room = %(room)s AND person = %(person)s"
    marks = await act.column(query, person=person)
    return marks[0] if marks else await feed.arrival_of(act, person)


async def still_open(act: Act) -> list[OpenMessage]:
    return await act.rows(
        OpenMessage,
        """SELECT id, kind, by, at, left(text, 160) AS text, lead, project, count(*) OVER () AS total
           FROM (SELECT * FROM messages WHERE room = %(room)s AND status = 'open'
                 UNION ALL SELECT * FROM messages WHERE room = %(room)s AND unanswered) m
           ORDER BY kind = 'question', id LIMIT %(limit)s""",
        limit=OPEN_SHOWN,
    )


async def since(act: Act, mark: int) -> Summary | None:
    """None if nobody else has added an entry."""
    others = f"seq > %(mark)s AND {feed.IS_ENTRY} AND frame::json ->> 'by' <> %(me)s"
    if not (first := await feed.read_events(act, others, 1, newest=False, mark=mark, me=act.me)):
        return None
    start = max(first[0].seq, act.head - EVENTS_COVERED + 1)
    outcomes, is_cut = await _outcomes(act, start)
    is_partial = is_cut or start > first[0].seq
    return Summary(mark, first[0], await _counts(act, start), outcomes, await still_open(act), is_partial)


async def _counts(act: Act, start: int) -> Counts:
    # Messages are counted in their own table, which spares reading each one's event.
    (counts,) = await act.rows(
        Counts,
        f"""SELECT others + messages AS entries, new_tasks, messages, messages_to_me,
                  (SELECT count(*) FROM proposals WHERE room = %(room)s AND status = 'open') AS open_proposals
           FROM (SELECT count(*) FILTER (WHERE kind = 'message.sent') AS sent,
                        count(*) FILTER (WHERE kind <> 'message.sent' AND NOT {feed.IS_ROUTINE}) AS others,
                        count(*) FILTER (WHERE kind = 'task.created') AS new_tasks
                 FROM events WHERE room = %(room)s AND seq >= %(start)s AND kind <> ALL(%(hidden)s)) e,
           LATERAL (SELECT count(*) AS messages, count(*) FILTER (WHERE %(me)s = ANY("to")) AS messages_to_me
                    FROM messages WHERE room = %(room)s AND id > %(last)s - sent AND NOT notice) m""",
        start=start,
        hidden=feed.KINDS_WITHOUT_ENTRY,
        last=act.counters.get("message", 0),
        me=act.me,
    )
    return counts


async def _outcomes(act: Act, start: int) -> tuple[Outcomes, bool]:
    """Also says whether earlier ones were left out."""
    wanted = "seq >= %(start)s AND kind = ANY(%(kinds)s)"
    latest = await feed.read_events(act, wanted, _OUTCOMES_COVERED, start=start, kinds=_OUTCOME_KINDS)
    (count,) = await act.column(
        f"SELECT count(*) FROM events WHERE room = %(room)s AND {wanted}", start=start, kinds=_OUTCOME_KINDS
    )
    found = Outcomes()
    for event in latest:
        match event:
            case events.RequestEvent(message=request):
                found.requests[request.id] = request
            case events.TaskEvent(task=task) if not task.draft:
                found.tasks[task.id] = task
            case events.ContractChanged(document=document):
                found.documents[document.doc] = document
            case events.DecisionEvent(decision=decision):
                found.decisions[decision.id] = decision
            case events.ChangeEvent(change=change):
                found.changes[change.id] = change
            case events.BaseEvent(base=base):
                found.bases[base.project] = base
            case events.CrewEvent(crew=crew):
                found.crews[crew.id] = crew
            case events.RunEvent(run=run):
                found.runs[run] = event
            case events.AgentEvent(agent=agent) if agent.role:
                # Its crew or its run stands for it.
                pass
            case events.PersonEvent(person=member) | events.AgentEvent(agent=member):
                found.members[member.name] = isinstance(event, events.PersonJoined | events.AgentJoined)
    return found, count > len(latest)
