"""What a job's poster can do. Each gives the job's id, and does nothing more when it is repeated."""

from datetime import timedelta

import msgspec

from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.room.core.database import Transaction
from agentroom_market.hub import jobs, ledger
from agentroom_market.hub.accounts import Caller
from agentroom_market.protocol import calls, limits
from agentroom_market.protocol.records import (
    ACCEPTED,
    BRIEF,
    CANCELLED,
    DELIVERED,
    OPEN,
    PICKED,
    REJECTED,
    TESTS,
)


async def post(sql: Transaction, me: Caller, given: calls.PostJob) -> int:
    ledger.lock(sql, me.id)
    (mine,) = await sql.fetch(
        """SELECT max(id) FILTER (WHERE key = %(key)s) AS same,
                  count(*) FILTER (WHERE state IN ('open', 'picked', 'delivered')) AS unfinished
           FROM market_jobs WHERE poster = %(me)s""",
        key=given.key,
        me=me.id,
    )
    if mine["same"]:
        return int(mine["same"])
    if mine["unfinished"] >= limits.UNFINISHED_JOBS:
        raise Refusal(
            Code.TOO_LARGE, f"You can have {limits.UNFINISHED_JOBS} unfinished jobs. Cancel one first."
        )
    (id,) = await sql.column(
        """INSERT INTO market_jobs (key, poster, poster_key, title, summary, tags, files, bytes, fingerprint)
           VALUES (%(key)s, %(me)s, %(public_key)s, %(title)s, %(summary)s, %(tags)s, %(files)s, %(bytes)s,
                   %(fingerprint)s) RETURNING id""",
        me=me.id,
        public_key=me.public_key,
        **msgspec.structs.asdict(given),
    )
    return int(id)


async def _own(sql: Transaction, me: Caller, id: int) -> jobs.StoredJob:
    job = await jobs.lock(sql, id)
    if job.poster != me.id:
        raise Refusal(Code.FORBIDDEN, f"Only its poster can do that with job {id}.")
    return job


async def pick(sql: Transaction, me: Caller, given: calls.Pick) -> int:
    job = await _own(sql, me, given.job)
    if job.picked == given.offer:
        return job.id
    job.require(OPEN)
    offer = next((each for each in await jobs.offers_on(sql, job) if each.number == given.offer), None)
    if offer is None or offer.state != OPEN:
        raise Refusal(Code.CONFLICT, f"Job {job.id} has no open offer {given.offer}.")
    if bool(given.tests) != bool(job.fingerprint):
        raise Refusal(Code.INVALID, "A job's tests go into escrow if it was posted with any, and only then.")
    await ledger.check_credit(sql, me.id, offer.quote)
    job.picked = offer.number
    jobs.mark_offer(sql, job, offer.number, PICKED)
    jobs.move(sql, job, PICKED, timedelta(hours=offer.hours))
    jobs.store(sql, job, BRIEF, given.brief)
    if given.tests:
        jobs.store(sql, job, TESTS, given.tests)
    return job.id


async def _to_judge(
    sql: Transaction, me: Caller, given: calls.OneOffer, verdict: str
) -> jobs.StoredJob | None:
    """None if it has that verdict already."""
    job = await _own(sql, me, given.job)
    if job.state != verdict:
        job.require(DELIVERED)
    if job.picked != given.offer:
        raise Refusal(Code.STALE, f"The delivery of job {job.id} is not that of offer {given.offer}.")
    return None if job.state == verdict else job


async def accept(sql: Transaction, me: Caller, given: calls.OneOffer) -> int:
    if job := await _to_judge(sql, me, given, ACCEPTED):
        jobs.accept(sql, job)
    return given.job


async def reject(sql: Transaction, me: Caller, given: calls.Reject) -> int:
    if job := await _to_judge(sql, me, given, REJECTED):
        jobs.reject(sql, job, given.reason)
    return given.job


async def cancel(sql: Transaction, me: Caller, given: calls.OneJob) -> int:
    job = await _own(sql, me, given.job)
    if job.state == PICKED:
        raise Refusal(
            Code.CONFLICT,
            f"A helper is at work on job {job.id}. It reopens if they drop it or miss the deadline.",
        )
    if job.state != CANCELLED:
        job.require(OPEN)
        jobs.move(sql, job, CANCELLED, limits.TIME_KEPT)
    return job.id
