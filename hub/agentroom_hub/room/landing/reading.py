"""Fetches changes' diffs and test logs from the machines that keep them."""

from collections.abc import Callable
from functools import partial
from typing import Any

from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.changes import Run
from agentroom_hub.protocol.conversations import AnswerReading
from agentroom_hub.protocol.diffs import ChangedFiles, Diff, ReadChangedFiles, ReadDiff, ReadTestLog
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.frames import LandingQuery, ReadingReply
from agentroom_hub.protocol.hiring import Runner
from agentroom_hub.protocol.records import RUNNER_PREFIX
from agentroom_hub.room.core import machines
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.handlers import coordinates, handles
from agentroom_hub.room.core.long_calls import LongCall
from agentroom_hub.room.hiring import bases, runners
from agentroom_hub.room.hiring.reading import or_refuse
from agentroom_hub.room.landing import access, sync
from agentroom_hub.room.work import changes

# A diff may need a fetch first. A log is only read.
_DIFF_SECONDS = 20
_LOG_SECONDS = 3


@handles(ops.READ_DIFF)
async def check_reading_diff(act: Act, given: ReadDiff) -> Diff:
    return Diff(commit=(await changes.by_id(act, given.id)).commit, text="")


@coordinates(ops.READ_DIFF)
async def read_diff(call: LongCall[Diff], given: ReadDiff) -> Diff:
    return or_refuse((await _ask_about_change(call, given.id, partial(LandingQuery, diff=given))).diff)


@handles(ops.READ_CHANGED_FILES)
async def check_reading_files(act: Act, given: ReadChangedFiles) -> ChangedFiles:
    change = await changes.by_id(act, given.id)
    changes.check_submitted(change, given.commit, given.since)
    return ChangedFiles(commit=change.commit, files=[])


@coordinates(ops.READ_CHANGED_FILES)
async def read_changed_files(call: LongCall[ChangedFiles], given: ReadChangedFiles) -> ChangedFiles:
    found = await _ask_about_change(call, given.id, partial(LandingQuery, changed_files=given))
    return or_refuse(found.changed_files)


@handles(ops.READ_TEST_LOG)
async def check_reading_log(act: Act, given: ReadTestLog) -> gives.Text:
    await _run_named(act, given)
    return gives.Text("")


@coordinates(ops.READ_TEST_LOG)
async def read_test_log(call: LongCall[gives.Text], given: ReadTestLog) -> gives.Text:
    await call.run_handler()
    return await fetch_log(call, given)


async def _run_named(act: Act, given: ReadTestLog) -> tuple[str, Run]:
    """With its project."""
    if given.id:
        change = await changes.by_id(act, given.id)
        project, runs = change.project, [change.own_run, change.queue_run]
    else:
        base = await bases.of(act, given.project)
        project, runs = base.project, [base.run]
    await access.check(act, project)
    for run in runs:
        if run and given.key in (run.key, run.first_try):
            return project, run
    raise Refusal(Code.NOT_FOUND, "That run has been replaced by a later one.")


async def fetch_log(call: LongCall[Any], given: ReadTestLog) -> gives.Text:
    async with call.begin(repeatable_read=True) as act:
        project, run = await _run_named(act, given)
        keepers = [each for each in await runners.in_project(act, project) if each.id == run.runner]
    if not (keepers and keepers[0].online):
        where = keepers[0].name if keepers else "a machine"
        raise Refusal(Code.OFFLINE, f"The log is kept on {where}, where `agentroom up` is not running.")
    query = partial(LandingQuery, log=given.key)
    return or_refuse((await _ask(call, act, keepers[0], query, _LOG_SECONDS)).log)


async def _ask_about_change(
    call: LongCall[Any], id: int, query: Callable[..., LandingQuery]
) -> AnswerReading:
    await call.run_handler()
    async with call.begin(repeatable_read=True) as act:
        change = await changes.by_id(act, id)
        await access.check(act, change.project)
        every = await runners.in_project(act, change.project)
    if not (able := [each for each in every if each.online and sync.has_commit(each, change)]):
        where = "a clone of the project" if change.pushed else "the clone that it was submitted from"
        raise Refusal(Code.OFFLINE, f"The diff needs a runner. Run `agentroom up` in {where}.")
    # Of those that can, the reader's own machine is the one that they trust to show it truly.
    runner = min(able, key=lambda each: (each.person != act.caller.person, each.id != change.clone))
    return await _ask(call, act, runner, partial(query, change=change), _DIFF_SECONDS)


async def _ask(
    call: LongCall[Any], act: Act, runner: Runner, query: Callable[[str, str], LandingQuery], seconds: float
) -> AnswerReading:
    replies = await machines.ask(
        call.broker, act, lambda key: [query(RUNNER_PREFIX + runner.id, key)], ReadingReply, seconds=seconds
    )
    if not replies:
        raise Refusal(Code.OFFLINE, f"{runner.name} did not answer in time. Try again.")
    if problem := replies[0].found.problem:
        raise Refusal(Code.CONFLICT, f"On {runner.name}: {problem}")
    return replies[0].found
