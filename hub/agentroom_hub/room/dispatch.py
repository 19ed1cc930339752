"""Runs a call: opens its transaction, checks the caller, runs the handler, and publishes its events."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol import telling
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.fields import A
from agentroom_hub.protocol.operations import Operation, R
from agentroom_hub.protocol.records import at_least
from agentroom_hub.room.core import idempotency, presence, tokens
from agentroom_hub.room.core.act import Act, Caller, Waitlisted
from agentroom_hub.room.core.batching import Batcher
from agentroom_hub.room.core.database import Database, Transaction
from agentroom_hub.room.core.entering import enter_as_hub, enter_with_secret, unauthorized
from agentroom_hub.room.core.handlers import COORDINATORS, HANDLERS, load_handlers
from agentroom_hub.room.core.long_calls import Broker, LongCall, Waits
from agentroom_hub.room.members import join_retries, joining, seats

T = TypeVar("T")

# Runs in a call's own transaction, just before its handler, and may refuse it. A retry skips it.
Precondition = Callable[[Act], Awaitable[None]]


@dataclass(frozen=True, slots=True)
class Bearer:
    """A caller whose secret has not been checked yet. One who creates or joins a room needs none."""

    secret: str
    # The hub's address, for the URLs that this caller is given.
    address: str = ""
    device_name: str = ""
    # Whether a newcomer comes through the page's forms.
    in_browser: bool = False


@dataclass
class Rooms:
    database: Database
    broker: Broker
    client_source: str | None = None

    def __post_init__(self) -> None:
        load_handlers()
        self.waits = Waits()
        self._batcher = Batcher(self.database, self.broker.publish)

    async def create(
        self, given: takes.CreateRoom, newcomer: Bearer, key: str | None = None
    ) -> gives.Founded:
        attempt = join_retries.JoinAttempt(key, given, in_browser=newcomer.in_browser)

        async def enter(sql: Transaction) -> Act:
            return await attempt.recall(sql) or await seats.create_room(sql, given)

        async with self._acting(enter, newcomer) as act:
            founded = seats.founded(act)
            attempt.finish(act, founded)
            return founded

    async def join(
        self, given: takes.Join, newcomer: Bearer, key: str | None = None
    ) -> gives.Seated | gives.Waiting:
        attempt = join_retries.JoinAttempt(key, given, in_browser=newcomer.in_browser)

        async def enter(sql: Transaction) -> Act:
            return await attempt.recall(sql) or await joining.enter(sql, given)

        async with self._acting(enter, newcomer) as act:
            result = (
                join_retries.seated_again(act)
                if attempt.is_retry
                else await joining.join(act, given, attempt)
            )
            if isinstance(result, gives.Seated):
                attempt.finish(act, result)
            return result

    async def sign_in(self, link: Bearer) -> tuple[str, str]:
        """Trades the secret of a sign-in URL for its room's id and a browser's secret."""
        async with self._acting(partial(_enter_with_link, link, lock=True), link) as act:
            return act.room.id, tokens.issue(act, "browser")

    async def holder_of(self, link: Bearer) -> Caller:
        async with self._acting(partial(_enter_with_link, link, lock=False)) as act:
            return act.caller

    async def room_of(self, bearer: Bearer) -> str:
        """Refuses a stranger. A secret that was good lately passes here, and its transaction checks it."""
        if room := self._batcher.room_of(tokens.digest(bearer.secret)):
            return room
        async with self.as_bearer(bearer) as act:
            return act.room.id

    async def perform(
        self,
        bearer: Bearer,
        operation: Operation[A, R],
        given: A,
        key: str | None = None,
        precondition: Precondition | None = None,
    ) -> R:
        run_handler = partial(self._handle, bearer, operation, given, key, precondition)
        if (coordinator := COORDINATORS.get(operation)) is None:
            return await run_handler()
        call = LongCall(run_handler, partial(self.as_bearer, bearer), self.broker, self.waits)
        result: R = await coordinator(call, given)
        return result

    async def _handle(
        self,
        bearer: Bearer,
        operation: Operation[A, R],
        given: A,
        key: str | None,
        precondition: Precondition | None,
    ) -> R:
        key = idempotency.key_for(operation, key)
        try:
            return await self._run(
                bearer, operation, lambda act: _perform(act, operation, given, key, precondition), key
            )
        except Waitlisted as refusal:
            await self._run(bearer, operation, partial(_remember, refusal))
            raise

    async def _run(
        self,
        bearer: Bearer,
        operation: Operation[Any, Any],
        work: Callable[[Act], Awaitable[T]],
        key: str | None = None,
    ) -> T:
        if operation.can_batch and self._batcher.knows(digest := tokens.digest(bearer.secret)):
            return await self._batcher.run(digest, work, key)
        repeatable_read = operation.reads and not operation.locks
        async with self.as_bearer(
            bearer, lock=operation.locks, repeatable_read=repeatable_read, key=key
        ) as act:
            return await work(act)

    @asynccontextmanager
    async def as_bearer(
        self, bearer: Bearer, *, lock: bool = False, repeatable_read: bool = False, key: str | None = None
    ) -> AsyncIterator[Act]:
        digest = tokens.digest(bearer.secret)

        async def enter(sql: Transaction) -> Act:
            if act := await enter_with_secret(sql, digest, tokens.BEARERS, lock=lock, key=key):
                self._batcher.learn(act.caller)
                return act
            self._batcher.forget(digest)
            raise unauthorized()

        share = self.database.share_of(self._batcher.room_of(digest))
        async with share, self._acting(enter, bearer, repeatable_read=repeatable_read) as act:
            yield act
        await tokens.record_use(self.database, act, bearer.device_name)

    @asynccontextmanager
    async def as_hub(
        self, room: str, *, lock: bool = False, repeatable_read: bool = False
    ) -> AsyncIterator[Act]:
        async def enter(sql: Transaction) -> Act:
            if act := await enter_as_hub(sql, room, lock=lock):
                return act
            raise Refusal(Code.NOT_FOUND, "The room has been deleted.")

        async with self.database.share_of(room), self._acting(enter, repeatable_read=repeatable_read) as act:
            yield act

    @asynccontextmanager
    async def _acting(
        self,
        enter: Callable[[Transaction], Awaitable[Act]],
        bearer: Bearer | None = None,
        *,
        repeatable_read: bool = False,
    ) -> AsyncIterator[Act]:
        async with self.database.transaction(repeatable_read=repeatable_read) as sql:
            act = await enter(sql)
            act.client_source = self.client_source
            if bearer:
                act.address, act.device_name = bearer.address, bearer.device_name
            yield act
            act.close()
        if act.frames:
            self.broker.publish(act.room.id, act.frames)


async def _enter_with_link(link: Bearer, sql: Transaction, *, lock: bool) -> Act:
    if act := await enter_with_secret(sql, tokens.digest(link.secret), ["link"], lock=lock):
        return act
    raise Refusal(
        Code.UNAUTHORIZED, "This link has expired or was replaced. `agentroom room` gives a new one."
    )


async def _perform(
    act: Act, operation: Operation[A, R], given: A, key: str | None, precondition: Precondition | None
) -> R:
    # This comes before the tier check, because the first try may itself have lowered the caller's tier.
    if key and (earlier := idempotency.recall(act, key, operation, given)):
        return earlier
    _check_caller(act, operation)
    if act.caller.agent and act.roster.agents[act.me].paused and not _allowed_while_paused(operation, given):
        raise Refusal(Code.FORBIDDEN, telling.PAUSED)
    if precondition:
        await precondition(act)
    result: R = await HANDLERS[operation](act, given)
    if act.changed_roster and not operation.changes_roster:
        raise AssertionError(f"{operation.name} must be declared with changes_roster=True.")
    if isinstance(result, gives.Result):
        result.seq = act.head
    if key:
        idempotency.keep(act, key, operation, given, result)
    if act.caller.agent and operation.is_sign_of_life:
        if not operation.locks:
            # A repeatable-read transaction cannot update a row that another has changed, so start a new one.
            act.sql.write("COMMIT")
            act.sql.begin()
        presence.touch(act)
    return result


async def _remember(refusal: Waitlisted, act: Act) -> None:
    await refusal.remember(act)
    presence.touch(act)


def _allowed_while_paused(operation: Operation[Any, Any], given: object) -> bool:
    """A paused agent may read, answer and give files up, and its link may report what has happened."""
    if isinstance(given, takes.SendMessage):
        return not given.urgent
    if operation.is_tool:
        return operation.reads or operation in (ops.ACK, ops.RELEASE_PATHS)
    return operation not in (ops.CLAIM_EDIT, ops.SHARE_CONSULT)


def _check_caller(act: Act, operation: Operation[Any, Any]) -> None:
    tiers = {"people": operation.people, "agents": operation.agents, "runners": operation.runners}
    needed = tiers["agents" if act.caller.agent else "runners" if act.caller.runner else "people"]
    if needed is None:
        others = " and ".join(kind for kind, tier in tiers.items() if tier)
        raise Refusal(Code.FORBIDDEN, f"Only {others} can call {operation.name}.")
    if not at_least(act.tier, needed):
        who = f"{act.caller.person} is" if act.caller.agent else "you are"
        raise Refusal(Code.FORBIDDEN, f"That needs the tier {needed}, and {who} a {act.tier}.")
