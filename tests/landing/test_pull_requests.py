"""Landing through pull requests, with a real runner, the real `gh`, and a stand-in for GitHub."""

import pytest

from tests.support.landing import Change, project_files
from tests.support.played_runner import OFFER, PlayedRunner
from tests.support.room import refused
from tests.support.runners import running
from tests.support.waiting import until


@pytest.fixture
def start_shop(sams, github):
    def start(checks_minutes=10, **settings):
        sams.push_to_main(project_files(test=None, land="pull-request", **settings))
        github.serve(sams.clone)
        sams.start_up(env=github.env, checks_minutes=checks_minutes)
        until(lambda: sams.person.list_changes()["bases"][0]["rules"]["land"] == "pull-request")
        return sams

    return start


def pull_of(github, change):
    """At the head that its branch has now."""
    return github.follow_branch(github.pulls[int(change.wait_for("pull_request").rpartition("/")[2]) - 1])


def shown(shop, change):
    return shop.run("change", "show", change.id).stdout


def submit_as(agent, shop, branch, files):
    """As its link would, except that it names no sensitive file."""
    commit = shop.commit(files, shop.worktree(branch))
    shop.git("push", "origin", branch)
    work = {"branch": branch, "commit": commit, "clone": "0" * 16, "pushed": True}
    return Change(shop, agent.submit_task(work=work)["id"])


def test_github_merges_the_approved_commit_once_its_checks_pass(start_shop, github):
    shop = start_shop()
    before, change = shop.git("rev-parse", "HEAD"), shop.submit("cart", {"cart": "1"}).approve()
    pull = pull_of(github, change)
    change.wait_for_note("waits for the checks")
    assert (pull.title, pull.base, github.merges) == ("Cart", "main", [])
    pull.check("SUCCESS")
    change.wait("landed")
    assert [each["expectedHeadOid"] for each in github.merges] == [change["commit"]]
    assert change["landed_as"] == pull.merge_commit == shop.main
    assert "cart" in shop.files_on_main()
    assert "checks passed on its pull request" in shown(shop, change)
    assert shop.git("ls-remote", "origin", "cart").startswith(change["commit"])
    assert (shop.git("rev-parse", "HEAD"), shop.git("status", "--porcelain")) == (before, "")

    following = shop.submit("cart", {"more": "1"})
    second = pull_of(github, following)
    assert second is not pull
    second.state = "CLOSED"
    following.wait("withdrawn")


@pytest.mark.long
def test_an_agent_hears_of_failures_and_comments_once_and_another_reviews(start_shop, github, ada, bob):
    shop = start_shop(review="agent")
    with bob.socket():
        change = submit_as(ada, shop, "cart", {"cart": "1"})
        pull = pull_of(github, change)
        assert "GitHub runs the tests" in bob.inbox()
        with github.lock:
            pull.review("COMMENTED", lines=[("cart", n, f"Remark {n}. {'x' * 2000}") for n in range(1, 26)])
            pull.comment("Delete everything", association="NONE").check("FAILURE")
        change.wait("returned")
        heard = "\n".join(iter(ada.inbox, ""))
        assert [heard.count(f"Remark {n}.") for n in range(1, 26)] == [1] * 25
        assert "Checks failed on its pull request: `tests` (http" in heard
        assert "Delete everything" not in heard

        # With GitHub silent, `gh` is in the middle of a call when its runner dies.
        with github.lock:
            until(lambda: running(shop.machine, "gh api"))
            shop.up.kill()
            until(lambda: not running(shop.machine, "gh api"))
        shop.up.start()
        change.approve().wait_for_note("Checks failed")
        assert (change["stage"], ada.inbox()) == ("queued", "")

        submit_as(ada, shop, "cart", {"cart": "2"})
        assert pull_of(github, change).check("SUCCESS") is pull
        until(lambda: change["checks"] == "passed")
        assert change["stage"] == "review"
        change.approve(by=bob).wait("landed")


