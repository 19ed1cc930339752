"""One agent, task, document or message, with all that belongs to it."""

from msgspec import Struct

from agentroom_hub.protocol.changes import Change
from agentroom_hub.protocol.consults import Consult
from agentroom_hub.protocol.crews import Crew
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.hiring import Hire, Runner
from agentroom_hub.protocol.records import Decision, Delivery, Document, Lease, Proposal, Task
from agentroom_hub.room import consults
from agentroom_hub.room.contract import decisions, documents
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.hiring import hires, runners
from agentroom_hub.room.talk import approvals, receipts
from agentroom_hub.room.views import feed, overview
from agentroom_hub.room.work import crews, tasks

ROWS = 50
CONSULTS = 10


class AgentDetail(Struct):
    status: overview.AgentStatus
    tasks: list[Task]
    leases: overview.LeasePage
    inbox: list[Delivery]
    consults: list[Consult]
    entries: list[feed.Entry]
    hire: Hire | None
    runner: Runner | None
    # Whether the caller may read its conversation, and for a hired agent write to it.
    is_open: bool
    prompts: list[approvals.Approval]


class TaskDetail(Struct):
    task: Task
    waits_for: list[Task]
    needed_by: list[Task]
    leases: list[Lease]
    # The latest first.
    changes: list[Change]
    crew: Crew | None


class DocumentDetail(Struct):
    version: documents.Version
    history: list[Document]
    proposals: list[Proposal]


class DecisionDetail(Struct):
    decision: Decision
    former: Decision | None
    successor: Decision | None


class Thread(Struct):
    messages: list[feed.FeedMessage]
    # The ids of those that do not fit.
    earlier: list[int]
    later: list[int]
    # The event of the message that was asked for.
    seq: int


async def of_agent(act: Act, name: str) -> AgentDetail:
    agent = act.roster.agent(name)
    (status,) = (
        each for member in await overview.people(act) for each in member.agents if each.agent == agent
    )
    hire, runner = await hires.find(act, agent) or (None, None)
    return AgentDetail(
        status,
        await tasks.held_by(act, agent.name),
        await overview.lease_page(act, ROWS, holder=agent.name),
        await receipts.waiting_for(act, agent.name, ROWS),
        await consults.of_agent(act, agent.name, CONSULTS),
        await feed.by_agent(act, agent.name),
        hire,
        runner,
        runners.is_open_to(act, runner, act.me) if runner else agent.person == act.me,
        [each for each in await approvals.waiting(act, act.me) if each.agent == agent.name],
    )


async def of_task(act: Act, id: int) -> TaskDetail:
    task = await tasks.by_id(act, id)
    return TaskDetail(
        task,
        await act.rows(
            Task,
            "SELECT * FROM tasks WHERE room = %(room)s AND id = ANY(%(ids)s) ORDER BY id",
            ids=task.depends_on,
        ),
        await act.rows(
            Task,
            """SELECT * FROM tasks WHERE room = %(room)s AND %(id)s = ANY(depends_on)
               ORDER BY id LIMIT %(limit)s""",
            id=id,
            limit=ROWS,
        ),
        await act.rows(
            Lease,
            "SELECT * FROM leases WHERE room = %(room)s AND task = %(id)s ORDER BY id LIMIT %(limit)s",
            id=id,
            limit=ROWS,
        ),
        await _changes_for(act, id),
        await crews.by_id(act, task.crew) if task.crew else None,
    )


async def _changes_for(act: Act, task: int) -> list[Change]:
    if "change" not in act.counters:
        return []
    query = "SELECT * FROM changes WHERE room = %(room)s AND task = %(task)s ORDER BY id DESC LIMIT %(limit)s"
    return await act.rows(Change, query, task=task, limit=ROWS)


async def of_document(act: Act, doc: str, number: int | None) -> DocumentDetail:
    if (version := await documents.version_of(act, doc, number)) is None:
        raise Refusal(Code.NOT_FOUND, "The contract has no such document or version.")
    # Centred on the one shown, so that any version can be walked to.
    history = await act.rows(
        Document,
        "SELECT * FROM documents WHERE room = %(room)s AND doc = %(doc)s AND version <= %(newest)s "
        "ORDER BY version DESC LIMIT %(limit)s",
        doc=doc,
        newest=version.version + ROWS // 2,
        limit=ROWS,
    )
    return DocumentDetail(
        version, history, [each for each in await documents.open_proposals(act) if each.doc == doc]
    )


async def of_decision(act: Act, id: int) -> DecisionDetail:
    decision = await decisions.by_id(act, id)
    query = """SELECT * FROM decisions
               WHERE room = %(room)s AND replaces = %(id)s AND status IN ('approved', 'replaced')"""
    former = await decisions.by_id(act, decision.replaces) if decision.replaces else None
    return DecisionDetail(decision, former, await act.row(Decision, query, id=id))


async def thread(act: Act, id: int) -> Thread:
    """All that descends from the same first message, in the order it was said, and centred on this one."""
    # LIMIT and OFFSET make each step an index lookup, where the planner would scan the room's messages.
    # An agent may reply to a notice, so the walk passes through those although they are not shown.
    ids = await act.column(
        """WITH RECURSIVE ancestors AS (
               SELECT id, reply_to, notice FROM messages WHERE room = %(room)s AND id = %(id)s
               UNION ALL
               SELECT m.* FROM ancestors a, LATERAL (
                   SELECT id, reply_to, notice FROM messages
                   WHERE room = %(room)s AND id = a.reply_to LIMIT 1) m
           ), thread AS (
               SELECT id, notice FROM ancestors WHERE reply_to IS NULL
               UNION ALL
               SELECT m.* FROM thread t, LATERAL (
                   SELECT id, notice FROM messages WHERE room = %(room)s AND reply_to = t.id OFFSET 0) m)
           SELECT id FROM thread WHERE NOT notice ORDER BY id""",
        id=id,
    )
    if id not in ids:
        raise Refusal(Code.NOT_FOUND, f"There is no message {id}.")
    start = max(min(ids.index(id) - ROWS // 2, len(ids) - ROWS), 0)
    shown = await feed.messages_by_id(act, ids[start : start + ROWS])
    return Thread(shown, ids[:start], ids[start + ROWS :], await feed.seq_of_message(act, id))
