"""Decisions: anyone at work records one, and it binds once a person has approved it."""

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import events
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.quoting import inline
from agentroom_hub.protocol.records import Decision, DecisionStatus
from agentroom_hub.protocol.telling import tell_note
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.handlers import handles
from agentroom_hub.room.talk import messages

# Every column but `topics`.
DECISION = "id, what, why, replaces, by, at, status, reviewer, note"


async def by_id(act: Act, id: int) -> Decision:
    decision = await act.row(Decision, "SELECT * FROM decisions WHERE room = %(room)s AND id = %(id)s", id=id)
    if decision is None:
        raise Refusal(Code.NOT_FOUND, f"There is no decision {id}.", "list_decisions shows the log.")
    return decision


async def log(
    act: Act, status: DecisionStatus | None = None, most: int | None = None, offset: int = 0
) -> list[Decision]:
    """The newest first."""
    query = f"SELECT {DECISION} FROM decisions WHERE room = %(room)s"
    return await act.listing(
        Decision,
        f"""{query} AND (%(status)s IS NULL OR status = %(status)s)
            ORDER BY id DESC LIMIT %(limit)s OFFSET %(offset)s""",
        most,
        status=status,
        offset=offset,
    )


@handles(ops.LIST_DECISIONS)
async def list_decisions(act: Act, given: takes.ListDecisions) -> gives.Decisions:
    return gives.Decisions(
        [await by_id(act, given.id)] if given.id else await log(act, None, given.limit, given.offset)
    )


@handles(ops.RECORD_DECISION)
async def record_decision(act: Act, given: takes.RecordDecision) -> gives.Created:
    decision = Decision(
        id=act.next_id("decision"),
        what=given.what,
        why=given.why,
        replaces=given.replaces,
        by=act.me,
        at=act.now,
    )
    await _replaced_by(act, decision)
    _store(act, events.DecisionRecorded(decision))
    return gives.Created(decision.id, summary=f"Decision {decision.id} waits for a person to approve it.")


@handles(ops.REVIEW_DECISION)
async def review_decision(act: Act, given: takes.ReviewProposal) -> gives.Done:
    decision = await by_id(act, given.id)
    if decision.status != "proposed":
        raise Refusal(Code.CONFLICT, f"Decision {decision.id} is already {decision.status}.")
    decision.status = "approved" if given.accept else "rejected"
    decision.reviewer, decision.note = act.me, given.note
    _store(act, events.DecisionChanged(decision))
    news = f"{act.me} has {decision.status} decision {decision.id}: {inline(decision.what, 500)}."
    if given.accept and (former := await _replaced_by(act, decision)):
        former.status = "replaced"
        _store(act, events.DecisionChanged(former))
        news += f" It replaces decision {former.id}."
    news += tell_note(given.note)
    messages.notify(act, [decision.by], news, wakes=True)
    if given.accept:
        messages.notify(act, [name for name in act.roster.agents if name != decision.by], news)
    return gives.Done(summary=f"Decision {decision.id} is {decision.status}.")


async def _replaced_by(act: Act, decision: Decision) -> Decision | None:
    if decision.replaces is None:
        return None
    former = await by_id(act, decision.replaces)
    if former.status != "approved" or former.id == decision.id:
        raise Refusal(
            Code.STALE,
            f"Decision {former.id} is {former.status}, and only an approved one can be replaced.",
            field="replaces",
        )
    return former


def _store(act: Act, event: events.DecisionEvent) -> None:
    act.put("decisions", event.decision)
    act.emit(event)
