"""Seats, agents' tokens, browser sessions, private links and pairing codes. Only their hashes are stored."""

import hashlib
import secrets
from datetime import timedelta
from typing import Literal

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import codes
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.events import SignedOut
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.database import Transaction
from agentroom_hub.room.core.handlers import handles

Kind = Literal["seat", "agent", "browser", "link", "pair"]

BEARERS: list[str] = ["seat", "agent", "browser"]
BROWSER_LIFETIME = timedelta(days=180)
_LIFETIMES = {"browser": BROWSER_LIFETIME, "link": timedelta(days=1), "pair": timedelta(minutes=10)}


def digest(secret: str) -> str:
    # Secrets are random, so a slow hash would add nothing.
    return hashlib.sha256(secret.strip().encode(errors="replace")).hexdigest()


def issue(act: Act, kind: Kind, agent: str | None = None) -> str:
    # The prefix lets a secret scanner, and our own masking, know one when it sees it.
    secret = codes.new_code() if kind == "pair" else f"ar_{kind}_{secrets.token_urlsafe(24)}"
    act.write(
        """INSERT INTO secrets (room, hash, kind, person, agent, expires_at)
           VALUES (%(room)s, %(digest)s, %(kind)s, %(person)s, %(agent)s, %(expires_at)s)""",
        digest=digest(secret),
        kind=kind,
        person=act.caller.person,
        agent=agent,
        expires_at=act.now + _LIFETIMES[kind] if kind in _LIFETIMES else "infinity",
    )
    return secret


def issue_sign_in_url(act: Act) -> str:
    return f"{act.address}/link/{issue(act, 'link')}"


@handles(ops.PAIR)
async def pair(act: Act, _: takes.Nothing) -> gives.NewCode:
    return gives.NewCode(issue(act, "pair"))


@handles(ops.NEW_LINK)
async def new_link(act: Act, given: takes.NewLink) -> gives.Link:
    kinds = ["link", "browser"] if given.replace == "browsers" else ["link"]
    act.write(
        "DELETE FROM secrets WHERE room = %(room)s AND person = %(me)s AND kind = ANY(%(kinds)s)",
        me=act.me,
        kinds=kinds,
    )
    if given.replace == "browsers":
        act.emit(SignedOut())
    return gives.Link(issue_sign_in_url(act))


def delete_expired(sql: Transaction) -> None:
    sql.write("DELETE FROM secrets WHERE expires_at < now()")
