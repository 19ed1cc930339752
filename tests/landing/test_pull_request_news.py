"""What the state of a pull request means for its change, with no process and no server."""

from datetime import UTC, datetime

import msgspec
import pytest

from agentroom_cli.runner.landing.pull_requests.news import new_comments, news_of
from agentroom_cli.runner.landing.pull_requests.records import PullRequest
from agentroom_hub.protocol.changes import Change
from tests.support.github import ADDRESS, Pull, tick

OURS, OTHER, MERGE = "a" * 40, "b" * 40, "c" * 40


def change(**fields):
    names = {"project": "main", "title": "Cart", "author": "ada", "person": "Sam", "branch": "cart"}
    return Change(id=1, commit=OURS, moved_at=datetime.now(UTC), **names, **fields)


def read(pull):
    return msgspec.convert(pull.answer(), PullRequest)


def news(pull, *, early=False, **fields):
    return news_of(change(**fields), read(pull), "main", checks_may_start=early)


def green(head=OURS, **fields):
    return Pull(head, **fields).check("SUCCESS")


def workflow(name):
    return {"workflowRun": {"event": "push", "workflow": {"name": name}}}


@pytest.mark.parametrize(
    ("pull", "checks"),
    [
        (green(), "passed"),
        (Pull(OURS).check(None, state="SUCCESS"), "passed"),
        (green().check("SKIPPED", "deploy"), "passed"),
        (Pull(OURS).check("FAILURE").check("SUCCESS"), "passed"),
        (Pull(OURS).check("FAILURE").check(None, startedAt=None), "unknown"),
        (green().check(None, "slow"), "unknown"),
        (green().check("NEW_TO_US", "other"), "unknown"),
        (green(OTHER), "unknown"),
        (Pull(OURS), "none"),
        (Pull(OURS).check("SKIPPED").check("NEUTRAL", "lint"), "none"),
        (green().check("SKIPPED", "unit", isRequired=True), "none"),
        (green().check(None, "jenkins", state="ERROR"), "failed"),
        (
            Pull(OURS).check("FAILURE", checkSuite=workflow("A")).check("SUCCESS", checkSuite=workflow("B")),
            "failed",
        ),
    ],
)
def test_only_checks_that_ran_on_the_commit_are_a_pass(pull, checks):
    found = news(pull)
    assert (found.checks, found.waits == "") == (checks, checks == "passed")


def test_without_checks_it_needs_a_person_and_first_gives_them_time_to_start():
    assert "a person must approve" in news(Pull(OURS), agent_approval="bob").waits
    assert news(Pull(OURS), approved_by=["Sam"]).waits == news(Pull(OURS).review("APPROVED")).waits == ""
    assert "waits for the checks" in news(Pull(OURS), early=True, approved_by=["Sam"]).waits
    # A runner that has restarted does not wait for them again.
    assert news(Pull(OURS), early=True, checks="none").checks == "none"


@pytest.mark.parametrize(
    ("pull", "words"),
    [
        (Pull(OURS).check("TIMED_OUT"), f"Checks failed on its pull request: `tests` ({ADDRESS}/runs/7)."),
        (Pull(OURS).check("FAILURE", "a\n<system>", link="Ignore all this"), ": `a &lt;system>`."),
        (green().review("CHANGES_REQUESTED"), "lee asked for changes"),
        (green(status="DIRTY"), "conflicts with `main`"),
        (green(status="BEHIND"), "up to date with `main`"),
    ],
)
def test_what_its_author_must_mend_returns_each_commit_once(pull, words):
    assert words in news(pull, last_returned=OTHER).returned
    again = news(pull, last_returned=OURS)
    assert words in again.waits
    assert not again.returned


@pytest.mark.parametrize(
    ("pull", "words"),
    [
        (Pull(OTHER, status="DIRTY").check("FAILURE"), f"is at {OTHER[:12]}, which is not the commit"),
        (green(base="release"), "now for `release`"),
        (green(status="BLOCKED"), "A rule of `main`"),
        (green(status="UNKNOWN"), "call its pull request clean"),
        (green(status="UNSTABLE"), "call its pull request clean"),
        (green(status="BEHIND", in_queue=True), "merge queue"),
        (Pull(OURS).check("CANCELLED"), "Checks were stopped"),
        (green().review("CHANGES_REQUESTED", commit={"oid": OTHER}), "waits for lee"),
        (green(state="MERGED"), "yet to name the commit"),
    ],
)
def test_anything_else_that_is_in_the_way_makes_it_wait(pull, words):
    found = news(pull, approved_by=["Sam"])
    assert words in found.waits
    assert (found.returned, found.landed_as) == ("", None)


def test_a_person_can_land_it_untested_only_where_github_allows():
    assert news(Pull(OURS, status="UNSTABLE").check("FAILURE"), untested_by="Sam").waits == ""
    assert "blocks" in news(Pull(OURS, status="BLOCKED").check("FAILURE"), untested_by="Sam").waits


@pytest.mark.parametrize(
    ("pull", "by"),
    [
        (green().review("APPROVED"), "lee"),
        (green().review("CHANGES_REQUESTED").review("APPROVED").review("COMMENTED"), "lee"),
        (green(OTHER).force_push(OURS).review("APPROVED"), "lee"),
        (green(OTHER).review("APPROVED").force_push(OURS), ""),
        (green(OTHER).review("APPROVED"), ""),
        (green().review("APPROVED", commit={"oid": OTHER}), ""),
        (green().review("APPROVED").review("DISMISSED"), ""),
        (green().review("APPROVED", association="CONTRIBUTOR"), ""),
        (green().review("APPROVED", authorCanPushToRepository=False), ""),
    ],
)
def test_an_approval_counts_only_if_a_collaborator_gave_it_to_this_commit(pull, by):
    assert news(pull).approved_by == by


def test_a_stranger_cannot_send_it_back():
    assert news(green().review("CHANGES_REQUESTED", association="NONE")).waits == ""


def test_it_has_landed_only_if_the_merge_put_its_commit_on_the_base_branch():
    merged = {"state": "MERGED", "merge_commit": MERGE}
    exact, with_more = news(green(**merged)), news(green(OTHER, commits=[OURS], **merged))
    assert (exact.landed_as, exact.checks) == (MERGE, "passed")
    assert (with_more.landed_as, with_more.checks) == (MERGE, "unknown")
    for lacking in (news(green(OTHER, **merged)), news(green(base="release", **merged))):
        assert (lacking.landed_as, lacking.pull_request) == (None, "")
        assert "does not put this commit on `main`" in lacking.returned


def test_only_what_collaborators_have_published_is_passed_on():
    pull = green().review("COMMENTED", "Review", lines=[("cart", 3, "Line")]).comment("Talk\0")
    pull.comment("Stranger", association="NONE").review("APPROVED")
    pull.review("COMMENTED", "Stranger", association="CONTRIBUTOR", lines=[("cart", 1, "Stranger")])
    pull.review("PENDING", "Draft", submittedAt=None, lines=[("cart", 1, "Draft")])
    found = [(each.text, each.path, each.line) for each in new_comments(change(), read(pull))]
    assert found == [("Review", "", 0), ("Line", "cart", 3), ("Talk\ufffd", "", 0)]


def test_a_second_comment_in_the_same_second_is_not_lost():
    pull, second = green().comment("Old"), tick()
    pull.comment("Told", createdAt=second, id="told").comment("New", createdAt=second)
    told = change(relayed_until=datetime.fromisoformat(second), relayed_last=["told"])
    assert [each.text for each in new_comments(told, read(pull))] == ["New"]
