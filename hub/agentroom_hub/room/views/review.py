"""What the views of a change and of a base branch show. Diffs and logs are fetched from a runner later."""

from msgspec import Struct

from agentroom_hub.protocol.changes import BaseBranch, Review
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.hiring import bases, runners
from agentroom_hub.room.landing import access, reviews
from agentroom_hub.room.views import landing
from agentroom_hub.room.views.landing import Progress
from agentroom_hub.room.work import changes


class ChangeDetail(Struct):
    progress: Progress
    # The commit whose diff is on the screen, and the earlier one that it is compared with, if any.
    commit: str
    since: str | None
    # Those that were submitted before `commit`, the latest last.
    earlier: list[str]
    reviews: list[Review]
    may_read: bool
    # A runner that can give its diff is online.
    has_runner: bool
    # It differs whenever the room learns that the base branch has moved.
    base_version: str


class BaseDetail(Struct):
    base: BaseBranch
    may_read: bool
    has_runner: bool


async def of_change(act: Act, id: int, commit: str | None, since: str | None) -> ChangeDetail:
    """Without `commit`, its latest."""
    change, state = await changes.by_id(act, id), await landing.read(act)
    submitted, commit = [*change.earlier, change.commit], commit or change.commit
    changes.check_submitted(change, commit, since)
    progress = state.progress(change)
    (landed,) = await act.column(
        "SELECT count(*) FROM changes WHERE room = %(room)s AND project = %(project)s AND stage = 'landed'",
        project=change.project,
    )
    return ChangeDetail(
        progress,
        commit,
        since,
        submitted[: submitted.index(commit)],
        await reviews.of(act, id),
        may_read=act.me in access.readers(act, change.project, state.machines),
        has_runner=any(each.online for each in state.runners_with(change)),
        base_version=f"{landed} {progress.base.run.commit if progress.base.run else ''}",
    )


async def of_base(act: Act, project: str) -> BaseDetail:
    base, machines = await bases.of(act, project), await runners.all_of(act)
    return BaseDetail(
        base,
        may_read=act.me in access.readers(act, base.project, machines),
        has_runner=any(each.online and each.project == base.project for each in machines),
    )
