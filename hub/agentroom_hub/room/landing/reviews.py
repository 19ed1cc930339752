"""A person's or an agent's verdict on one commit of a change."""

import msgspec

from agentroom_hub.protocol import events
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.change_texts import change_name, tell_review
from agentroom_hub.protocol.changes import OPEN, SHORT_COMMIT, BaseBranch, Change, Review
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.landing import ReviewChange
from agentroom_hub.protocol.quoting import listed
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.handlers import handles
from agentroom_hub.room.hiring import bases
from agentroom_hub.room.landing import access, pushes, reviewers, stages
from agentroom_hub.room.work import changes

_LATEST = 50


async def of(act: Act, change: int) -> list[Review]:
    """The oldest first."""
    query = """SELECT * FROM reviews WHERE room = %(room)s AND change = %(change)s
               ORDER BY id DESC LIMIT %(limit)s"""
    return (await act.rows(Review, query, change=change, limit=_LATEST))[::-1]


@handles(ops.REVIEW_CHANGE)
async def review_change(act: Act, given: ReviewChange) -> gives.Done:
    change = await changes.by_id(act, given.id)
    base = (await bases.of(act, change.project)).for_crew(change.crew_branch)
    await access.check(act, change.project)
    if len(given.commit) < SHORT_COMMIT or not change.commit.startswith(given.commit):
        raise Refusal(
            Code.STALE,
            f"Change {change.id} is at {change.commit[:SHORT_COMMIT]}, which is not the commit that you "
            "named. Read it as it is now, and review that.",
        )
    if change.stage not in OPEN:
        raise Refusal(Code.CONFLICT, f"Change {change.id} is {change.stage}.")
    if act.caller.agent:
        await _check_agent(act, change, base, given)
    if not given.accept:
        await pushes.check_not_under_way(act, change)
    review = _record(act, change, given)
    if not act.caller.agent:
        if change.is_going_round:
            changes.set_reason(change, "")
        change.rounds, change.rejected = 0, change.rejected or not given.accept
    if given.accept:
        _approve(act, change, untested=given.untested)
        await stages.follow_approval(act, base, change)
    else:
        changes.move(act, change, "returned")
        stages.forget_approvals(change)
        change.note, change.note_by = given.note, act.me
    changes.store(act, events.ChangeReviewed(change, review))
    await _notify_author(act, change, review)
    return gives.Done(summary=_summary(change, base))


async def _check_agent(act: Act, change: Change, base: BaseBranch, given: ReviewChange) -> None:
    if act.me == change.author or act.me in await stages.authors(act, change):
        raise Refusal(Code.FORBIDDEN, "An agent cannot review its own change.")
    if base.rules.review == "person" or given.untested or (given.accept and change.needs_person(base.rules)):
        raise Refusal(Code.FORBIDDEN, f"Only a person can decide that for change {change.id}.")
    if change.stage != "review":
        raise Refusal(Code.CONFLICT, f"Change {change.id} is {change.stage}, and no longer in review.")
    if (change.crew or act.crew) and act.me != change.reviewer:
        raise Refusal(Code.FORBIDDEN, f"You were not asked to review change {change.id}.")
    author = act.roster.agents.get(change.author)
    if author and author.host_name == act.roster.agents[act.me].host_name and act.me != change.reviewer:
        agents = await reviewers.available(act, change.project)
        if others := [each.name for each in agents if each.host_name != author.host_name]:
            raise Refusal(Code.FORBIDDEN, f"An agent of another host reviews it: {listed(others, 4)}.")


def _record(act: Act, change: Change, given: ReviewChange) -> Review:
    review = Review(
        id=act.next_id("review"),
        change=change.id,
        commit=change.commit,
        by=act.me,
        at=act.now,
        accept=given.accept,
        note=given.note,
        comments=given.comments,
    )
    act.put("reviews", review, comments=msgspec.json.encode(given.comments).decode())
    return review


def _approve(act: Act, change: Change, *, untested: bool) -> None:
    if change.stage == "returned":
        change.queue_run = None
    if change.stage == "returned" or untested:
        changes.set_reason(change, "")
    if act.caller.agent:
        change.agent_approval = act.me
    elif act.me not in change.approved_by:
        change.approved_by = [*change.approved_by, act.me]
    if untested:
        change.untested_by = act.me


async def _notify_author(act: Act, change: Change, review: Review) -> None:
    words = tell_review(review)
    if not review.accept:
        text = f"{act.me} has sent back your {change_name(change)}. {stages.mend_and_submit(change)}\n{words}"
        await stages.notify_author(act, change, text, wakes=True)
    elif words:
        text = f"{act.me} has approved your {change_name(change)} as it is. They add:\n{words}"
        await stages.notify_author(act, change, text, wakes=bool(review.comments))


def _summary(change: Change, base: BaseBranch) -> str:
    if change.stage == "returned":
        return f"Sent change {change.id} back to {change.author}."
    if base.rules.land == "pull-request":
        step = "It is merged once its pull request is clean."
    else:
        step = "It lands without a test run." if change.skips_tests(base.rules) else "It is in the queue."
    return f"Approved {change.commit[:SHORT_COMMIT]} of change {change.id}. {step}"
