"""What runners find out about a change: a test result, a reason to wait or return, news of a pull request."""

import msgspec

from agentroom_hub.protocol import events, limits
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.change_texts import change_name, tell_comment
from agentroom_hub.protocol.changes import APPROVED, OPEN, BaseBranch, Change, LineComment
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.hiring import Runner
from agentroom_hub.protocol.landing import ForgeComment, ReportChange
from agentroom_hub.protocol.quoting import inline, quote, within
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.handlers import handles
from agentroom_hub.room.hiring import bases, runners
from agentroom_hub.room.landing import base_state, claims, pushes, stages, sync
from agentroom_hub.room.work import changes

# No member's name has a bracket, so an approval there can never pass for a member's.
_ON_THE_FORGE = " (GitHub)"


@handles(ops.REPORT_CHANGE)
async def report_change(act: Act, given: ReportChange) -> gives.Done:
    runner, change = await runners.by_id(act, act.caller.runner or ""), await changes.by_id(act, given.id)
    base = await bases.of(act, change.project)
    if not await _counts(act, runner, change, base, given):
        raise Refusal(Code.STALE, f"Change {change.id} has moved on.")
    if given.returned and change.is_going_round and change.stage == "review":
        # It stays where a person is asked to look at it.
        given.waits, given.returned = given.returned, ""
    with act.as_hub():
        before = msgspec.structs.replace(change)
        await _apply(act, runner, change, base, given)
        if given.landed_as:
            # If the queue pushed it, settling that push records its test run too.
            if not await pushes.includes(act, change):
                await stages.land(act, change, base, given.landed_as, None)
        elif given.closed:
            changes.withdraw(act, change, "Its pull request was closed.")
            text = f"The pull request of your {change_name(change)} was closed, so it is withdrawn."
            await stages.notify_author(act, change, text, wakes=False)
        elif given.returned and change.is_waiting:
            if _is_by_pull_request(change, base):
                change.last_returned = change.commit
            await stages.send_back(act, change, given.returned)
        elif change != before:
            changes.store(act, events.ChangeUpdated(change))
    return gives.Done()


def _is_by_pull_request(change: Change, base: BaseBranch) -> bool:
    return base.for_crew(change.crew_branch).rules.land == "pull-request"


async def _counts(act: Act, runner: Runner, change: Change, base: BaseBranch, given: ReportChange) -> bool:
    if (change.project, change.commit) != (runner.project, given.commit):
        return False
    if given.landed_as:
        # One that was withdrawn while it was being merged has landed all the same.
        return change.stage != "landed"
    if change.stage not in OPEN:
        return False
    if _is_by_pull_request(change, base):
        return runner == sync.authors_runner(change, await runners.in_project(act, change.project))
    if given.pull_request or given.approved_by or given.checks or given.comments or given.closed:
        return False
    if given.returned:
        await claims.check(act, runner)
        return change.stage in APPROVED and not (given.queue_run and change.untested_by)
    return True


async def _apply(act: Act, runner: Runner, change: Change, base: BaseBranch, given: ReportChange) -> None:
    if given.own_run and not change.own_run:
        change.own_run = base_state.stamp(act, runner, given.own_run)
        await _notify_of_failure(act, change, base)
    if given.queue_run:
        change.queue_run = base_state.stamp(act, runner, given.queue_run)
    change.sensitive = given.sensitive or change.sensitive
    change.checks = given.checks or change.checks
    if given.pull_request is not None:
        change.pull_request = given.pull_request
    await _relay(act, change, given.comments)
    if not change.is_waiting:
        return
    if given.waits is not None:
        changes.set_reason(change, given.waits)
    if given.approved_by is not None:
        change.approved_by = [each for each in change.approved_by if not each.endswith(_ON_THE_FORGE)]
        change.approved_by += [given.approved_by + _ON_THE_FORGE] if given.approved_by else []
    # Otherwise an agent could be asked to review a change that is just leaving review.
    if not (given.landed_as or given.closed or given.returned):
        await stages.follow_approval(act, base, change)


async def _notify_of_failure(act: Act, change: Change, base: BaseBranch) -> None:
    if (run := change.own_run) and not run.passed and change.stage == "review":
        cure = "They fail on the base branch too." if base.is_red else stages.mend_and_submit(change)
        text = (
            f"Tests fail on your {change_name(change)} ({run.summary}). "
            f"list_changes(id={change.id}) has the end of the log. {cure}"
        )
        await stages.notify_author(act, change, text, wakes=not base.is_red)


async def _relay(act: Act, change: Change, comments: list[ForgeComment]) -> None:
    """As many as fit in one message. The rest are still new, so the runner sends them again."""
    new = [each for each in comments if each.is_new_to(change)]
    if told := within(map(_tell_forge_comment, new), limits.COMMENTS_BYTES):
        for comment in new[: len(told)]:
            same_second = change.relayed_last if comment.at == change.relayed_until else []
            change.relayed_until, change.relayed_last = comment.at, [*same_second, comment.id]
        change.rounds = 0
        opening = f"There are new comments on the pull request of your {change_name(change)}."
        await stages.notify_author(act, change, "\n".join([opening, *told]), wakes=True)


def _tell_forge_comment(comment: ForgeComment) -> str:
    words = (
        tell_comment(LineComment(comment.path, comment.line, comment.text))
        if comment.path
        else quote(comment.text)
    )
    return f"{inline(comment.by)} wrote:\n{words}"
