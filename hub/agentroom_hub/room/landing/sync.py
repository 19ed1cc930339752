"""What a runner calls for landing: it says what it is doing, and is given the project's open work."""

import msgspec

from agentroom_hub.protocol import events
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.changes import Change
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.frames import NeedsChanged
from agentroom_hub.protocol.hiring import EVERYONE, Runner
from agentroom_hub.protocol.landing import AcceptCommands, LandingWork, OpenBranch, SyncLanding
from agentroom_hub.protocol.records import at_least
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.handlers import handles
from agentroom_hub.room.hiring import bases, runners
from agentroom_hub.room.landing import claims, conflicts, pushes, stages
from agentroom_hub.room.work import changes

_BRANCHES = 20


@handles(ops.SYNC_LANDING)
async def sync_landing(act: Act, given: SyncLanding) -> LandingWork:
    """The answer is whole every time, so a lost frame or a crash on either side mends itself."""
    runner = await runners.by_id(act, act.caller.runner or "")
    base = await bases.of(act, runner.project)
    if not at_least(act.tier, "member"):
        return LandingWork(base=base)
    await _record_asking(act, runner, given)
    with act.as_hub():
        if given.rules is not None and given.rules != base.rules:
            base.rules = given.rules
            bases.store(act, events.BaseUpdated(base))
        if given.conflicts is not None:
            await conflicts.record(act, runner, base, given.conflicts, given.blind)
        if not given.wants_queue:
            await claims.give_up(act, runner)
        has_queue = given.wants_queue and await claims.take(act, runner, given.testing)
        found = await changes.open_ones(act, runner.project)
        await stages.follow_rules(act, base, found)
    (stored,) = await act.fetch(
        """SELECT accepted, retries FROM runners JOIN base_branches USING (room, project)
           WHERE room = %(room)s AND id = %(id)s""",
        id=runner.id,
    )
    machines = await runners.in_project(act, base.project)
    return LandingWork(
        base=base,
        changes=found,
        authored=[each.id for each in found if authors_runner(each, machines) == runner],
        branches=await _pushed_branches(act, runner.project),
        test_for=runner.test_for,
        has_queue=has_queue,
        pushes=await pushes.unsettled(act, runner),
        **stored,
    )


def has_commit(runner: Runner, change: Change) -> bool:
    return change.pushed or change.clone == runner.id


def authors_runner(change: Change, machines: list[Runner]) -> Runner | None:
    """The one in the clone that it came from, or another of its person's, or one that tests for them."""
    willing = [
        each
        for each in machines
        if each.online and has_commit(each, change)
        if not {change.person, EVERYONE}.isdisjoint([each.person, *each.test_for])
    ]
    return min(
        willing, key=lambda each: (each.id != change.clone, each.person != change.person), default=None
    )


async def _pushed_branches(act: Act, project: str) -> list[OpenBranch]:
    return await act.rows(
        OpenBranch,
        """SELECT holder AS agent, work ->> 'branch' AS branch FROM tasks
           WHERE room = %(room)s AND project = %(project)s AND status IN ('claimed', 'blocked')
             AND work ->> 'branch' <> '' ORDER BY id LIMIT %(limit)s""",
        project=project,
        limit=_BRANCHES,
    )


async def _record_asking(act: Act, runner: Runner, given: SyncLanding) -> None:
    if await act.fetch(
        """UPDATE runners SET asking = %(asking)s
           WHERE room = %(room)s AND id = %(id)s AND asking IS DISTINCT FROM %(asking)s::jsonb
           RETURNING id""",
        asking=given.asking and msgspec.json.encode(given.asking).decode(),
        id=runner.id,
    ):
        act.announce(NeedsChanged(runner.person))


@handles(ops.ACCEPT_COMMANDS)
async def accept_commands(act: Act, given: AcceptCommands) -> gives.Done:
    # A seat's secret is in a file that an agent can read, so only a browser proves that it is the person.
    if act.caller.kind != "browser":
        raise Refusal(
            Code.FORBIDDEN,
            "Commands are accepted on the room's page, or with `agentroom up --accept-commands`.",
        )
    asked = await act.column(
        """UPDATE runners SET accepted = %(key)s
           WHERE room = %(room)s AND person = %(me)s AND asking ->> 'key' = %(key)s RETURNING id""",
        key=given.key,
        me=act.me,
    )
    if not asked:
        raise Refusal(Code.STALE, "No runner of yours asks about those commands now. They may have changed.")
    runners.ask_to_sync(act, asked[0])
    act.announce(NeedsChanged(act.me))
    return gives.Done(summary="Accepted. You are asked again if they change.")
