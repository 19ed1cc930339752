"""What a helper can do. Each gives the job's id, and does nothing more when it is repeated."""

from hashlib import sha256

from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.room.core.database import Transaction
from agentroom_market.hub import jobs
from agentroom_market.hub.accounts import Caller
from agentroom_market.protocol import calls, limits
from agentroom_market.protocol.records import DELIVERED, DELIVERY, DROPPED, OPEN, PICKED, WITHDRAWN


async def offer(sql: Transaction, me: Caller, given: calls.MakeOffer) -> int:
    """An offer is replaced and never changed, so the one that a poster picks is the one that they read."""
    job = await jobs.lock(sql, given.job)
    job.require(OPEN)
    if job.poster == me.id:
        raise Refusal(Code.CONFLICT, f"Job {job.id} is your own.")
    assert me.public_key is not None
    every = await jobs.offers_on(sql, job)
    mine = [each for each in every if each.helper == me.id]
    for earlier in (each for each in mine if each.state == OPEN):
        if earlier == jobs.StoredOffer(
            earlier.number, me.id, me.public_key, given.quote, given.model, given.hours, OPEN
        ):
            return job.id
        jobs.mark_offer(sql, job, earlier.number, WITHDRAWN)
    others = sum(each.state == OPEN and each.helper != me.id for each in every)
    if others >= limits.OFFERS_ON_A_JOB or len(mine) >= limits.OFFERS_BY_ONE_HELPER:
        raise Refusal(
            Code.TOO_LARGE,
            f"A job takes {limits.OFFERS_ON_A_JOB} open offers, and {limits.OFFERS_BY_ONE_HELPER} from one "
            "helper.",
        )
    new = jobs.StoredOffer(len(every) + 1, me.id, me.public_key, given.quote, given.model, given.hours, OPEN)
    sql.insert("market_offers", new, job=job.id)
    return job.id


async def _own(
    sql: Transaction, me: Caller, given: calls.OneOffer
) -> tuple[jobs.StoredJob, jobs.StoredOffer]:
    job = await jobs.lock(sql, given.job)
    for each in await jobs.offers_on(sql, job):
        if (each.number, each.helper) == (given.offer, me.id):
            return job, each
    raise Refusal(Code.FORBIDDEN, f"Offer {given.offer} on job {job.id} is not yours.")


async def drop(sql: Transaction, me: Caller, given: calls.OneOffer) -> int:
    job, mine = await _own(sql, me, given)
    if mine.state == OPEN:
        jobs.mark_offer(sql, job, mine.number, WITHDRAWN)
    elif job.picked == mine.number:
        job.require(PICKED)
        jobs.reopen(sql, job, DROPPED)
    return job.id


async def deliver(sql: Transaction, me: Caller, given: calls.Deliver) -> int:
    """A delivery is never replaced, so the one that a poster pays for is the one that they checked."""
    job, mine = await _own(sql, me, given)
    if job.picked != mine.number:
        raise Refusal(Code.CONFLICT, f"Your offer on job {job.id} is {mine.state}, and not picked.")
    query = (
        "SELECT FROM market_parcels WHERE job = %(job)s AND kind = 'delivery' AND sha256(sealed) = %(hash)s"
    )
    if not await sql.fetch(query, job=job.id, hash=sha256(given.delivery).digest()):
        job.require(PICKED)
        jobs.store(sql, job, DELIVERY, given.delivery)
        jobs.move(sql, job, DELIVERED, limits.TIME_TO_ANSWER)
    return job.id
