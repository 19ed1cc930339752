"""What each caller may see of the marketplace."""

from typing import LiteralString

import msgspec

from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.room.core.database import Transaction
from agentroom_market.hub import jobs, ledger
from agentroom_market.hub.accounts import Caller
from agentroom_market.protocol import calls, limits
from agentroom_market.protocol.records import (
    BRIEF,
    DELIVERY,
    REJECTED,
    TESTS,
    Job,
    Jobs,
    Listing,
    Sealed,
    Standing,
)

_LISTING = "j.id, title, summary, tags, files, bytes, p.name AS poster, j.state, fingerprint, owed"
_JOBS = f"""market_jobs j JOIN market_accounts p ON p.id = j.poster
            LEFT JOIN ({ledger.WITH_OTHERS}) debts ON debts.account = j.poster,
            LATERAL (SELECT greatest(-debts.tokens, 0) AS owed) mine"""


def _record(offers: LiteralString) -> LiteralString:
    return f"""(SELECT coalesce(json_object_agg(state, count), '{{}}') FROM (
                    SELECT past.state, count(*) FROM market_offers past {offers}
                    GROUP BY past.state) counts)"""


_OF_HELPER = _record("WHERE past.helper = o.helper")
_OF_POSTER = _record(
    """JOIN market_jobs theirs ON theirs.id = past.job
       WHERE theirs.poster = j.poster AND past.state IN ('accepted', 'rejected')"""
)


async def open_jobs(sql: Transaction, me: Caller) -> Jobs:
    """Those of the people whom the caller owes most come first, and then the newest."""
    rows = await sql.fetch(
        f"""SELECT {_LISTING}, count(*) OVER () AS total FROM {_JOBS}
            WHERE j.state = 'open' ORDER BY owed DESC, j.id DESC LIMIT %(limit)s""",
        me=me.id,
        limit=limits.JOBS_LISTED,
    )
    return Jobs(msgspec.convert(rows, list[Listing]), rows[0]["total"] - len(rows) if rows else 0)


async def _jobs(sql: Transaction, me: Caller, which: LiteralString, **values: object) -> list[Job]:
    found = await sql.rows(
        Job,
        f"""SELECT {_LISTING}, poster_key, picked, due, reason, {_OF_POSTER} AS poster_record,
                   CASE WHEN j.poster = %(me)s THEN key ELSE '' END AS key,
                   ARRAY(SELECT json_build_object(
                             'number', number, 'helper', h.name, 'helper_key', encode(helper_key, 'base64'),
                             'quote', quote, 'model', model, 'hours', hours, 'state', o.state,
                             'record', {_OF_HELPER})
                         FROM market_offers o JOIN market_accounts h ON h.id = o.helper
                         WHERE o.job = j.id AND %(me)s IN (j.poster, o.helper) ORDER BY number) AS offers
            FROM {_JOBS} WHERE {which}
            ORDER BY j.state IN ('picked', 'delivered') DESC, j.id DESC LIMIT %(limit)s""",
        me=me.id,
        limit=limits.JOBS_LISTED,
        **values,
    )
    for job in found:
        if not job.offer(job.picked):
            job.picked, job.due, job.reason = None, None, ""
    return found


async def one_job(sql: Transaction, me: Caller, id: int) -> Job:
    for job in await _jobs(sql, me, "j.id = %(id)s", id=id):
        return job
    raise jobs.no_such_job(id)


async def standing(sql: Transaction, me: Caller) -> Standing:
    found = await ledger.standing_of(sql, me.id)
    found.with_others = await ledger.with_others(sql, me.id)
    # An ended job has a `due` for as long as it is listed and its parcels are kept.
    found.jobs = await _jobs(
        sql,
        me,
        """j.id IN (SELECT id FROM market_jobs WHERE poster = %(me)s AND (state = 'open' OR due IS NOT NULL)
                    UNION SELECT job FROM market_offers JOIN market_jobs theirs ON theirs.id = job
                    WHERE helper = %(me)s AND CASE
                        WHEN theirs.state = 'open' THEN market_offers.state <> 'withdrawn'
                        WHEN theirs.state = 'cancelled' THEN market_offers.state = 'open' AND due IS NOT NULL
                        ELSE picked = number AND due IS NOT NULL END)""",
    )
    return found


async def parcel(sql: Transaction, me: Caller, given: calls.Fetch) -> Sealed:
    job = await one_job(sql, me, given.job)
    if job.picked != given.offer:
        raise Refusal(Code.FORBIDDEN, f"Only the poster and the helper of job {job.id} can fetch that.")
    if given.kind not in ((DELIVERY,) if job.key else (BRIEF, TESTS)):
        raise Refusal(Code.FORBIDDEN, f"That part of job {job.id} is not for you.")
    if given.kind == TESTS and job.state != REJECTED:
        raise Refusal(
            Code.FORBIDDEN, f"Hidden tests are revealed only on a rejection, and job {job.id} is {job.state}."
        )
    query = "SELECT sealed FROM market_parcels WHERE job = %(job)s AND kind = %(kind)s"
    if found := await sql.row(Sealed, query, job=job.id, kind=given.kind):
        return found
    raise Refusal(Code.NOT_FOUND, f"The hub holds no {given.kind} of job {job.id}, which is {job.state}.")
