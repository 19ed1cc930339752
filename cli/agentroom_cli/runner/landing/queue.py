"""The queue. It merges what is waiting, tests and pushes that commit, and splits a batch that fails."""

import math
from dataclasses import dataclass

from agentroom_cli import clock
from agentroom_cli.changes import files
from agentroom_cli.changes.pins import Gone
from agentroom_cli.errors import CommandError
from agentroom_cli.runner.landing import pushing
from agentroom_cli.runner.landing.context import Landing, Overtaken, at, sentence
from agentroom_cli.runner.landing.pushing import Blocked
from agentroom_cli.runner.landing.testing import Tester, deserves_retry
from agentroom_cli.runner.landing.worktree import Conflicts, QueueWorktree
from agentroom_cli.runner.toml_files import PROJECT_FILE
from agentroom_hub.protocol import limits
from agentroom_hub.protocol.changes import APPROVED, SHORT_COMMIT, Change, Run
from agentroom_hub.protocol.landing import ChangeAt, Push, ReportChange
from agentroom_hub.protocol.quoting import code, listed


@dataclass(frozen=True)
class _Pause:
    """A change is left alone until then, or until the base branch is no longer at `tip`."""

    tip: str
    until: float


class Queue:
    def __init__(self, landing: Landing, worktree: QueueWorktree, tester: Tester) -> None:
        self._landing = landing
        self._worktree = worktree
        self._tester = tester
        self._pauses: dict[ChangeAt, _Pause] = {}
        # The latest commit that was ready to push. A push that had to wait needs no second run.
        self._ready: Push | None = None
        # The rest is of the present batch. These changes have failed together.
        self._suspects: list[ChangeAt] = []
        # By the id of the tree that failed.
        self._failures: dict[str, Run] = {}
        # The latest head of the base branch that has passed here.
        self._green = ""

    def due(self) -> list[Change]:
        """What this runner can land now, the oldest first."""
        landing = self._landing
        if landing.rules.land == "pull-request" or not landing.tip:
            return []
        self._pauses = {
            key: each
            for key, each in self._pauses.items()
            if each.tip == landing.tip and each.until > clock.now() and self._is_approved(key)
        }
        return [
            change
            for change in landing.work.changes
            if self._is_approved(at(change)) and at(change) not in self._pauses and landing.can_fetch(change)
            if change.skips_tests(landing.rules) or (landing.can_test and landing.may_test(change))
        ]

    def _is_approved(self, key: ChangeAt) -> bool:
        """By the rules of the base branch as it is here, which may be newer than the hub's."""
        change = self._landing.find(key)
        return change is not None and change.stage in APPROVED and change.is_approved(self._landing.rules)

    def try_again(self, change: int | None = None) -> None:
        self._pauses = {key: each for key, each in self._pauses.items() if change not in (None, key.id)}

    async def land_batch(self) -> None:
        """The caller has the queue. Changes that are approved meanwhile wait for the next batch."""
        landing = self._landing
        self._suspects, self._failures, self._green = [], {}, ""
        batch = set(map(at, self.due()[: limits.CHANGES_IN_A_BATCH]))
        try:
            await landing.refresh()
            while landing.work.has_queue and (pending := [each for each in self.due() if at(each) in batch]):
                await self._attempt(self._next_group(pending))
                landing.testing = []
                await landing.refresh()
        except (CommandError, OSError) as error:
            await self._pause([each for each in self.due() if at(each) in batch], Blocked(sentence(error)))

    def _next_group(self, pending: list[Change]) -> list[Change]:
        if untested := [each for each in pending if each.skips_tests(self._landing.rules)]:
            return untested
        suspects = [each for each in pending if at(each) in self._suspects]
        # While the base branch fails, halving finds nothing. Only a change that mends it can pass.
        return suspects[: 1 if self._landing.base_is_red else max(len(suspects) // 2, 1)] or pending

    async def _attempt(self, group: list[Change]) -> None:
        landing, ready = self._landing, self._ready
        is_untested = group[0].skips_tests(landing.rules)
        if not (ready and (ready.onto, ready.changes) == (landing.tip, list(map(at, group)))):
            ready = await self._build(group)
        if ready is None:
            return
        try:
            if not (is_untested or ready.run or await self._passes(ready)):
                return
            self._ready = ready
            await pushing.push(landing, ready)
        except Overtaken:
            return
        except Blocked as blocked:
            await self._pause([each for each in group if at(each) in ready.changes], blocked)
        self._green = ready.commit if ready.run else self._green

    async def _build(self, group: list[Change]) -> Push | None:
        """Of those that can be merged. One bad entry fails alone."""
        landing = self._landing
        head = onto = landing.tip
        built: list[ChangeAt] = []
        for change in group:
            if (merged := await self._merge(change, head, is_first=head == onto)) is None:
                continue
            changed = await files.changed(landing.git, head, merged)
            if (sensitive := files.sensitive_among(changed)) and not change.approved_by:
                await landing.report(ReportChange(id=change.id, commit=change.commit, sensitive=sensitive))
            elif merged == onto:
                await self._report_landed(change, onto)
            else:
                head, built = merged, [*built, at(change)]
                # Those after it are to be tested by the commands that it brings.
                if any(PROJECT_FILE in (each.path, each.old_path) for each in changed):
                    break
        return (
            Push(commit=head, onto=onto, changes=built, to_remote=bool(landing.base.remote))
            if built
            else None
        )

    async def _merge(self, change: Change, onto: str, *, is_first: bool) -> str | None:
        try:
            await self._landing.fetch_change(change)
            return await self._worktree.add(onto, change)
        except Conflicts as found:
            # Otherwise it may conflict only with a change before it, which may yet fail.
            if is_first:
                names = listed((code(files.shown(each)) for each in found.files), 8)
                await self._return(change, f"It conflicts with {self._where()} in {names}. Merge that in.")
        except Gone as error:
            await self._return(change, f"{error} Submitting pushes it again.")
        except CommandError as error:
            await self._pause([change], Blocked(f"It cannot be merged here. {sentence(error)}"))
        return None

    async def _passes(self, built: Push) -> bool:
        """If not, the batch is split, or the one change in it is dealt with."""
        landing = self._landing
        landing.testing = [each.id for each in built.changes]
        await landing.sync()
        run = await self._test(built)
        if len(built.changes) == 1 and deserves_retry(run) and not landing.base_is_red:
            run = await self._test(built)
        if run.passed:
            built.run = run
        elif len(built.changes) > 1:
            self._suspects = built.changes
        else:
            await self._blame(built, run)
        return run.passed

    async def _test(self, built: Push) -> Run:
        landing = self._landing

        def is_wanted() -> bool:
            changes = filter(None, map(landing.find, built.changes))
            is_whole = all(map(self._is_approved, built.changes)) and not any(
                each.untested_by for each in changes
            )
            return is_whole and landing.work.has_queue and landing.tip == built.onto

        tree = await landing.git.text("rev-parse", f"{built.commit}^{{tree}}")
        run = await landing.only_while(
            is_wanted, self._tester.run(built.commit, after=self._failures.get(tree))
        )
        if not run.passed:
            self._failures[tree] = run
        return run

    async def _blame(self, built: Push, run: Run) -> None:
        """A change is blamed only once its base has passed here and now. An old pass proves nothing."""
        landing = self._landing
        if self._green != built.onto and not landing.base_is_red and landing.tip == built.onto:
            alone = await landing.only_while(lambda: landing.work.has_queue, self._tester.test_base())
            self._green = alone.commit if alone.passed else ""
        if landing.tip != built.onto or (change := landing.find(built.changes[0])) is None:
            return
        if landing.base_is_red:
            reason = (
                f"Tests fail on {self._where()} by itself, and with this change too. It waits for a mend."
            )
            await self._pause([change], Blocked(reason, math.inf), run)
        else:
            self._suspects = []
            await self._return(
                change, f"Tests fail on {self._where()} with this change ({run.summary}).", run
            )

    def _where(self) -> str:
        return f"{code(self._landing.base.label)} at {self._landing.tip[:SHORT_COMMIT]}"

    async def _report_landed(self, change: Change, commit: str) -> None:
        # If the hub still awaits a push of it, it takes no notice, and this must not come round at once.
        self._pauses[at(change)] = _Pause(self._landing.tip, clock.now() + 5)
        await self._landing.report(ReportChange(id=change.id, commit=change.commit, landed_as=commit))

    async def _return(self, change: Change, reason: str, run: Run | None = None) -> None:
        await self._landing.report(
            ReportChange(id=change.id, commit=change.commit, returned=reason, queue_run=run)
        )

    async def _pause(self, changes: list[Change], blocked: Blocked, run: Run | None = None) -> None:
        self._landing.testing = []
        await self._landing.sync()
        for change in changes:
            self._pauses[at(change)] = _Pause(self._landing.tip, clock.now() + blocked.seconds)
            news = ReportChange(id=change.id, commit=change.commit, waits=blocked.reason, queue_run=run)
            await self._landing.report(news)
