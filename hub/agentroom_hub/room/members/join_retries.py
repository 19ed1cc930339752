"""Makes a retried call that creates or joins a room happen once, although it comes with no token."""

import hashlib

import msgspec

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.room.core import tokens
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.database import Transaction
from agentroom_hub.room.core.entering import enter_with_secret
from agentroom_hub.room.core.idempotency import KEY_CHARACTERS

# These calls have no token, so the key alone proves a retry, and must not be guessable.
_JOIN_KEY_CHARACTERS = 20


class JoinAttempt:
    """A call that creates or joins a room.

    Its answer holds secrets, which are never stored. What is kept is the hash of one of them, so that for
    ten minutes, and while that secret stands, a retry is known for the same member and is issued new ones.
    """

    def __init__(self, key: str | None, given: takes.CreateRoom | takes.Join, *, in_browser: bool) -> None:
        if key and not _JOIN_KEY_CHARACTERS <= len(key) <= KEY_CHARACTERS:
            raise Refusal(
                Code.INVALID,
                f"An idempotency key that creates or joins a room is {_JOIN_KEY_CHARACTERS} to "
                f"{KEY_CHARACTERS} random characters, since it can fetch the seat. Use a UUID.",
            )
        self.is_retry = False
        self.in_browser = in_browser
        call = msgspec.json.encode([key, given])
        if in_browser:
            # A person who types the form again may not capitalise it in the same way.
            call = call.decode().casefold().encode()
        self._name = hashlib.sha256(call).hexdigest() if key else None
        # A retry in a waiting room arrives at the same ticket, which therefore need not be stored.
        self.ticket_secret = hashlib.sha256(b"ticket" + call).hexdigest()[:48] if key else None

    async def recall(self, sql: Transaction) -> Act | None:
        if self._name is None:
            return None
        # There may be no room to lock yet, and the first attempt may still be under way.
        sql.write("SELECT pg_advisory_xact_lock(hashtextextended(%(key)s, 0))", key=self._name)
        query = """SELECT result FROM answers
                   WHERE at > now() - interval '10 minutes' AND caller = '' AND key = %(key)s"""
        for digest in await sql.column(query, key=self._name):
            if act := await enter_with_secret(sql, digest, ["seat", "agent", "link"], lock=True):
                self.is_retry = True
                return act
        return None

    def finish(self, act: Act, result: gives.Founded | gives.Seated) -> None:
        secret = (isinstance(result, gives.Seated) and result.token) or result.seat
        if self.in_browser:
            # A browser signs in with the link. Its seat would be listed as a terminal that nobody has.
            tokens.delete_devices(act, [tokens.device_id(tokens.digest(result.seat))])
            secret = result.link.rpartition("/")[2]
        if self._name and not self.is_retry:
            act.write(
                """INSERT INTO answers (room, caller, key, request, result)
                   VALUES (%(room)s, '', %(key)s, '', %(digest)s)
                   ON CONFLICT (room, caller, key) DO UPDATE SET result = excluded.result, at = now()""",
                key=self._name,
                digest=tokens.digest(secret),
            )


def seated_again(act: Act) -> gives.Seated:
    """Revokes nothing, since this may be the first attempt, arriving after its retry was answered."""
    seat, link, agent = tokens.issue(act, "seat"), tokens.issue_sign_in_url(act), act.caller.agent
    terminal = tokens.device_id(tokens.digest(seat))
    token = tokens.issue(act, "agent", agent, terminal=terminal) if agent else None
    return gives.Seated(act.room, act.caller.person, act.tier, seat, link, agent, token, seq=act.head)
