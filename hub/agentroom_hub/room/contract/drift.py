"""A clone's baseline, and how the contract and the decisions have moved since."""

import msgspec
from msgspec import Struct

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import quoting
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.records import Decision
from agentroom_hub.room.contract import decisions, diffs, documents
from agentroom_hub.room.core import threads
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.handlers import handles


class _Baseline(Struct):
    documents: dict[str, int]


@handles(ops.SET_BASELINE)
async def set_baseline(act: Act, _: takes.Nothing) -> gives.Done:
    versions = {document.doc: document.version for document in await documents.latest(act)}
    approved = await act.column("SELECT id FROM decisions WHERE room = %(room)s AND status = 'approved'")
    act.write(
        """INSERT INTO baselines (room, agent, documents, decisions)
           VALUES (%(room)s, %(me)s, %(versions)s, %(approved)s) ON CONFLICT (room, agent)
           DO UPDATE SET documents = excluded.documents, decisions = excluded.decisions""",
        me=act.me,
        versions=msgspec.json.encode(versions).decode(),
        approved=approved,
    )
    contract_at = quoting.listed((f"{doc} v{version}" for doc, version in versions.items()), 20) or "empty"
    return gives.Done(summary=f"Baseline set. Contract: {contract_at}. Approved decisions: {len(approved)}.")


async def since_baseline(act: Act, most: int | None = None) -> gives.Drift:
    """With `most`, only that many of the decisions."""
    baseline = await act.row(
        _Baseline, "SELECT documents FROM baselines WHERE room = %(room)s AND agent = %(me)s", me=act.me
    )
    if baseline is None:
        return gives.Drift(has_baseline=False)
    moved = [
        gives.Moved(each.doc, was, each.version, each.deprecated)
        for each in await documents.latest(act)
        if (was := baseline.documents.get(each.doc, 0)) != each.version
    ]
    query = f"""SELECT {decisions.DECISION} FROM decisions
                WHERE room = %(room)s AND (status = 'approved') <> (id IN (
                    SELECT unnest(decisions) FROM baselines WHERE room = %(room)s AND agent = %(me)s))
                ORDER BY id LIMIT %(limit)s"""
    return gives.Drift(True, moved, await act.listing(Decision, query, most, me=act.me))


@handles(ops.GET_DRIFT)
async def get_drift(act: Act, given: takes.GetDrift) -> gives.Drift:
    drift = await since_baseline(act)
    if given.doc is None or not drift.has_baseline:
        return drift
    moved = next((each for each in drift.documents if each.doc == given.doc), None)
    if moved is None:
        changed = quoting.listed(each.doc for each in drift.documents) or "none"
        raise Refusal(Code.NOT_FOUND, f"{given.doc} has not changed since your baseline. Changed: {changed}.")
    versions = [await documents.version_of(act, moved.doc, number) for number in (moved.was, moved.now)]
    old, new = (version.content if version else "" for version in versions)
    diff = await threads.run(act.room.id, diffs.diff, old, new)
    drift.documents = [moved]
    drift.diff, drift.next = quoting.page(diff, given.offset, documents.PAGE_BYTES)
    return drift
