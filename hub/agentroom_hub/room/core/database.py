"""Postgres: the pool, and transactions that make few round trips and never hang."""

import asyncio
import logging
import os
import select
import socket
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import cache
from typing import Any, LiteralString, TypeVar
from weakref import WeakValueDictionary

import msgspec
import psycopg
from msgspec import Struct
from psycopg import AsyncClientCursor, AsyncConnection
from psycopg.errors import DiskFull, IdleInTransactionSessionTimeout, ProgramLimitExceeded, QueryCanceled
from psycopg.pq import TransactionStatus
from psycopg.rows import DictRow, dict_row
from psycopg_pool import AsyncConnectionPool

from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.quotas import Quotas

T = TypeVar("T")

log = logging.getLogger(__name__)

# Two workers, each in an old and a new version, fit the 20 connections of the smallest plans.
CONNECTIONS = 4
# With one more for its agents' batch, a room that is slow or locked still leaves one for the others.
_CONNECTIONS_FOR_A_ROOM = CONNECTIONS - 2
# A long result is converted this many rows at a time, and other calls run in between.
_ROWS_AT_ONCE = 200
_BUSY = "The hub's database is busy. Try again shortly."

# Postgres cancels a statement after this long, waiting for a lock included.
_STATEMENT_SECONDS = 3
# Postgres ends a frozen hub's transaction after this long, which frees the room. It is the longer timeout,
# so that the same hub's other transactions have left the queue for that lock by then.
_IDLE_SECONDS = 5
# How long a call waits for a connection, and how long once Postgres has been failing.
_POOL_WAIT_SECONDS = 5
_POOL_WAIT_WHILE_FAILING_SECONDS = 1


class Transaction:
    """Writes are buffered, and sent with the next read or the commit.

    Most operations thus hold the room's lock for two round trips. psycopg quotes the values on this
    side, since the server binds parameters for only one statement at a time.
    """

    def __init__(self, connection: AsyncConnection[Any], quotas: Quotas) -> None:
        self.quotas = quotas
        self._cursor = AsyncClientCursor(connection, row_factory=dict_row)
        self._waiting: list[str] = []
        # The timeout in force, and the longest of any statement that waits to be sent.
        self._seconds = self._longest = _STATEMENT_SECONDS

    def begin(self, *, repeatable_read: bool = False) -> None:
        self.write("BEGIN ISOLATION LEVEL REPEATABLE READ" if repeatable_read else "BEGIN")
        # Through PgBouncer, a setting of the session would stay behind for some other client.
        self._waiting.append(f"SET LOCAL idle_in_transaction_session_timeout = {_IDLE_SECONDS * 1000}")
        self.set_timeout(_STATEMENT_SECONDS)

    def set_timeout(self, seconds: int) -> None:
        """Sets how long the statements that follow may take."""
        self._seconds, self._longest = seconds, max(seconds, self._longest)
        self._waiting.append(f"SET LOCAL statement_timeout = {seconds * 1000}")

    def write(self, query: LiteralString, /, **values: object) -> None:
        self._waiting.append(self._cursor.mogrify(query, values) if values else query)

    @contextmanager
    def undoable(self) -> Iterator[None]:
        """A refusal undoes what the block wrote, and leaves the rest of the transaction standing."""
        self._waiting.append("SAVEPOINT call")
        try:
            yield
        except Refusal:
            self._waiting.append("ROLLBACK TO call")
            raise

    def put(self, table: LiteralString, record: Struct, **more: object) -> None:
        """Inserts or replaces a record, in a table that has a column for each of its fields."""
        row = _as_row(record, more)
        self._waiting.append(self._cursor.mogrify(_upsert(table, tuple(row)), row))

    def put_all(self, table: LiteralString, records: Sequence[Struct], **more: Sequence[object]) -> None:
        rows = [msgspec.structs.asdict(record) for record in records]
        for column, values in more.items():
            for row, value in zip(rows, values, strict=True):
                row[column] = value
        query = _upsert_all(table, tuple(rows[0]))
        self._waiting.append(self._cursor.mogrify(query, {"rows": msgspec.json.encode(rows).decode()}))

    def insert(self, table: LiteralString, record: Struct, **more: object) -> None:
        """As `put`, for a record that is certainly new. Postgres plans it faster."""
        row = _as_row(record, more)
        self._waiting.append(self._cursor.mogrify(_insert(table, tuple(row)), row))

    async def rows(self, kind: type[T], query: LiteralString, /, **values: object) -> list[T]:
        records: list[T] = []
        async for rows in self._read(query, values):
            records += msgspec.convert(rows, list[kind])  # type: ignore[valid-type]
        return records

    async def row(self, kind: type[T], query: LiteralString, /, **values: object) -> T | None:
        return next(iter(await self.rows(kind, query, **values)), None)

    async def column(self, query: LiteralString, /, **values: object) -> list[Any]:
        return [next(iter(row.values())) for row in await self.fetch(query, **values)]

    async def fetch(self, query: LiteralString, /, **values: object) -> list[DictRow]:
        return [row async for rows in self._read(query, values) for row in rows]

    async def _read(self, query: LiteralString, values: dict[str, object]) -> AsyncIterator[list[DictRow]]:
        self.write(query, **values)
        await self.send()
        await self._cursor.set_result(-1)
        while len(rows := await self._cursor.fetchmany(_ROWS_AT_ONCE)) == _ROWS_AT_ONCE:
            yield rows
            await asyncio.sleep(0)
        yield rows

    async def send(self) -> None:
        statements, self._waiting = self._waiting, []
        # A working Postgres answers by then, if only with a timeout. A cancel request would hang as well.
        timer = asyncio.get_running_loop().call_later(self._longest + 1, _disconnect, self._cursor.connection)
        self._longest = self._seconds
        try:
            await self._cursor.execute(";\n".join(statements))
        finally:
            timer.cancel()

    async def roll_back(self) -> None:
        status = self._cursor.connection.info.transaction_status
        if status in (TransactionStatus.INTRANS, TransactionStatus.INERROR):
            self._waiting = ["ROLLBACK"]
            # Losing the connection rolls back too, and must not hide the original error.
            with suppress(psycopg.Error):
                await self.send()


