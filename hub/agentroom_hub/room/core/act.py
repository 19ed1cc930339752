"""One transaction on one room: who is acting, what the room is like, and the events to append."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, LiteralString, TypeVar

import msgspec
from msgspec import Struct
from psycopg.rows import DictRow

from agentroom_hub import quotas
from agentroom_hub.protocol import events, limits
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.events import (
    AgentEvent,
    CodeRotated,
    Event,
    Frame,
    PersonEvent,
    RoomEvent,
    SignedOut,
)
from agentroom_hub.protocol.records import HUB, RUNNER_PREFIX, Agent, Room, Speaker, Tier
from agentroom_hub.room.core.database import Transaction
from agentroom_hub.room.core.roster import Roster

T = TypeVar("T")

# Changes to what a transaction reads once, at its start: the room, its members and their tokens.
_ROSTER_EVENTS = (RoomEvent, CodeRotated, PersonEvent, SignedOut, AgentEvent)
# What a full room refuses. Leases, receipts and moderation go on, so that work can be finished safely.
_TEXT_EVENTS = (
    events.MessageSent,
    events.TaskCreated,
    events.ProposalMade,
    events.DecisionRecorded,
)


class Caller(Struct, frozen=True):
    room: str
    # For an agent, the person it belongs to.
    person: str = HUB
    agent: str | None = None
    # The kind of secret that it presented. A "link" is a sign-in URL's.
    kind: Literal["seat", "agent", "browser", "link", "pair", "runner", "hub"] = "hub"
    digest: str = msgspec.field(default="", name="hash")
    used_at: datetime | None = None
    runner: str | None = None
    # For an agent or a runner, the id of the terminal that brought it.
    terminal: str | None = None

    @property
    def name(self) -> str:
        return self.agent or self.person

    @property
    def machine(self) -> str | None:
        """The name under which a `MachineQuery` reaches this caller's socket."""
        return RUNNER_PREFIX + self.runner if self.runner else self.agent

    @property
    def speaker(self) -> Speaker:
        return "hub" if self.kind == "hub" else "agent" if self.agent else "person"


class StoredResult(Struct):
    """The result of a call that had an idempotency key, kept for a retry."""

    caller: str
    key: str
    request: str
    result: str


class Waitlisted(Refusal):
    """A refusal after which the caller is to be told when things change.

    Its transaction is rolled back like any other's, and `remember` then runs in a new one.
    """

    def __init__(self, code: Code, message: str, remember: Callable[["Act"], Awaitable[None]]) -> None:
        super().__init__(code, message)
        self.remember = remember


