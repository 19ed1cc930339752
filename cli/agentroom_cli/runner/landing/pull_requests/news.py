"""What the state of a pull request means for its change. Nothing here calls GitHub or the hub."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime

from agentroom_cli.conversations.entries import sendable
from agentroom_cli.runner.landing.pull_requests.records import Check, PullRequest, Review, Writing
from agentroom_hub.protocol import limits
from agentroom_hub.protocol.changes import SHORT_COMMIT, Change, Checks
from agentroom_hub.protocol.landing import ForgeComment, ReportChange
from agentroom_hub.protocol.quoting import code, defuse, listed, shorten

_FAILED = ("FAILURE", "ERROR", "TIMED_OUT", "STARTUP_FAILURE")
_SKIPPED = ("SKIPPED", "NEUTRAL")
# These say nothing about the code, and only a person can get such a check going again.
_STOPPED = ("CANCELLED", "ACTION_REQUIRED", "STALE")
_LINK = re.compile(r"https?://[!-~]{1,300}")
_NOT_STARTED = datetime.max.replace(tzinfo=UTC)


def news_of(change: Change, pull: PullRequest, base: str, *, checks_may_start: bool) -> ReportChange:
    """Its `waits` is empty only if GitHub has nothing against merging the change's commit now."""
    news = ReportChange(id=change.id, commit=change.commit, pull_request=pull.url)
    news.checks, news.approved_by = "unknown", ""
    if pull.head == change.commit:
        news.checks = _result(_checks(pull), checks_may_start and change.checks != "none")
        news.approved_by = next(iter(_reviewers(pull, "APPROVED", of_head=True)), "")
    if pull.state == "CLOSED":
        news.closed = True
    elif pull.state == "MERGED":
        _add_merge(news, pull, base)
    elif mismatch := _mismatch(change, pull, base):
        news.waits = mismatch
    elif pull.is_in_merge_queue:
        news.waits = "It is in GitHub's merge queue."
    elif not (fault := _fault(change, pull)):
        news.waits = _obstacle(change, pull, news)
    elif change.last_returned == change.commit:
        news.waits = fault
    else:
        news.returned = fault
    return news


def _add_merge(news: ReportChange, pull: PullRequest, base: str) -> None:
    commits = {pull.head, *(each.commit.oid for each in pull.commits.nodes)}
    if pull.base != base or news.commit not in commits:
        # Without it, the next commit that is submitted gets a pull request of its own.
        news.pull_request = ""
        news.returned = (
            f"{pull.url} was merged into {code(pull.base)} at {pull.head[:SHORT_COMMIT]}, which does not put "
            f"this commit on {code(base)}. Merge in the latest {code(base)}."
        )
    elif pull.merge_commit:
        news.landed_as = pull.merge_commit.oid
    else:
        news.waits = "Its pull request is merged, but GitHub has yet to name the commit."


def _mismatch(change: Change, pull: PullRequest, base: str) -> str:
    if pull.head != change.commit:
        return (
            f"Its pull request is at {pull.head[:SHORT_COMMIT]}, which is not the commit that was submitted. "
            f"Submit {code(change.branch)} again, with whatever was pushed to it."
        )
    if pull.base != base:
        return f"Its pull request is now for {code(pull.base)}. Set it back to {code(base)}."
    return ""


def _fault(change: Change, pull: PullRequest) -> str:
    """What its author has to mend."""
    faults = []
    if not change.untested_by and (failed := [each for each in _checks(pull) if each.outcome in _FAILED]):
        faults.append(f"Checks failed on its pull request: {_tell_checks(failed)}.")
    if asking := _reviewers(pull, "CHANGES_REQUESTED", of_head=True):
        faults.append(f"{listed(asking)} asked for changes on its pull request.")
    if pull.merge_state_status == "DIRTY" or pull.mergeable == "CONFLICTING":
        faults.append(f"It conflicts with {code(pull.base)}. Merge that in.")
    elif pull.merge_state_status == "BEHIND":
        faults.append(f"GitHub wants it up to date with {code(pull.base)}. Merge that in.")
    return shorten(" ".join(faults), limits.CHANGE_NOTE_CHARACTERS)


