"""Keeps runs in step with what their runners say: counts, stops, and the results of checks."""

from agentroom_hub.protocol import limits
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.hiring import Hire, Runner
from agentroom_hub.protocol.playbooks import PlaybookRun, ReportChecks, RunWork
from agentroom_hub.protocol.quoting import inline
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.handlers import handles
from agentroom_hub.room.hiring import hires, seating
from agentroom_hub.room.hiring.resting import Resting
from agentroom_hub.room.playbooks import cards, runs, texts
from agentroom_hub.room.talk import messages
from agentroom_hub.room.work import waits


async def advance(act: Act, runner: Runner, resting: Resting) -> list[RunWork]:
    """Gives the open runs on that runner."""
    found = await runs.open_ones(act)
    hired = {each.key: each for each in (await hires.all_of(act)).values()} if found else {}
    work = []
    for run in found:
        if (hire := hired.get(run.key)) is None or hire.retired_by:
            run.note = f"{run.agent} was taken out of the room."
            runs.move(act, run, "cancelled")
        elif hire.runner == runner.id:
            await _follow(act, run, hire, resting)
            playbook = await cards.by_id(act, run.playbook)
            work.append(RunWork(run, playbook.key, playbook.person))
    return work


async def _follow(act: Act, run: PlaybookRun, hire: Hire, resting: Resting) -> None:
    if run.tally != hire.status.tally:
        run.tally = hire.status.tally
        runs.put(act, run)
    if run.stage == "working" and hire.stopped_by:
        run.note = f"{hire.stopped_by} has stopped {run.agent}."
        runs.move(act, run, "stuck")
    # One that has failed is in its person's "Needs you" already.
    if run.stage != "working" or hire.status.state == "failed" or not await resting.includes(act, hire):
        return
    if any(each.agent == hire.name for each in await waits.involving(act, hire.name)):
        return
    if await messages.awaits_person(act, hire.name, since=run.started_at):
        return
    if run.nudges:
        run.note = f"{run.agent} has stopped before the end of its steps. Its conversation says why."
        runs.move(act, run, "stuck")
    else:
        run.nudges += 1
        runs.put(act, run)
        await runs.instruct(act, run, hire, texts.NUDGE)


@handles(ops.REPORT_CHECKS)
async def report_checks(act: Act, given: ReportChecks) -> gives.Done:
    run = await runs.by_id(act, given.id)
    hire = await seating.own_hire(act, run.key)
    if (run.stage, run.checks) != ("checking", given.checks):
        return gives.Done()
    run.tally = hire.status.tally
    run.newly_allowed = [each for each in given.newly_allowed if each not in run.card.allowed]
    run.failed_checks += bool(given.failure)
    with act.as_hub():
        if not given.failure:
            runs.move(act, run, "finished")
            words = f"Run {run.id} of {inline(run.card.name)} is finished. {run.agent} says:\n\n{run.note}"
            messages.tell_people(act, [run.person], words)
        elif run.failed_checks >= limits.PLAYBOOK_CHECK_ROUNDS:
            run.note = f"Its checks have failed {run.failed_checks} times. {given.failure}"
            runs.move(act, run, "stuck")
        else:
            runs.move(act, run, "working")
            await runs.instruct(act, run, hire, texts.for_failed_checks(given.failure))
    return gives.Done()
