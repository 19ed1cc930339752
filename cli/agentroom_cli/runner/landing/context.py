"""What the parts of landing share: the hub's latest word, and the base branch as this clone has it."""

import asyncio
import os
import secrets
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

from agentroom_cli.changes import pins
from agentroom_cli.conversations.entries import both_ends
from agentroom_cli.errors import CommandError
from agentroom_cli.git.base import Base
from agentroom_cli.link.hub.connection import Disconnected
from agentroom_cli.runner import toml_files
from agentroom_cli.runner.agent.context import Machine
from agentroom_cli.runner.landing import logs
from agentroom_cli.runner.landing.consent import Consent
from agentroom_cli.runner.toml_files import ProjectSettings
from agentroom_cli.waiting import Signal, until_one_ends, within
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.changes import APPROVED, SHORT_COMMIT, BaseBranch, Change, Conflict, Rules
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.hiring import will_test
from agentroom_hub.protocol.landing import (
    ChangeAt,
    LandingWork,
    ReportChange,
    SettlePush,
    SyncLanding,
)
from agentroom_hub.protocol.quoting import code

T = TypeVar("T")

CALL_SECONDS = 10
_GIVING_UP_SECONDS = 2


class Overtaken(Exception):
    """What was being worked on has changed meanwhile."""


def at(change: Change) -> ChangeAt:
    return ChangeAt(change.id, change.commit)


def sentence(error: object) -> str:
    """Fit for the hub to store and show to anyone. A hook or a remote may have printed a secret."""
    return both_ends(logs.masked(str(error), logs.secret_values(os.environ.items())), 1500)


class Landing:
    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.git = machine.git
        self.work = LandingWork(base=BaseBranch(project="", branch=machine.base_branch))
        self.base = Base(machine.clone.root, machine.base_branch, "")
        # The head of the base branch, and what its agentroom.toml says. Empty until it has been read.
        self.tip = ""
        self.project = ProjectSettings()
        self.rules = Rules()
        # This runner has tested the head by itself since the branch last moved.
        self.tip_is_tested = False
        # `work` or `tip` is new.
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
        self._syncing, self._reading = asyncio.Lock(), asyncio.Lock()

    async def sync(self) -> None:
        async with self._syncing:
            self.sync_is_due.clear()
            rules, conflicts = self._unsent_rules, self._unsent_conflicts
            news = SyncLanding(wants_queue=self._wants_queue, testing=self.testing, rules=rules)
            news.asking = self._consent.question(self.project)
            news.conflicts, news.blind = conflicts or (None, "")
            self.work = await self.machine.hub.call(ops.SYNC_LANDING, news, CALL_SECONDS)
            self._unsent_rules = None if self._unsent_rules is rules else self._unsent_rules
            self._unsent_conflicts = None if self._unsent_conflicts is conflicts else self._unsent_conflicts
            if news.asking and self.work.accepted == news.asking.key:
                self._consent.grant(news.asking)
                self.sync_is_due.set()
            self.changed.send()

    @property
    def can_test(self) -> bool:
        return bool(self.project.test) and not self._consent.lacking(self.project)

    @property
    def base_is_red(self) -> bool:
        run = self.work.base.run
        return run is not None and run.commit == self.tip and not run.passed

    def name_of(self, tip: str) -> str:
        return f"{code(self.base.label)} at {tip[:SHORT_COMMIT]}"

    def can_fetch(self, change: Change) -> bool:
        return change.clone == self.machine.clone.id or (change.pushed and bool(self.base.remote))

    def may_test(self, change: Change) -> bool:
        """The machine says whose code it runs. The hub can only strike out the name of one who has left."""
        settings = self.machine.settings
        named = [each for each in settings.access.test_for if each in self.work.test_for]
        return will_test(change, settings.person, named)

    def find(self, wanted: ChangeAt) -> Change | None:
        return next((each for each in self.work.changes if at(each) == wanted), None)

    def approved(self) -> list[Change]:
        """By the rules of the base branch as it is here too, which may be newer than the hub's."""
        return [each for each in self.work.changes if each.stage in APPROVED and each.is_approved(self.rules)]

    def tell_conflicts(self, found: list[Conflict], blind: str) -> None:
        self._unsent_conflicts = found, blind
        self.sync_is_due.set()

    def resend_rules(self) -> None:
        self._rules_sent_for = ""
        self.sync_is_due.set()

    async def read_base(self, *, fetch: bool) -> None:
        """If the fetch fails, it still reads the branch as the clone has it, and then raises."""
        is_fresh = False
        try:
            if fetch:
                await self.machine.fetch_base()
                is_fresh = True
        finally:
            async with self._reading:
                await self._read_tip(is_fresh=is_fresh)

    async def _read_tip(self, *, is_fresh: bool) -> None:
        if is_fresh or not self.tip or self.base.branch != self.machine.base_branch:
            self.base = await asyncio.to_thread(self.machine.base)
        if (tip := await self.base.tip()) != self.tip:
            self.project, self.rules = await asyncio.to_thread(self._read_settings, tip)
            self.tip, self.tip_is_tested = tip, False
            self.changed.send()
            self.sync_is_due.set()
        # A clone that may be out of date must not overrule one that has fetched.
        is_trusted = is_fresh or not (self.base.remote and self.work.base.rules.configured)
        if is_trusted and self._rules_sent_for != tip:
            self._unsent_rules, self._rules_sent_for = self.rules, tip
            self.sync_is_due.set()

    def _read_settings(self, tip: str) -> tuple[ProjectSettings, Rules]:
        if not toml_files.has_project_file(self.base.root, tip):
            return ProjectSettings(), Rules()
        try:
            project = toml_files.read_project(self.base.root, tip)
        except CommandError as error:
            # Its test cannot be run, which is not the same as having none.
            return ProjectSettings(), Rules(configured=True, has_test=True, problem=sentence(error))
        return project, Rules(
            configured=True, has_test=bool(project.test), review=project.review, land=project.land
        )

    async def refresh(self) -> None:
        """Asks the hub, then the remote, and settles each recorded push by what the base branch has now."""
        await self.sync()
        # The fetch must be later than this list, or an old head could be taken for one that has moved on.
        pushes = self.work.pushes
        await self.read_base(fetch=True)
        for push in (each for each in pushes if each.to_remote == bool(self.base.remote)):
            if (arrived := await self.git.is_in(push.commit, self.tip)) or self.tip != push.onto:
                await self.machine.hub.call(ops.SETTLE_PUSH, SettlePush(push.commit, arrived), CALL_SECONDS)
                self.sync_is_due.set()
        if self.sync_is_due.is_set():
            await self.sync()

    async def fetch_change(self, change: Change, commit: str = "") -> None:
        if not self.tip:
            await self.read_base(fetch=False)
        async with self.machine.locks["fetch change"]:
            remote = self.base.remote if change.pushed else ""
            if await pins.fetch(self.git, remote, change.branch, commit or change.commit):
                # It may have merged a later base branch than this clone has seen.
                await self.read_base(fetch=True)

    async def show_testing(self, changes: list[ChangeAt]) -> None:
        self.testing = [each.id for each in changes]
        await self.sync()

    async def report(self, news: ReportChange) -> None:
        """News of a commit that is no longer the change's is dropped."""
        try:
            await self.machine.hub.call(ops.REPORT_CHANGE, news, CALL_SECONDS, secrets.token_hex(8))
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
            if self.work.has_queue and self.machine.hub.is_current:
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
