"""Whether a base branch passes its tests. That is the result of the last real run, and nobody's opinion."""

import msgspec

from agentroom_hub.protocol import events
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.changes import SHORT_COMMIT, BaseBranch, Run
from agentroom_hub.protocol.hiring import Runner
from agentroom_hub.protocol.landing import OneProject, ReportBase
from agentroom_hub.protocol.quoting import code
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.handlers import handles
from agentroom_hub.room.hiring import bases, runners
from agentroom_hub.room.landing import access, claims
from agentroom_hub.room.talk import messages


def stamp(act: Act, runner: Runner, run: Run) -> Run:
    return msgspec.structs.replace(run, runner=runner.id, at=act.now)


def record(act: Act, base: BaseBranch, run: Run) -> None:
    was_red, base.run = base.is_red, run
    if base.is_red == was_red:
        bases.store(act, events.BaseUpdated(base))
        return
    bases.store(act, events.BaseFailed(base) if base.is_red else events.BaseMended(base))
    where = f"{code(base.branch)} at {run.commit[:SHORT_COMMIT]}"
    text = (
        f"Tests fail on {where} by itself, so a failure may not be yours. Changes wait until it is mended. "
        "Leave that to a person unless you are asked."
        if base.is_red
        else f"Tests pass again on {where}."
    )
    messages.notify(act, [agent.name for agent in act.roster.agents_in(base.project)], text)


@handles(ops.REPORT_BASE)
async def report_base(act: Act, given: ReportBase) -> gives.Done:
    runner = await runners.by_id(act, act.caller.runner or "")
    # Without the queue, its result could overwrite that of a later commit.
    await claims.check(act, runner)
    with act.as_hub():
        record(act, await bases.of(act, runner.project), stamp(act, runner, given.run))
    return gives.Done()


@handles(ops.RETRY_LANDING)
async def retry_landing(act: Act, given: OneProject) -> gives.Done:
    base = await bases.of(act, given.project)
    await access.check(act, base.project)
    act.write(
        "UPDATE base_branches SET retries = retries + 1 WHERE room = %(room)s AND project = %(project)s",
        project=base.project,
    )
    if not (online := [each for each in await runners.in_project(act, base.project) if each.online]):
        return gives.Done(summary=f"No runner is online. {runners.START_ONE}")
    for runner in online:
        runners.ask_to_sync(act, runner.id)
    return gives.Done(summary=f"Trying {base.branch} and its queue again.")