@dataclass
class Act:
    sql: Transaction
    room: Room
    caller: Caller
    roster: Roster
    code: str
    head: int
    counters: dict[str, int]
    # The database's clock, the one that all hub processes share.
    now: datetime
    # By caller and idempotency key. Only the keys of this transaction's calls are loaded.
    stored_results: dict[tuple[str, str], StoredResult]
    # The hub's address, for the URLs that the caller is given.
    address: str = ""
    # What the caller's device is, for the secrets that it is given.
    device_name: str = ""
    client_source: str | None = None
    # Published after the commit. Each is encoded when emitted, since its records may change again.
    frames: list[bytes] = field(default_factory=list)
    changed_roster: bool = False
    _counted: bool = False

    @property
    def me(self) -> str:
        return self.caller.name

    @property
    def tier(self) -> Tier:
        return self.roster.people[self.caller.person].tier

    @property
    def project(self) -> str:
        """The calling agent's project."""
        return self.roster.agents[self.me].project

    @property
    def crew(self) -> int | None:
        """The calling agent's."""
        agent = self.roster.agents.get(self.caller.agent or "")
        return agent.crew if agent else None

    @property
    def default_project(self) -> str | None:
        """An agent's own project. For a person, the room's project if it has only one."""
        if self.caller.agent:
            return self.project
        return None if self.roster.spans_projects else next(iter(self.roster.projects), None)

    def as_hub(self) -> AbstractContextManager[None]:
        """For what plain code has decided. It is not the deed of the person whose runner reports it."""
        return self._as(Caller(self.room.id))

    def as_agent(self, agent: Agent) -> AbstractContextManager[None]:
        return self._as(Caller(self.room.id, agent.person, agent.name, "agent"))

    @contextmanager
    def _as(self, other: Caller) -> Iterator[None]:
        caller, self.caller = self.caller, other
        try:
            yield
        finally:
            self.caller = caller

    def may_control(self, agent: Agent) -> bool:
        return self.roster.may_control(self.caller.person, agent)

    def next_id(self, noun: str) -> int:
        self.counters[noun] = self.counters.get(noun, 0) + 1
        self._counted = True
        return self.counters[noun]

    def emit(self, event: Event, *, by: str | None = None, by_kind: Speaker | None = None) -> None:
        self.head += 1
        self._counted = True
        self.changed_roster |= isinstance(event, _ROSTER_EVENTS)
        event.seq, event.at = self.head, self.now
        event.by, event.by_kind = by or self.me, by_kind or self.caller.speaker
        frame = msgspec.json.encode(event)
        self.count_stored(len(frame), refusable=isinstance(event, _TEXT_EVENTS) and event.by_kind != "hub")
        self.frames.append(frame)
        self.write(
            "INSERT INTO events (room, seq, kind, frame) VALUES (%(room)s, %(seq)s, %(kind)s, %(frame)s)",
            seq=self.head,
            kind=event.kind,
            frame=frame.decode(),
        )

    def count_stored(self, size: int, *, refusable: bool = True) -> None:
        stored = self.counters["bytes"] = self.counters.get("bytes", 0) + size
        self._counted = True
        if refusable and stored > (most := self.sql.quotas.max_room_mib) * quotas.MIB > 0:
            raise quotas.exceeded("max_room_mib", f"This room is full: it can store {most:,} MiB of text.")

    def announce(self, frame: Frame) -> None:
        """Tells open sockets of something that is not numbered, and is not replayed to those that miss it."""
        self.frames.append(msgspec.json.encode(frame))

    def put(self, table: LiteralString, record: Struct, **more: object) -> None:
        self.sql.put(table, record, room=self.room.id, **more)

    def put_all(self, table: LiteralString, records: Sequence[Struct], **more: Sequence[object]) -> None:
        """As `put` for each record, in one statement. Each of `more` has a value for every record."""
        self.sql.put_all(table, records, room=[self.room.id] * len(records), **more)

    def insert(self, table: LiteralString, record: Struct) -> None:
        self.sql.insert(table, record, room=self.room.id)

    async def rows(self, kind: type[T], query: LiteralString, /, **values: object) -> list[T]:
        return await self.sql.rows(kind, _in_room(query), room=self.room.id, **values)

    async def listing(
        self, kind: type[T], query: LiteralString, limit: int | None, /, **values: object
    ) -> list[T]:
        """As `rows`, for a list that grows with the room. One that is too large is refused unread."""
        values["limit"] = limit
        most = 0 if limit and limit <= limits.PAGE_ROWS else self.sql.quotas.max_read_mib
        if most and await self.fetch(
            f"""SELECT FROM (SELECT sum(octet_length(listed::text)) OVER (ROWS UNBOUNDED PRECEDING) AS size
                             FROM ({query}) listed) sizes WHERE size > %(most_bytes)s LIMIT 1""",
            most_bytes=most * quotas.MIB,
            **values,
        ):
            raise quotas.exceeded(
                "max_read_mib", f"One list can have {most:,} MiB. Read this one in parts, with `limit`."
            )
        return await self.rows(kind, query, **values)

    async def row(self, kind: type[T], query: LiteralString, /, **values: object) -> T | None:
        return await self.sql.row(kind, _in_room(query), room=self.room.id, **values)

    async def column(self, query: LiteralString, /, **values: object) -> list[Any]:
        return await self.sql.column(_in_room(query), room=self.room.id, **values)

    async def fetch(self, query: LiteralString, /, **values: object) -> list[DictRow]:
        return await self.sql.fetch(_in_room(query), room=self.room.id, **values)

    def write(self, query: LiteralString, /, **values: object) -> None:
        self.sql.write(_in_room(query), room=self.room.id, **values)

    def close(self) -> None:
        if self._counted:
            self.write(
                "UPDATE rooms SET head = %(head)s, counters = %(counters)s WHERE id = %(room)s",
                head=self.head,
                counters=msgspec.json.encode(self.counters).decode(),
            )


def _in_room(query: LiteralString) -> LiteralString:
    """Ids are unique only within a room, so a query that left its room out would reach into the others."""
    if "%(room)s" not in query:
        raise ValueError(f"This query must use %(room)s: {query}")
    return query
