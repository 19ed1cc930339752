"""The queue's pushes. Each is recorded before it is made, and settled by what the base branch then has."""

import msgspec

from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.changes import APPROVED, Change
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.hiring import Runner, will_test
from agentroom_hub.protocol.landing import Push, SettlePush
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.handlers import handles
from agentroom_hub.room.hiring import bases, runners
from agentroom_hub.room.landing import base_state, claims, stages
from agentroom_hub.room.work import changes


async def unsettled(act: Act, runner: Runner) -> list[Push]:
    """Those whose fate this runner can find out."""
    return await act.rows(
        Push,
        """SELECT commit, onto, changes, run, to_remote, crew_branch FROM pushes
           WHERE room = %(room)s AND project = %(project)s AND (to_remote OR runner = %(runner)s)""",
        project=runner.project,
        runner=runner.id,
    )


async def includes(act: Act, change: Change) -> bool:
    """Whether a push that is not settled yet has this change at its present commit."""
    query = "SELECT FROM pushes WHERE room = %(room)s AND changes @> %(change)s"
    wanted = msgspec.json.encode([{"id": change.id, "commit": change.commit}]).decode()
    return bool(await act.fetch(query, change=wanted))


async def check_not_under_way(act: Act, change: Change) -> None:
    if change.stage == "testing" and await includes(act, change):
        raise Refusal(Code.CONFLICT, f"Change {change.id} is being pushed just now. Look again in a moment.")


@handles(ops.BEGIN_PUSH)
async def begin_push(act: Act, given: Push) -> gives.Done:
    runner = await runners.by_id(act, act.caller.runner or "")
    await claims.check(act, runner)
    rules = (await bases.of(act, runner.project)).rules
    known = {each.id: each for each in await changes.open_ones(act, runner.project)}
    is_tested = given.run is not None and given.run.passed and given.run.commit == given.commit
    for each in given.changes:
        change = known.get(each.id)
        is_same = change and (change.commit, change.crew_branch) == (each.commit, given.crew_branch)
        if not (change and is_same and change.stage in APPROVED):
            raise Refusal(Code.STALE, f"Change {each.id} is no longer approved at that commit.")
        if not (
            change.skips_tests(rules) or (is_tested and will_test(change, runner.person, runner.test_for))
        ):
            raise Refusal(
                Code.STALE, f"Change {each.id} needs a passing run of the very commit to be pushed."
            )
    given.run = base_state.stamp(act, runner, given.run) if given.run and is_tested else None
    included = msgspec.json.encode(given.changes).decode()
    act.put("pushes", given, changes=included, project=runner.project, runner=runner.id)
    return gives.Done()


@handles(ops.SETTLE_PUSH)
async def settle_push(act: Act, given: SettlePush) -> gives.Done:
    runner = await runners.by_id(act, act.caller.runner or "")
    push = next((each for each in await unsettled(act, runner) if each.commit == given.commit), None)
    if push is None:
        return gives.Done()
    act.write(
        "DELETE FROM pushes WHERE room = %(room)s AND project = %(project)s AND commit = %(commit)s",
        project=runner.project,
        commit=push.commit,
    )
    if given.arrived:
        with act.as_hub():
            base = await bases.of(act, runner.project)
            if push.run and not push.crew_branch:
                base_state.record(act, base, push.run)
            for each in push.changes:
                # One that was withdrawn while its runner was cut off has landed all the same.
                change = await changes.by_id(act, each.id)
                if change.commit == each.commit and change.stage != "landed":
                    await stages.land(act, change, base, push.commit, push.run)
    return gives.Done()
