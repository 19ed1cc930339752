"""Checks who is calling, and runs each call in one transaction."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any

from msgspec import Struct

from agentroom_hub.api.hub import Hub
from agentroom_hub.api.throttle import Throttle
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.room.core.database import Transaction
from agentroom_market.hub import accounts, github, helping, jobs, posting, views
from agentroom_market.hub.accounts import Caller
from agentroom_market.protocol import calls, limits, records

# No room's id can be this, so the marketplace gets a room's share of the connections and threads.
SHARE = "market"

_CHANGES: dict[calls.Call[Any, Any], Callable[[Transaction, Caller, Any], Awaitable[int]]] = {
    calls.POST: posting.post,
    calls.PICK: posting.pick,
    calls.ACCEPT: posting.accept,
    calls.REJECT: posting.reject,
    calls.CANCEL: posting.cancel,
    calls.OFFER: helping.offer,
    calls.DROP: helping.drop,
    calls.DELIVER: helping.deliver,
}


class Market:
    def __init__(self, hub: Hub) -> None:
        assert hub.settings.market is not None
        self._database, self._settings = hub.database, hub.settings.market
        limited = bool(hub.settings.rate_limit)
        self._calls = Throttle(hub.settings.rate_limit, "calls", "HUB_RATE_LIMIT")
        self._sent = Throttle(
            limited * hub.settings.quotas.mib_per_minute, "MiB written", "HUB_MIB_PER_MINUTE"
        )
        # A sign-in asks GitHub every five seconds, and GitHub limits the hub as a whole.
        self._logins = Throttle(limited * 120, "steps of signing in")

    @asynccontextmanager
    async def _transaction(self) -> AsyncIterator[Transaction]:
        async with self._database.share_of(SHARE), self._database.transaction() as sql:
            yield sql

    async def find(self, secret: str, *kinds: str) -> Caller | None:
        async with self._transaction() as sql:
            if me := await accounts.find(sql, secret, *kinds):
                self._calls.count(str(me.id))
                await jobs.settle_overdue(sql)
            return me

    def count_sent(self, me: Caller, size: int) -> None:
        """A small call is not counted, so that someone who is over the limit can still drop or reject."""
        if size > 4096:
            self._sent.count(str(me.id), size / limits.MIB)

    async def perform(self, me: Caller, call: calls.Call[Any, Any], given: Any, address: str) -> Struct:
        async with self._transaction() as sql:
            match call:
                case calls.STANDING:
                    return await views.standing(sql, me)
                case calls.LIST:
                    return await views.open_jobs(sql, me)
                case calls.SHOW:
                    return await views.one_job(sql, me, given.job)
                case calls.FETCH:
                    return await views.parcel(sql, me, given)
                case calls.PAGE_LINK:
                    secret = accounts.issue(sql, me.id, "page", limits.PAGE_LIFETIME)
                    return records.PageLink(f"{address}/market/link/{secret}")
                case calls.LOGOUT:
                    accounts.sign_out(sql, me)
                    return records.Done()
            return await views.one_job(sql, me, await _CHANGES[call](sql, me, given))

    async def begin_login(self, peer: str) -> records.DeviceCode:
        self._logins.count(peer)
        self._check_github()
        return await github.begin(self._settings)

    async def finish_login(self, peer: str, given: calls.FinishLogin) -> records.SignedIn:
        self._logins.count(peer)
        if me := await self.find(given.token, "terminal"):
            return records.SignedIn(me.name)
        if given.invitation:
            async with self._transaction() as sql:
                await accounts.redeem(sql, given)
        else:
            self._check_github()
            if not isinstance(user := await github.finish(self._settings, given.device_code), github.User):
                return user
            async with self._transaction() as sql:
                accounts.sign_in(
                    sql, await accounts.of_github(sql, user.id, user.login, user.created_at), given
                )
        if (me := await self.find(given.token, "terminal")) is None:
            raise Refusal(Code.INVALID, "That token cannot be used. Sign in again.")
        return records.SignedIn(me.name)

    def _check_github(self) -> None:
        if self._settings.accounts != "github":
            raise Refusal(Code.FORBIDDEN, "This hub's accounts come by invitation. Give yours with --invite.")
