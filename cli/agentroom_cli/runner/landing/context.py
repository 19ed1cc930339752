"""One branch on which changes land, as this clone has it: the base branch, or a crew's."""

import asyncio
import os

from msgspec.structs import replace

from agentroom_cli.changes import pins
from agentroom_cli.conversations.entries import both_ends
from agentroom_cli.errors import CommandError
from agentroom_cli.git.base import Base
from agentroom_cli.runner import toml_files
from agentroom_cli.runner.agent.context import Machine
from agentroom_cli.runner.landing import logs
from agentroom_cli.runner.landing.exchange import CALL_SECONDS, Exchange
from agentroom_cli.runner.toml_files import ProjectSettings
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.changes import APPROVED, SHORT_COMMIT, Change, Rules, Run
from agentroom_hub.protocol.hiring import will_test
from agentroom_hub.protocol.landing import (
    ChangeAt,
    LandingWork,
    SettlePush,
)
from agentroom_hub.protocol.quoting import code


def at(change: Change) -> ChangeAt:
    return ChangeAt(change.id, change.commit)


def sentence(error: object) -> str:
    """Fit for the hub to store and show to anyone. A hook or a remote may have printed a secret."""
    return both_ends(logs.masked(str(error), logs.secret_values(os.environ.items())), 1500)


class Landing:
    def __init__(self, machine: Machine, exchange: Exchange, crew_branch: str = "") -> None:
        self.machine, self.exchange, self.crew_branch = machine, exchange, crew_branch
        self.git = machine.git
        self.base = Base(machine.clone.root, machine.base_branch, "")
        # The head of the branch. Empty until it has been read.
        self.tip = ""
        # This runner has tested the head by itself since the branch last moved.
        self.tip_is_tested = False
        # The hub keeps the latest run only for the base branch.
        self.crew_branch_run: Run | None = None
        self._reading = asyncio.Lock()

    @property
    def work(self) -> LandingWork:
        return self.exchange.work

    @property
    def rules(self) -> Rules:
        return replace(self.work.base, rules=self.exchange.rules).for_crew(self.crew_branch).rules

    @property
    def changes(self) -> list[Change]:
        """The open ones for this branch."""
        return [each for each in self.work.changes if each.crew_branch == self.crew_branch]

    @property
    def base_is_red(self) -> bool:
        run = self.crew_branch_run if self.crew_branch else self.work.base.run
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
        rules = self.rules
        return [each for each in self.changes if each.stage in APPROVED and each.is_approved(rules)]

    async def read_base(self, *, fetch: bool) -> None:
        """If the fetch fails, it still reads the branch as the clone has it, and then raises."""
        is_fresh = False
        try:
            if fetch:
                await self.machine.fetch_base(self.crew_branch)
                is_fresh = True
        finally:
            async with self._reading:
                await self._read_tip(is_fresh=is_fresh)

    async def _read_tip(self, *, is_fresh: bool) -> None:
        exchange = self.exchange
        if is_fresh or not self.tip or (self.base.origin or self.base).branch != self.machine.base_branch:
            self.base = await asyncio.to_thread(self.machine.base, self.crew_branch)
        if (tip := await self.base.tip()) != self.tip:
            if not self.crew_branch:
                exchange.project, exchange.rules = await asyncio.to_thread(self._read_settings, tip)
            self.tip, self.tip_is_tested = tip, False
            exchange.changed.send()
            exchange.sync_is_due.set()
        # A clone that may be out of date must not overrule one that has fetched.
        is_trusted = is_fresh or not (self.base.remote and self.work.base.rules.configured)
        if is_trusted and not self.crew_branch:
            exchange.tell_rules(tip)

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
        await self.exchange.sync()
        # The fetch must be later than this list, or an old head could be taken for one that has moved on.
        pushes = [each for each in self.work.pushes if each.crew_branch == self.crew_branch]
        await self.read_base(fetch=True)
        for push in (each for each in pushes if each.to_remote == bool(self.base.remote)):
            if (arrived := await self.git.is_in(push.commit, self.tip)) or self.tip != push.onto:
                await self.machine.hub.call(ops.SETTLE_PUSH, SettlePush(push.commit, arrived), CALL_SECONDS)
                self.exchange.sync_is_due.set()
        if self.exchange.sync_is_due.is_set():
            await self.exchange.sync()

    async def fetch_change(self, change: Change, commit: str = "") -> None:
        if not self.tip:
            await self.read_base(fetch=False)
        async with self.machine.locks["fetch change"]:
            remote = self.base.remote if change.pushed else ""
            is_new = await pins.fetch(self.git, remote, change.branch, commit or change.commit)
            # It may have merged a later head than this clone has seen. No timer fetches an idle branch.
            if is_new or (
                self.crew_branch and not await self.git.is_in(change.fork_point or self.tip, self.tip)
            ):
                await self.read_base(fetch=True)
