"""Lists changes, each with what holds it up."""

from agentroom_hub.protocol import limits
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.changes import Change
from agentroom_hub.protocol.diffs import ReadTestLog
from agentroom_hub.protocol.errors import Refusal
from agentroom_hub.protocol.landing import Changes, ListChanges
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.handlers import coordinates, handles
from agentroom_hub.room.core.long_calls import LongCall
from agentroom_hub.room.landing import reading, reviews
from agentroom_hub.room.views import landing
from agentroom_hub.room.work import changes

_LOG_END = 4 * limits.KIB


@handles(ops.LIST_CHANGES)
async def list_changes(act: Act, given: ListChanges) -> Changes:
    found = [await changes.by_id(act, given.id)] if given.id else await _page(act, given)
    state = await landing.read(act)
    return Changes(
        changes=found,
        bases=list(state.bases.values()),
        obstacles={each.id: obstacle for each in found if (obstacle := state.progress(each).obstacle)},
        reviews=await reviews.of(act, given.id) if given.id else [],
    )


async def _page(act: Act, given: ListChanges) -> list[Change]:
    return await act.rows(
        Change,
        f"""SELECT * FROM changes WHERE room = %(room)s AND commit = coalesce(%(commit)s, commit)
            ORDER BY NOT ({changes.IS_OPEN}), CASE WHEN {changes.IS_OPEN} THEN id ELSE -id END
            LIMIT %(limit)s OFFSET %(offset)s""",
        commit=given.commit,
        limit=limits.PAGE_ROWS,
        offset=given.offset,
    )


@coordinates(ops.LIST_CHANGES)
async def add_failed_log(call: LongCall[Changes], given: ListChanges) -> Changes:
    found = await call.run_handler()
    if given.id and (run := found.changes[0].failed_run):
        try:
            found.log = (await reading.fetch_log(call, ReadTestLog(run.key, given.id))).content[-_LOG_END:]
        except Refusal as refusal:
            found.no_log = refusal.reason
    return found