def _obstacle(change: Change, pull: PullRequest, news: ReportChange) -> str:
    """What it has to wait for."""
    if pull.is_draft:
        return "Its pull request is a draft."
    if asking := _reviewers(pull, "CHANGES_REQUESTED", of_head=False):
        return f"It waits for {listed(asking)}, who asked for changes to an earlier commit."
    if not change.untested_by:
        if stopped := [each for each in _checks(pull) if each.outcome in _STOPPED]:
            return f"Checks were stopped, and need someone to run them: {_tell_checks(stopped)}."
        if news.checks == "unknown":
            return "It waits for the checks on its pull request."
        if news.checks == "none" and not (change.approved_by or news.approved_by):
            return "Its pull request's checks are absent or skipped, so a person must approve it."
    # UNSTABLE means that a check which GitHub does not require has not passed.
    if pull.merge_state_status in ("CLEAN", "HAS_HOOKS", *(["UNSTABLE"] if change.untested_by else [])):
        return ""
    if pull.review_decision in ("REVIEW_REQUIRED", "CHANGES_REQUESTED"):
        return "GitHub requires an approving review of its pull request."
    if pull.merge_state_status == "BLOCKED":
        return f"A rule of {code(pull.base)} on GitHub blocks the merge. Its pull request says which."
    return "It waits for GitHub to call its pull request clean."


def _checks(pull: PullRequest) -> list[Check]:
    """Those of its head. GitHub also lists the earlier runs of a check that ran again."""
    rollups = [each.commit.status_check_rollup for each in pull.checked.nodes if each.commit.oid == pull.head]
    every = [check for rollup in filter(None, rollups) for check in rollup.contexts.nodes]
    every.sort(key=lambda each: each.started_at or _NOT_STARTED)
    return list({(each.name, each.workflow): each for each in every}.values())


def _result(checks: list[Check], more_may_start: bool) -> Checks:
    outcomes = {each.outcome for each in checks}
    if not outcomes.isdisjoint(_FAILED):
        return "failed"
    if outcomes - {"SUCCESS", *_SKIPPED}:
        return "unknown"
    # GitHub itself lets a required check pass by being skipped.
    if "SUCCESS" in outcomes and all(each.outcome == "SUCCESS" for each in checks if each.is_required):
        return "passed"
    return "unknown" if more_may_start else "none"


def _tell_checks(checks: list[Check]) -> str:
    def tell(check: Check) -> str:
        return code(check.name) + (
            f" ({defuse(check.link)})" if check.link and _LINK.fullmatch(check.link) else ""
        )

    return listed(map(tell, checks), 5)


def _reviewers(pull: PullRequest, verdict: str, *, of_head: bool) -> list[str]:
    """The collaborators whose latest verdict is that one."""
    latest = {
        each.by: each
        for each in pull.reviews.nodes
        if each.is_collaborators and each.author_can_push_to_repository
        if each.state in ("APPROVED", "CHANGES_REQUESTED", "DISMISSED")
    }
    return [by for by, each in latest.items() if each.state == verdict and _is_of_head(each, pull) == of_head]


def _is_of_head(review: Review, pull: PullRequest) -> bool:
    """After a force-push, GitHub can show an earlier approval as one of the new head."""
    if not (review.commit and review.submitted_at and review.commit.oid == pull.head):
        return False
    return all(each.created_at < review.submitted_at for each in pull.force_pushes.nodes)


def new_comments(change: Change, pull: PullRequest) -> list[ForgeComment]:
    """What collaborators have written and its agent has yet to be told, the oldest first."""
    new = [each for each in _comments(pull) if each.text and each.is_new_to(change)]
    return sorted(new, key=lambda each: each.at)


def _comments(pull: PullRequest) -> Iterator[ForgeComment]:
    for comment in pull.comments.nodes:
        if comment.is_collaborators:
            yield _as_comment(comment, comment.created_at)
    for review in pull.reviews.nodes:
        # A line comment is older than its review, but nobody else can see it until that is submitted.
        if review.is_collaborators and (at := review.submitted_at):
            yield _as_comment(review, at)
            for each in review.comments.nodes:
                path, line = _fit(each.path, limits.PATTERN_CHARACTERS), each.line or each.original_line or 0
                yield ForgeComment(each.id, review.by, at, _fit(each.body), path, line)


def _as_comment(writing: Writing, at: datetime) -> ForgeComment:
    return ForgeComment(writing.id, writing.by, at, _fit(writing.body))


def _fit(text: str, most: int = limits.CHANGE_NOTE_CHARACTERS) -> str:
    return shorten(sendable(text).strip(), most)