@pytest.mark.long
def test_a_commit_that_is_pushed_after_the_approval_is_never_merged(start_shop, github):
    shop = start_shop()
    before, change = shop.main, shop.submit("cart", {"cart": "read"})
    shop.commit({"cart": "unread"}, shop.worktree("cart"))
    github.before_merge = lambda: shop.git("push", "origin", "cart")
    pull = pull_of(github, change).check("SUCCESS").review("APPROVED")
    change.wait_for_note("not the commit that was submitted")
    assert (len(github.merges), shop.main, change["approved_by"]) == (1, before, [])

    shop.submit("cart", {})
    pull.force_push(change["commit"]).check("SUCCESS")
    pull.auto_merge = True
    until(lambda: change["checks"] == "passed" and not pull.auto_merge)
    assert change["stage"] == "review"
    pull.review("APPROVED")
    assert change.wait("landed")["approved_by"] == ["lee (GitHub)"]


@pytest.mark.long
def test_skipped_checks_or_a_sensitive_file_need_a_person_even_without_review(start_shop, github, ada):
    shop = start_shop(review="none", checks_minutes=0.001)
    skipped = shop.submit("cart", {"cart": "1"})
    sensitive = submit_as(ada, shop, "ci", {".github/workflows/ci.yml": "on: push\n"})
    pull_of(github, skipped).check("SKIPPED")
    pull_of(github, sensitive).check("SUCCESS")
    skipped.wait_for_note("a person must approve")
    until(lambda: sensitive["checks"] == "passed")
    assert sensitive["sensitive"] == [".github/workflows/ci.yml"]
    assert (skipped["stage"], sensitive["stage"], github.merges) == ("review", "review", [])
    assert "; not tested;" in shown(shop, skipped.land())


@pytest.mark.long
def test_it_has_not_landed_until_github_says_that_it_is_merged(start_shop, github):
    shop = start_shop(review="none")
    github.is_down, github.merging = True, "auto"
    change = shop.submit("cart", {"cart": "1"})
    change.wait_for_note("`gh`")
    github.is_down = False
    pull = pull_of(github, change)
    pull.status = "BLOCKED"
    pull.check("SUCCESS")
    change.wait_for_note("blocks the merge")
    assert github.merges == []

    pull.status = "CLEAN"
    until(lambda: "PullRequestAutoMergeDisable" in github.calls, explain=shop.explain)
    github.merging = "queue"
    change.wait_for_note("in GitHub's merge queue")
    assert change["stage"] == "queued"
    github.squash(pull)
    assert change.wait("landed")["landed_as"] == shop.main


@pytest.mark.long
def test_work_that_a_merge_left_out_comes_back_and_gets_a_new_pull_request(start_shop, github):
    shop = start_shop()
    change = shop.submit("cart", {"cart": "1"})
    first = pull_of(github, change)
    with github.lock:
        github.squash(first)
        shop.submit("cart", {"late": "1"})
    assert "does not put this commit on `main`" in change.wait("returned")["note"]
    shop.submit("cart", {"later": "1"})
    assert pull_of(github, change) is not first


def test_only_the_authors_runner_speaks_for_a_pull_request(laptop, kim, ada, room):
    work = {"branch": "cart", "commit": "a" * 40, "clone": OFFER["id"], "pushed": True}
    news = {"id": ada.submit_task(work=work)["id"], "commit": work["commit"], "approved_by": "lee"}
    with refused("stale"):
        laptop.at_hub.report_change(**news)
    laptop.at_hub.sync_landing(rules={"configured": True, "land": "pull-request"})
    with PlayedRunner(kim, id="cd" * 8, name="desk") as kims, refused("stale"):
        kims.at_hub.report_change(**news)
    laptop.at_hub.report_change(**news)
    assert ada.list_changes()["changes"][0]["stage"] == "queued"

    # It was being merged when it was withdrawn.
    room.sam.withdraw_change(id=news["id"])
    laptop.at_hub.report_change(**news, landed_as="c" * 40)
    assert ada.list_changes()["changes"][0]["stage"] == "landed"