def _disconnect(connection: AsyncConnection[Any]) -> None:
    log.warning("Postgres has gone silent, so its connection is dropped.")
    with suppress(OSError, psycopg.Error), socket.socket(fileno=os.dup(connection.fileno())) as duplicate:
        duplicate.shutdown(socket.SHUT_RDWR)


def _was_closed_by_server(connection: AsyncConnection[Any]) -> bool:
    """An idle connection becomes readable only when Postgres closes it, so this needs no round trip."""
    poll = select.poll()
    poll.register(connection, select.POLLIN)
    return bool(poll.poll(0))


def _as_row(record: Struct, more: dict[str, object]) -> dict[str, object]:
    row = msgspec.structs.asdict(record) | more
    for column, value in row.items():
        if isinstance(value, Struct):
            row[column] = msgspec.json.encode(value).decode()
    return row


@cache
def _insert(table: str, columns: tuple[str, ...]) -> str:
    names = ", ".join(f'"{column}"' for column in columns)
    values = ", ".join(f"%({column})s" for column in columns)
    return f"INSERT INTO {table} ({names}) VALUES ({values})"


@cache
def _upsert(table: str, columns: tuple[str, ...]) -> str:
    return f"{_insert(table, columns)} {_or_replace(table, columns)}"


@cache
def _upsert_all(table: str, columns: tuple[str, ...]) -> str:
    names = ", ".join(f'"{column}"' for column in columns)
    rows = f"SELECT {names} FROM json_populate_recordset(NULL::{table}, %(rows)s)"
    return f"INSERT INTO {table} ({names}) {rows} {_or_replace(table, columns)}"


def _or_replace(table: str, columns: tuple[str, ...]) -> str:
    updates = ", ".join(f'"{column}" = excluded."{column}"' for column in columns)
    return f"ON CONFLICT ON CONSTRAINT {table}_pkey DO UPDATE SET {updates}"


class Database:
    def __init__(self, url: str, quotas: Quotas | None = None) -> None:
        self.quotas = quotas or Quotas()
        self.pool = AsyncConnectionPool(
            url,
            min_size=1,
            max_size=CONNECTIONS,
            # The pool's own retries grow minutes apart. It gives up instead, and the next call tries anew.
            reconnect_timeout=0.5,
            open=False,
            # Prepared statements do not survive PgBouncer's transaction mode.
            kwargs={"autocommit": True, "prepare_threshold": None, "connect_timeout": 5},
        )
        self._failing = False
        self._shares: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    @asynccontextmanager
    async def share_of(self, room: str | None) -> AsyncIterator[None]:
        """Waits until the room, if it is known, is using less than its share of the connections."""
        if room is None:
            yield
            return
        share = self._shares.setdefault(room, asyncio.Semaphore(_CONNECTIONS_FOR_A_ROOM))
        try:
            async with asyncio.timeout(self._wait_seconds if share.locked() else None):
                await share.acquire()
        except TimeoutError:
            raise Refusal(Code.UNAVAILABLE, _BUSY) from None
        try:
            yield
        finally:
            share.release()

    @property
    def _wait_seconds(self) -> int:
        return _POOL_WAIT_WHILE_FAILING_SECONDS if self._failing else _POOL_WAIT_SECONDS

    @asynccontextmanager
    async def transaction(self, *, repeatable_read: bool = False) -> AsyncIterator[Transaction]:
        """Commits when the block ends well. Every read of a `repeatable_read` one sees the same instant."""
        try:
            async with self._connection() as connection:
                transaction = Transaction(connection, self.quotas)
                transaction.begin(repeatable_read=repeatable_read)
                try:
                    yield transaction
                    transaction.write("COMMIT")
                    await transaction.send()
                finally:
                    await transaction.roll_back()
        except ProgramLimitExceeded:
            # psycopg counts it among outages, but it is one call's fault, and a retry would meet it again.
            raise
        except QueryCanceled as error:
            log.warning("Postgres took too long: %s", error)
            raise Refusal(Code.UNAVAILABLE, _BUSY) from error
        except DiskFull as error:
            log.error("The database's disk is full: %s", error)
            raise Refusal(Code.UNAVAILABLE, "The hub's disk is full. Its operator must free some.") from error
        except (psycopg.OperationalError, IdleInTransactionSessionTimeout) as error:
            log.warning("Postgres is not answering: %s", error)
            self._failing = True
            raise Refusal(
                Code.UNAVAILABLE, "The hub cannot reach its database. Try again shortly."
            ) from error

    @asynccontextmanager
    async def _connection(self) -> AsyncIterator[AsyncConnection[Any]]:
        while True:
            connection = await self.pool.getconn(self._wait_seconds)
            if not _was_closed_by_server(connection):
                break
            self._failing = True
            await connection.close()
            await self.pool.putconn(connection)
        try:
            yield connection
        finally:
            self._failing = broken = connection.broken
            await self.pool.putconn(connection)
            if broken:
                # The idle connections are probably broken too, and each would fail a call.
                await self.pool.drain()
