"""What this runner and the hub tell each other about landing, for all of the project's branches at once."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

from agentroom_cli.link.hub.connection import Disconnected
from agentroom_cli.runner.agent.context import Machine
from agentroom_cli.runner.landing.consent import Consent
from agentroom_cli.runner.toml_files import ProjectSettings
from agentroom_cli.waiting import Signal, until_one_ends, within
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.changes import BaseBranch, Conflict, Rules
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.landing import (
    ChangeAt,
    LandingWork,
    ReportChange,
    SyncLanding,
)

T = TypeVar("T")

CALL_SECONDS = 10
_GIVING_UP_SECONDS = 2


class Overtaken(Exception):
    """What was being worked on has changed meanwhile."""


class Exchange:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self.work = LandingWork(base=BaseBranch(project="", branch=machine.base_branch))
        # What agentroom.toml says on the base branch. A crew's branch has no say in what runs.
        self.project = ProjectSettings()
        self.rules = Rules()
        # `work`, or the head of a branch, is new.
        self.changed = Signal()
        self.sync_is_due = asyncio.Event()
        # The changes that the queue is testing or pushing.
        self.testing: list[int] = []
        self._wants_queue = False
        self._consent = Consent(machine)
        # What the hub has yet to be told.
        self._unsent_rules: Rules | None = None
        self._unsent_conflicts: tuple[list[Conflict], str] | None = None
        self._rules_sent_for = ""
        self._syncing = asyncio.Lock()

    async def sync(self) -> None:
        async with self._syncing:
            self.sync_is_due.clear()
            rules, conflicts = self._unsent_rules, self._unsent_conflicts
            news = SyncLanding(wants_queue=self._wants_queue, testing=self.testing, rules=rules)
            news.asking = self._consent.question(self.project)
            news.conflicts, news.blind = conflicts or (None, "")
            self.work = await self._machine.hub.call(ops.SYNC_LANDING, news, CALL_SECONDS)
            self._unsent_rules = None if self._unsent_rules is rules else self._unsent_rules
            self._unsent_conflicts = None if self._unsent_conflicts is conflicts else self._unsent_conflicts
            if news.asking and self.work.accepted == news.asking.key:
                self._consent.grant(news.asking)
                self.sync_is_due.set()
            self.changed.send()

    @property
    def can_test(self) -> bool:
        return bool(self.project.test) and not self._consent.lacking(self.project)

    def tell_conflicts(self, found: list[Conflict], blind: str) -> None:
        self._unsent_conflicts = found, blind
        self.sync_is_due.set()

    def resend_rules(self) -> None:
        self._rules_sent_for = ""
        self.sync_is_due.set()

    def tell_rules(self, tip: str) -> None:
        """Once for each head of the base branch."""
        if self._rules_sent_for != tip:
            self._unsent_rules, self._rules_sent_for = self.rules, tip
            self.sync_is_due.set()

    async def show_testing(self, changes: list[ChangeAt]) -> None:
        self.testing = [each.id for each in changes]
        await self.sync()

    async def report(self, news: ReportChange) -> None:
        """News of a commit that is no longer the change's is dropped."""
        try:
            await self._machine.hub.call(ops.REPORT_CHANGE, news, CALL_SECONDS, secrets.token_hex(8))
        except Refusal as refusal:
            if refusal.code != Code.STALE:
                raise
        await self.sync()

    @asynccontextmanager
    async def queue(self) -> AsyncIterator[bool]:
        """Whether this runner has the project's queue, which it keeps until the block ends."""
        self._wants_queue = True
        try:
            await self.sync()
            yield self.work.has_queue
        finally:
            self._wants_queue, self.testing = False, []
            if self.work.has_queue and self._machine.hub.is_current:
                # A claim that is not given up lapses, so a slow hub need not hold up a runner that is ending.
                with suppress(Disconnected, Refusal, TimeoutError):
                    await within(self.sync(), _GIVING_UP_SECONDS)

    async def only_while(self, condition: Callable[[], bool], work: Coroutine[Any, Any, T]) -> T:
        """Cancels the work and raises `Overtaken` once news from the hub makes the condition false."""
        results: list[T] = []

        async def do() -> None:
            results.append(await work)

        async def watch() -> None:
            while condition():
                await self.changed.next().wait()
            raise Overtaken

        await until_one_ends(do(), watch())
        return results[0]
