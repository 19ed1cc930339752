"""Decides what a runner does next for landing, and keeps its parts running."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress

from agentroom_cli import clock
from agentroom_cli.errors import CommandError
from agentroom_cli.link.hub.connection import Disconnected
from agentroom_cli.link.part import Part
from agentroom_cli.runner.agent.context import Machine
from agentroom_cli.runner.landing import diffs, logs
from agentroom_cli.runner.landing.conflicts.watch import ConflictWatch
from agentroom_cli.runner.landing.context import Landing, at, sentence
from agentroom_cli.runner.landing.exchange import CALL_SECONDS, Exchange, Overtaken
from agentroom_cli.runner.landing.pull_requests.following import PullRequests
from agentroom_cli.runner.landing.queue import Queue
from agentroom_cli.runner.landing.testing import Tester
from agentroom_cli.runner.landing.worktree import QueueWorktree
from agentroom_cli.waiting import is_set_within, until_one_ends
from agentroom_hub.protocol import events
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.changes import Change
from agentroom_hub.protocol.conversations import AnswerReading
from agentroom_hub.protocol.errors import Refusal
from agentroom_hub.protocol.events import Frame
from agentroom_hub.protocol.frames import ActivitySeen, LandingQuery, RunnerHasWork
from agentroom_hub.protocol.landing import ChangeAt, ReportChange
from agentroom_hub.protocol.results import Text

log = logging.getLogger(__name__)

# Well within the time after which a claim on the queue lapses.
_SYNC_SECONDS = 5
# How often the clone's own refs are read, for a commit or a pull of its person's.
_LOOK_SECONDS = 3
_AFTER_FAULT_SECONDS = 3


class Lander(Part):
    def __init__(self, machine: Machine) -> None:
        self.has_told_rules = asyncio.Event()
        self._machine = machine
        self._exchange = Exchange(machine)
        landing = self._landing = Landing(machine, self._exchange)
        self._worktree = QueueWorktree(landing)
        self._tester = Tester(landing, self._worktree)
        # By crew's branch, and under "" for the base branch.
        self._queues = {"": Queue(landing, self._worktree, self._tester)}
        self._conflicts = ConflictWatch(landing)
        self._pull_requests = PullRequests(landing)
        self._fetch_is_due = asyncio.Event()
        self._fetch_seconds = machine.timings.fetch_minutes * 60
        self._fetch_at = 0.0
        self._retries: int | None = None
        # A person has asked for another run on the base branch.
        self._must_retest = False
        # For each change, the head that was last found to lack it.
        self._missing_from: dict[ChangeAt, str] = {}
        # Commits that could not be fetched or checked out for a run of their own, and when to try again.
        self._untestable: dict[str, float] = {}
        self._last_fault = ""

    async def serve(self, stopping: asyncio.Event) -> None:
        self._tester.stopping = stopping
        await self._machine.hub.until(lambda: self._machine.hub.is_current, None)
        # Any failure here comes again in the steps below, which report it.
        with suppress(CommandError, OSError, Disconnected, Refusal):
            await self._exchange.sync()
            await self._landing.read_base(fetch=False)
            await self._exchange.sync()
        self.has_told_rules.set()
        steps = (
            self._keep_in_step,
            self._watch_base,
            self._work,
            self._conflicts.look,
            self._pull_requests.follow,
        )
        await until_one_ends(*map(self._repeat, steps))

    async def _repeat(self, step: Callable[[], Awaitable[None]]) -> None:
        while True:
            try:
                with suppress(Overtaken):
                    await step()
                continue
            except Disconnected as error:
                log.info("Landing waits for the hub: %s", error)
            except (CommandError, OSError, Refusal) as error:
                if str(error) != self._last_fault:
                    self._machine.say(f"! Landing: {error}")
                self._last_fault = str(error)
            except Exception:
                log.exception("Landing met a fault of its own.")
            await asyncio.sleep(_AFTER_FAULT_SECONDS)

    def on_connect(self) -> None:
        # The hub may have been restored from a backup.
        self._exchange.resend_rules()
        self._conflicts.forget_what_was_sent()
        self._fetch_is_due.set()

    def on_frame(self, frame: Frame) -> None:
        if isinstance(frame, events.ChangeEvent | events.BaseEvent | RunnerHasWork):
            self._exchange.sync_is_due.set()
        match frame:
            case events.ChangeLanded() | events.BaseEvent():
                self._fetch_is_due.set()
            case events.ChangeReviewed(change=change):
                self._queue_for(change.crew_branch).pauses.lift(change.id)
            case ActivitySeen(activity=calls):
                self._conflicts.note_calls(calls)
            case events.LeasesTaken(leases=leases):
                self._conflicts.note_leases(leases)

    def _queue_for(self, crew_branch: str) -> Queue:
        if crew_branch not in self._queues:
            landing = Landing(self._machine, self._exchange, crew_branch)
            self._queues[crew_branch] = Queue(landing, self._worktree, self._tester)
        return self._queues[crew_branch]

    def _crew_landings(self) -> list[Landing]:
        """Those for which a change is open or a push is unsettled. The rest are forgotten."""
        work = self._exchange.work
        branches = {each.crew_branch for each in work.changes} | {each.crew_branch for each in work.pushes}
        self._queues = {branch: self._queue_for(branch) for branch in sorted({"", *branches})}
        return [queue.landing for branch, queue in self._queues.items() if branch]

    def _due(self) -> list[Change]:
        """On any branch, the longest waiting first."""
        return sorted(
            (each for queue in self._queues.values() for each in queue.due()), key=lambda each: each.moved_at
        )

    async def _keep_in_step(self) -> None:
        landing = self._landing
        await self._exchange.sync()
        if self._retries not in (None, landing.work.retries):
            for queue in self._queues.values():
                queue.pauses.lift()
            self._must_retest = True
            self._untestable.clear()
        self._retries = landing.work.retries
        await is_set_within(self._exchange.sync_is_due, _SYNC_SECONDS)

    async def _watch_base(self) -> None:
        landing = self._landing
        if (is_time := clock.now() > self._fetch_at) or self._fetch_is_due.is_set():
            self._fetch_is_due.clear()
            self._fetch_at = clock.now() + self._fetch_seconds
            # A slower runner may have sent older ones. Only by the clock, so that two cannot race for ever.
            if is_time and landing.base.remote and landing.rules != landing.work.base.rules:
                self._exchange.resend_rules()
            for each in (landing, *self._crew_landings()):
                await each.refresh()
            await self._conflicts.fetch_branches()
        else:
            await landing.read_base(fetch=False)
        await self._notice_merges()
        await is_set_within(self._fetch_is_due, min(_LOOK_SECONDS, self._fetch_seconds))

    async def _notice_merges(self) -> None:
        """Someone may have merged a change by hand."""
        missing = {}
        for landing in (self._landing, *self._crew_landings()):
            tip = landing.tip
            for change in (
                each for each in landing.changes if tip and landing.can_fetch(each) and not each.pull_request
            ):
                if self._missing_from.get(at(change)) != tip and await landing.git.is_in(change.commit, tip):
                    await self._exchange.report(
                        ReportChange(id=change.id, commit=change.commit, landed_as=tip)
                    )
                else:
                    missing[at(change)] = tip
        self._missing_from = missing

    async def _work(self) -> None:
        """One thing at a time, since all of them use the one worktree. The queue comes first."""
        changed = self._exchange.changed.next()
        # What runs on a crew's branch is read from the base branch, so that comes first.
        for unread in (each for each in self._crew_landings() if self._landing.tip and not each.tip):
            await unread.read_base(fetch=False)
        if self._due() or self._base_needs_test():
            async with self._exchange.queue() as has_queue:
                if has_queue:
                    due = self._due()
                    await (self._queue_for(due[0].crew_branch).land_batch() if due else self._test_base())
                    return
            changed = self._exchange.changed.next()
        if change := self._next_to_test():
            await self._test_alone(change)
        else:
            await is_set_within(changed, _LOOK_SECONDS)

    def _put_off(self, commit: str) -> None:
        """For long enough that the next in line gets its turn."""
        self._untestable[commit] = clock.now() + _AFTER_FAULT_SECONDS + 4 * self._fetch_seconds

    def _is_put_off(self, commit: str) -> bool:
        return clock.now() < self._untestable.get(commit, 0)

    def _base_needs_test(self) -> bool:
        landing, run = self._landing, self._landing.work.base.run
        is_known = landing.tip_is_tested or (run is not None and run.commit == landing.tip)
        return (
            (self._must_retest or not is_known)
            and not self._is_put_off(landing.tip)
            and self._exchange.can_test
        )

    async def _test_base(self) -> None:
        landing = self._landing

        def is_wanted() -> bool:
            return landing.work.has_queue and not self._due()

        try:
            await landing.refresh()
            if self._base_needs_test():
                await self._exchange.only_while(is_wanted, self._tester.test_base(landing))
                self._must_retest = False
        except (CommandError, OSError):
            self._put_off(landing.tip)
            raise

    def _next_to_test(self) -> Change | None:
        landing = self._landing
        if not self._exchange.can_test:
            return None
        tested_here = (
            each for each in landing.work.changes if each.crew_branch or landing.rules.land != "pull-request"
        )
        waiting = (each for each in tested_here if each.stage == "review" and not each.own_run)
        ours = (each for each in waiting if each.id in landing.work.authored and landing.may_test(each))
        return next((each for each in ours if not self._is_put_off(each.commit)), None)

    async def _test_alone(self, change: Change) -> None:
        """So that its reviewer sees a real result. It gives way to a change that has just been approved."""
        landing, already_due = self._landing, set(map(at, self._due()))

        def is_wanted() -> bool:
            now = landing.find(at(change))
            return bool(now and now.stage == "review") and already_due.issuperset(map(at, self._due()))

        news = ReportChange(id=change.id, commit=change.commit)
        try:
            await landing.fetch_change(change)
            news.own_run = await self._exchange.only_while(is_wanted, self._tester.run(change.commit))
            news.waits = "" if self._untestable.pop(change.commit, None) else None
        except (CommandError, OSError) as error:
            self._put_off(change.commit)
            news.waits = f"It could not be tested. {sentence(error)}"
        await self._exchange.report(news)

    async def answer(self, query: LandingQuery) -> None:
        landing = self._queue_for(query.change.crew_branch if query.change else "").landing
        answer = AnswerReading(query.key)
        try:
            if query.log:
                answer.log = Text(logs.read(self._machine.folder, query.log))
            elif query.change and query.diff:
                answer.diff = await diffs.read_text(landing, query.change, query.diff.offset)
            elif query.change and query.changed_files:
                answer.changed_files = await diffs.read_files(landing, query.change, query.changed_files)
        except (CommandError, OSError) as error:
            answer.problem = sentence(error)
        await self._machine.hub.call(ops.ANSWER_READING, answer, CALL_SECONDS)
