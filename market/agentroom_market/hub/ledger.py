"""Who owes what. Postgres itself holds that each job is paid once, in two entries that sum to zero."""

from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.room.core.database import Transaction
from agentroom_market.protocol import limits
from agentroom_market.protocol.records import Standing

# For each other `account`, the `tokens` that they owe the caller.
WITH_OTHERS = """SELECT other.account, sum(mine.tokens) AS tokens
                 FROM market_ledger mine JOIN market_ledger other USING (job)
                 WHERE mine.account = %(me)s AND other.account <> %(me)s GROUP BY other.account"""


async def standing_of(sql: Transaction, account: int) -> Standing:
    """It is one statement, so a payment that commits meanwhile counts either as reserved or as paid."""
    (found,) = await sql.rows(
        Standing,
        """SELECT name,
                  (SELECT coalesce(sum(tokens), 0) FROM market_ledger WHERE account = a.id) AS balance,
                  (SELECT coalesce(sum(quote), 0) FROM market_jobs j JOIN market_offers o ON o.job = j.id
                   WHERE poster = a.id AND o.state = 'picked') AS reserved,
                  CASE WHEN github_since > now() - %(age)s THEN 0 ELSE %(credit)s END AS credit
           FROM market_accounts a WHERE id = %(account)s""",
        account=account,
        age=limits.ACCOUNT_AGE,
        credit=limits.CREDIT,
    )
    return found


async def with_others(sql: Transaction, account: int) -> dict[str, int]:
    rows = await sql.fetch(
        f"""SELECT name, tokens FROM ({WITH_OTHERS}) owed JOIN market_accounts a ON a.id = owed.account
            WHERE tokens <> 0 ORDER BY tokens""",
        me=account,
    )
    return {row["name"]: row["tokens"] for row in rows}


def lock(sql: Transaction, account: int) -> None:
    """Until the transaction ends, nothing else can add to the account's debt or to its jobs."""
    sql.write("SELECT FROM market_accounts WHERE id = %(account)s FOR NO KEY UPDATE", account=account)


async def check_credit(sql: Transaction, account: int, quote: int) -> None:
    lock(sql, account)
    standing = await standing_of(sql, account)
    if quote > standing.available:
        why = (
            f"Debt stops at {standing.credit:,}, counting the quotes that you have picked."
            if standing.credit
            else f"A GitHub account has no credit until it is {limits.ACCOUNT_AGE.days} days old."
        )
        raise Refusal(
            Code.CONFLICT,
            f"The quote is {quote:,} tokens, and you can spend {standing.available:,}. {why} Do a job to "
            "earn more.",
        )


def pay(sql: Transaction, job: int) -> None:
    sql.write(
        """INSERT INTO market_ledger (job, account, tokens)
           SELECT j.id, side.account, side.tokens
           FROM market_jobs j JOIN market_offers o ON (o.job, o.number) = (j.id, j.picked),
                LATERAL (VALUES (j.poster, -o.quote), (o.helper, o.quote)) side (account, tokens)
           WHERE j.id = %(job)s""",
        job=job,
    )
