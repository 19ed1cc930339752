"""A job's row, and each way in which it moves on. Every move is made with that row locked."""

from datetime import timedelta

from msgspec import Struct

from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.room.core.database import Transaction
from agentroom_market.hub import ledger
from agentroom_market.protocol import limits
from agentroom_market.protocol.records import (
    ACCEPTED,
    BRIEF,
    DELIVERED,
    DELIVERY,
    MISSED,
    OPEN,
    PICKED,
    REJECTED,
    TESTS,
)

_OVERDUE_AT_ONCE = 100


class StoredJob(Struct):
    id: int
    poster: int
    fingerprint: str
    state: str
    picked: int | None

    def require(self, *states: str) -> None:
        if self.state not in states:
            raise Refusal(Code.CONFLICT, f"Job {self.id} is {self.state}, and not {' or '.join(states)}.")


class StoredOffer(Struct):
    number: int
    helper: int
    helper_key: bytes
    quote: int
    model: str
    hours: float
    state: str


def no_such_job(id: int) -> Refusal:
    return Refusal(Code.NOT_FOUND, f"There is no job {id}.")


async def lock(sql: Transaction, id: int) -> StoredJob:
    if job := await sql.row(
        StoredJob, "SELECT * FROM market_jobs WHERE id = %(id)s FOR NO KEY UPDATE", id=id
    ):
        return job
    raise no_such_job(id)


async def offers_on(sql: Transaction, job: StoredJob) -> list[StoredOffer]:
    return await sql.rows(
        StoredOffer, "SELECT * FROM market_offers WHERE job = %(job)s ORDER BY number", job=job.id
    )


def move(
    sql: Transaction, job: StoredJob, state: str, wait: timedelta | None = None, reason: str = ""
) -> None:
    sql.write(
        """UPDATE market_jobs SET (state, picked, due, reason) =
               (%(state)s, %(picked)s, now() + %(wait)s::interval, %(reason)s) WHERE id = %(id)s""",
        id=job.id,
        state=state,
        picked=job.picked,
        wait=wait,
        reason=reason,
    )


def mark_offer(sql: Transaction, job: StoredJob, number: int | None, state: str) -> None:
    sql.write(
        "UPDATE market_offers SET state = %(state)s WHERE job = %(job)s AND number = %(number)s",
        job=job.id,
        number=number,
        state=state,
    )


def store(sql: Transaction, job: StoredJob, kind: str, sealed: bytes) -> None:
    sql.write(
        "INSERT INTO market_parcels VALUES (%(job)s, %(kind)s, %(sealed)s)",
        job=job.id,
        kind=kind,
        sealed=sealed,
    )


def _delete_parcels(sql: Transaction, job: StoredJob, *kinds: str) -> None:
    sql.write(
        "DELETE FROM market_parcels WHERE job = %(job)s AND kind = ANY(%(kinds)s)", job=job.id, kinds=[*kinds]
    )


def reopen(sql: Transaction, job: StoredJob, offer_state: str) -> None:
    mark_offer(sql, job, job.picked, offer_state)
    _delete_parcels(sql, job, BRIEF, TESTS)
    job.picked = None
    move(sql, job, OPEN)


def accept(sql: Transaction, job: StoredJob, reason: str = "") -> None:
    mark_offer(sql, job, job.picked, ACCEPTED)
    _delete_parcels(sql, job, BRIEF, TESTS)
    move(sql, job, ACCEPTED, limits.TIME_KEPT, reason)
    ledger.pay(sql, job.id)


def reject(sql: Transaction, job: StoredJob, reason: str) -> None:
    mark_offer(sql, job, job.picked, REJECTED)
    _delete_parcels(sql, job, BRIEF, DELIVERY)
    move(sql, job, REJECTED, limits.TIME_KEPT, reason)


async def settle_overdue(sql: Transaction) -> None:
    """It runs before each call, so no timer is needed. A long backlog takes several calls."""
    for job in await sql.rows(
        StoredJob,
        "SELECT * FROM market_jobs WHERE due <= now() ORDER BY id LIMIT %(limit)s FOR NO KEY UPDATE",
        limit=_OVERDUE_AT_ONCE,
    ):
        if job.state == PICKED:
            reopen(sql, job, MISSED)
        elif job.state == DELIVERED:
            accept(sql, job, f"Its poster did not answer within {limits.TIME_TO_ANSWER.days} days.")
        else:
            _delete_parcels(sql, job, TESTS, DELIVERY)
            sql.write("UPDATE market_jobs SET due = NULL WHERE id = %(id)s", id=job.id)
