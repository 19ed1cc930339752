"""Seats, tokens, browser sessions, sign-in links and pairing codes. Only their hashes are stored."""

import hashlib
import secrets
from contextlib import suppress
from datetime import timedelta
from typing import Literal

from agentroom_hub.protocol import codes
from agentroom_hub.protocol.errors import Refusal
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.database import Database, Transaction

Kind = Literal["seat", "agent", "browser", "link", "pair", "runner"]

BEARERS: list[str] = ["seat", "agent", "browser", "runner"]
DEVICES = ("seat", "browser")
_ID_CHARACTERS = 16
_USE_PRECISION = timedelta(minutes=1)
BROWSER_LIFETIME = timedelta(days=180)
_LIFETIMES = {"browser": BROWSER_LIFETIME, "link": timedelta(days=1), "pair": timedelta(minutes=10)}


def digest(secret: str) -> str:
    # Secrets are random, so a slow hash would add nothing.
    return hashlib.sha256(secret.strip().encode(errors="replace")).hexdigest()


def device_id(digest: str) -> str:
    """Public, since a hash does not give its secret away."""
    return digest[:_ID_CHARACTERS]


def issue(
    act: Act,
    kind: Kind,
    agent: str | None = None,
    *,
    person: str | None = None,
    terminal: str | None = None,
    runner: str | None = None,
) -> str:
    """It is the caller's unless `person` is given. `terminal` is the device behind an agent or runner."""
    # The prefix lets a secret scanner, and our own masking, know one when it sees it.
    secret = codes.new_code() if kind == "pair" else f"ar_{kind}_{secrets.token_urlsafe(24)}"
    act.write(
        """INSERT INTO secrets (room, hash, kind, person, agent, expires_at,
                                created_at, used_at, device_name, terminal, runner)
           VALUES (%(room)s, %(digest)s, %(kind)s, %(person)s, %(agent)s, %(expires_at)s,
                   %(now)s, %(now)s, nullif(%(device_name)s, ''), %(terminal)s, %(runner)s)""",
        digest=digest(secret),
        kind=kind,
        person=person or act.caller.person,
        agent=agent,
        expires_at=act.now + _LIFETIMES[kind] if kind in _LIFETIMES else "infinity",
        now=act.now,
        device_name=act.device_name,
        terminal=terminal,
        runner=runner,
    )
    return secret


def issue_sign_in_url(act: Act) -> str:
    return f"{act.address}/link/{issue(act, 'link')}"


def delete_all(act: Act, kinds: list[Kind]) -> None:
    """The caller's own."""
    act.write(
        "DELETE FROM secrets WHERE room = %(room)s AND person = %(me)s AND kind = ANY(%(kinds)s)",
        me=act.me,
        kinds=kinds,
    )


def delete_devices(act: Act, ids: list[str]) -> None:
    act.write(
        """DELETE FROM secrets
           WHERE room = %(room)s AND person = %(me)s AND left(hash, %(length)s) = ANY(%(ids)s)""",
        me=act.me,
        length=_ID_CHARACTERS,
        ids=ids,
    )


async def record_use(database: Database, act: Act, device_name: str) -> None:
    """In a transaction of its own, since a repeatable-read one could not update a row that another had."""
    caller = act.caller
    if caller.kind not in DEVICES or (caller.used_at and act.now - caller.used_at < _USE_PRECISION):
        return
    # The call itself has been committed, and must not be reported as failed.
    with suppress(Refusal):
        async with database.transaction() as sql:
            sql.write(
                """UPDATE secrets
                   SET used_at = now(), device_name = coalesce(device_name, nullif(%(name)s, ''))
                   WHERE hash = %(digest)s""",
                name=device_name,
                digest=caller.digest,
            )


def delete_expired(sql: Transaction) -> None:
    sql.write("DELETE FROM secrets WHERE expires_at < now()")
