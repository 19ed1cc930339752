"""Accounts, and the secrets that stand for them. Only a secret's hash is stored."""

import secrets
from datetime import datetime, timedelta

from msgspec import Struct

from agentroom_hub.protocol import fields
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.patterns import fold
from agentroom_hub.room.core.database import Transaction
from agentroom_hub.room.core.tokens import digest
from agentroom_market.protocol import limits
from agentroom_market.protocol.calls import FinishLogin


class Caller(Struct):
    id: int
    name: str
    hash: str
    # None for a browser, which only looks.
    public_key: bytes | None


async def find(sql: Transaction, secret: str, *kinds: str) -> Caller | None:
    return await sql.row(
        Caller,
        """SELECT a.id, name, hash, public_key
           FROM market_secrets s JOIN market_accounts a ON a.id = s.account
           WHERE hash = %(hash)s AND kind = ANY(%(kinds)s) AND expires_at > now()""",
        hash=digest(secret),
        kinds=list(kinds),
    )


def issue(sql: Transaction, account: int, kind: str, lifetime: timedelta) -> str:
    """It replaces the account's earlier ones of that kind."""
    secret = f"ar_{kind}_{secrets.token_urlsafe(24)}"
    sql.write(
        """DELETE FROM market_secrets WHERE account = %(account)s AND kind = %(kind)s;
           INSERT INTO market_secrets (hash, account, kind, expires_at)
           VALUES (%(hash)s, %(account)s, %(kind)s, now() + %(lifetime)s)""",
        hash=digest(secret),
        account=account,
        kind=kind,
        lifetime=lifetime,
    )
    return secret


async def invite(sql: Transaction, typed: str) -> tuple[str, str]:
    """Gives the account's name and the code. For a name that exists, the code signs that account in again."""
    name = fields.name(typed, "name")
    (account,) = await sql.fetch(
        """INSERT INTO market_accounts (name, folded_name) VALUES (%(name)s, %(folded)s)
           ON CONFLICT (folded_name) DO UPDATE SET name = market_accounts.name RETURNING *""",
        name=name,
        folded=fold(name),
    )
    if account["github_id"]:
        raise Refusal(Code.NAME_TAKEN, f"{account['name']} is a GitHub account's name here. Choose another.")
    return account["name"], issue(sql, account["id"], "invitation", limits.INVITATION_LIFETIME)


async def redeem(sql: Transaction, given: FinishLogin) -> None:
    used = await sql.column(
        """DELETE FROM market_secrets WHERE hash = %(hash)s AND kind = 'invitation' AND expires_at > now()
           RETURNING account""",
        hash=digest(given.invitation),
    )
    if not used:
        raise Refusal(
            Code.UNAUTHORIZED, "That invitation is wrong, used or too old. Ask the operator for another."
        )
    sign_in(sql, used[0], given)


async def of_github(sql: Transaction, id: int, login: str, since: datetime) -> int:
    """An account keeps its first name, since GitHub can give a name that was left to someone else."""
    for name in (login, f"{login}-{id}"):
        sql.write(
            """INSERT INTO market_accounts (name, folded_name, github_id, github_since)
               VALUES (%(name)s, %(folded)s, %(id)s, %(since)s) ON CONFLICT DO NOTHING""",
            name=name,
            folded=fold(name),
            id=id,
            since=since,
        )
    if not (found := await sql.column("SELECT id FROM market_accounts WHERE github_id = %(id)s", id=id)):
        raise Refusal(Code.NAME_TAKEN, f"The name {login} is taken here. Ask the operator for an invitation.")
    return int(found[0])


def sign_in(sql: Transaction, account: int, given: FinishLogin) -> None:
    sql.write(
        """INSERT INTO market_secrets (hash, account, kind, public_key)
           VALUES (%(hash)s, %(account)s, 'terminal', %(key)s) ON CONFLICT DO NOTHING""",
        hash=digest(given.token),
        account=account,
        key=given.public_key,
    )


def sign_out(sql: Transaction, me: Caller) -> None:
    sql.write(
        "DELETE FROM market_secrets WHERE hash = %(hash)s OR (account = %(me)s AND kind = 'page')",
        hash=me.hash,
        me=me.id,
    )
