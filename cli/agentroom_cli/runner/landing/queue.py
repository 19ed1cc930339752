"""The queue. It merges what is waiting, tests and pushes that commit, and splits a batch that fails."""

import math

from agentroom_cli.errors import CommandError
from agentroom_cli.runner.landing import pushing
from agentroom_cli.runner.landing.building import Builder
from agentroom_cli.runner.landing.context import Landing, at, sentence
from agentroom_cli.runner.landing.exchange import Overtaken
from agentroom_cli.runner.landing.pauses import Blocked, Pauses
from agentroom_cli.runner.landing.testing import Tester, deserves_retry
from agentroom_cli.runner.landing.worktree import QueueWorktree
from agentroom_hub.protocol import limits
from agentroom_hub.protocol.changes import Change, Run
from agentroom_hub.protocol.landing import ChangeAt, Push, ReportChange

_NO_PROGRESS = Blocked("The hub did not take the queue's result for it. The queue tries again.", 3)


class Queue:
    def __init__(self, landing: Landing, worktree: QueueWorktree, tester: Tester) -> None:
        self.landing = landing
        self._tester = tester
        self.pauses = Pauses(landing)
        self._builder = Builder(landing, worktree, self.pauses)
        # Commits that were ready to push, by `_inputs`. A push that had to wait needs no second run.
        self._ready: dict[object, Push] = {}
        # The rest is of the present batch. These changes have failed together.
        self._suspects: list[ChangeAt] = []
        # By the id of the tree that failed.
        self._failures: dict[str, Run] = {}
        # The latest head of the base branch that has passed here.
        self._green = ""

    def due(self) -> list[Change]:
        """What this runner can land now, the oldest first."""
        landing, paused = self.landing, self.pauses.in_force()
        if landing.rules.land == "pull-request" or not landing.tip:
            return []
        return [
            change
            for change in landing.approved()
            if at(change) not in paused and landing.can_fetch(change)
            if change.skips_tests(landing.rules) or (landing.may_test(change) and landing.exchange.can_test)
        ]

    async def land_batch(self) -> None:
        """The caller has the queue. Changes that are approved meanwhile wait for the next batch."""
        landing = self.landing
        self._suspects, self._failures, self._green = [], {}, ""
        batch, tried = set(map(at, self.due()[: limits.CHANGES_IN_A_BATCH])), None
        try:
            await landing.refresh()
            while landing.work.has_queue and (pending := [each for each in self.due() if at(each) in batch]):
                group = self._next_group(pending)
                # The hub drops a report or refuses a push if it sees things otherwise, and would do so again.
                if tried == self._inputs(group):
                    await self.pauses.begin(group, _NO_PROGRESS)
                    return
                tried = self._inputs(group)
                await self._attempt(group)
                landing.exchange.testing = []
                await landing.refresh()
        except (CommandError, OSError) as error:
            await self.pauses.begin(
                [each for each in self.due() if at(each) in batch], Blocked(sentence(error))
            )

    def _next_group(self, pending: list[Change]) -> list[Change]:
        if untested := [each for each in pending if each.skips_tests(self.landing.rules)]:
            return untested
        suspects = [each for each in pending if at(each) in self._suspects]
        # While the base branch fails, halving finds nothing. Only a change that mends it can pass.
        return suspects[: 1 if self.landing.base_is_red else max(len(suspects) // 2, 1)] or pending

    def _inputs(self, group: list[Change]) -> object:
        """All that decides what is built from these changes, and whether it is tested."""
        return self.landing.tip, *((at(each), each.untested_by, *each.approved_by) for each in group)

    async def _attempt(self, group: list[Change]) -> None:
        landing, inputs = self.landing, self._inputs(group)
        self._ready = {key: each for key, each in self._ready.items() if each.onto == landing.tip}
        is_untested = group[0].skips_tests(landing.rules)
        if (built := self._ready.get(inputs) or await self._builder.build(group)) is None:
            return
        try:
            if inputs not in self._ready:
                # Also with no run to make, since the hub lets nobody take back a change that is being pushed.
                await landing.exchange.show_testing(built.changes)
                if not (is_untested or await self._passes(built)):
                    return
                self._ready[inputs] = built
                self._green = built.commit if built.run else self._green
            await pushing.push(landing, built)
        except Overtaken:
            return
        except Blocked as blocked:
            await self.pauses.begin([each for each in group if at(each) in built.changes], blocked)

    async def _passes(self, built: Push) -> bool:
        """If not, the batch is split, or the one change in it is dealt with."""
        is_alone = len(built.changes) == 1
        try:
            run = await self._test(built)
            if is_alone and deserves_retry(run) and not self.landing.base_is_red:
                run = await self._test(built)
        except (CommandError, OSError) as error:
            # The cause may be the machine, or one change, such as by a submodule that cannot be fetched.
            if is_alone:
                raise Blocked(f"It cannot be tested here. {sentence(error)}") from None
            self._suspects = built.changes
            return False
        if run.passed:
            built.run = run
        elif is_alone:
            await self._blame(built, run)
        else:
            self._suspects = built.changes
        return run.passed

    async def _test(self, built: Push) -> Run:
        landing = self.landing

        def is_wanted() -> bool:
            changes = filter(None, map(landing.find, built.changes))
            return (
                landing.work.has_queue
                and landing.tip == built.onto
                and set(built.changes) <= set(map(at, landing.approved()))
                and not any(each.untested_by for each in changes)
            )

        tree = await landing.git.text("rev-parse", f"{built.commit}^{{tree}}")
        run = await landing.exchange.only_while(
            is_wanted, self._tester.run(built.commit, after=self._failures.get(tree))
        )
        if not run.passed:
            self._failures[tree] = run
        return run

    async def _blame(self, built: Push, run: Run) -> None:
        """A change is blamed only once its base has passed here and now. An old pass proves nothing."""
        landing = self.landing
        if self._green != built.onto and not landing.base_is_red and landing.tip == built.onto:
            alone = await landing.exchange.only_while(
                lambda: landing.work.has_queue, self._tester.test_base(landing)
            )
            self._green = alone.commit if alone.passed else ""
        if landing.tip != built.onto or (change := landing.find(built.changes[0])) is None:
            return
        where = landing.name_of(built.onto)
        if landing.base_is_red:
            reason = f"Tests fail on {where} by itself, and with this change too. It waits for a mend."
            await self.pauses.begin([change], Blocked(reason, math.inf), run)
        else:
            self._suspects = []
            reason = f"Tests fail on {where} with this change ({run.summary})."
            await landing.exchange.report(
                ReportChange(id=change.id, commit=change.commit, returned=reason, queue_run=run)
            )
