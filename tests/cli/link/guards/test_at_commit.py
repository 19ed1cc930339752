"""The check at commit, and the git that neither it nor the look after a command may hold against an agent."""

import pytest

from tests.support.team import caught_up, join
from tests.support.waiting import until
from tests.support.working import by_hand, run, script

STOPPED = "`web/cart.js` is leased by kim-codex"


@pytest.fixture
def holder(teammate, rival, machine, clone):
    """Holds `web/`. Its change to `web/cart.js` is on origin/main, and ours is on the branch `ours`."""
    by_hand(
        machine,
        clone,
        """git switch -qc ours; echo ours > web/cart.js; git commit -qm Ours web
           git switch -q main; echo theirs > web/cart.js; git commit -qm Theirs web; git push -q
           git reset -q --keep HEAD^""",
    )
    teammate.hook("SessionStart", source="startup")
    rival.claim_paths(paths=["web/"])
    teammate.knows(rival)
    return rival


def assert_never_told(holder, teammate):
    """A link reports in order, so once a later change is leased, any notice would have come."""
    run(teammate, script(teammate.machine, "touch later"))
    until(lambda: "later" in holder.held())
    assert holder.inbox() == ""
    assert set(holder.held()) == {"web/**", "later"}


@pytest.mark.processes
def test_a_commit_of_anothers_file_is_stopped_until_it_is_left_out_or_a_person_overrides(
    teammate, holder, machine, clone
):
    run(teammate, script(machine, "echo 1 | tee -a README.md web/cart.js"))
    for commit in (
        "git commit -am All",
        "git commit -m One web/cart.js",
        "git add web && git commit --amend",
    ):
        stopped = run(teammate, commit, check=False)
        assert stopped.status == 1
        assert STOPPED in stopped.output
    assert "AGENTROOM_OVERRIDE=1 git commit" in stopped.output
    run(teammate, "git restore --staged -- web/cart.js && git commit -m Readme README.md")
    assert (
        "only they may run it" in run(teammate, "AGENTROOM_OVERRIDE=1 git commit -am A", check=False).refusal
    )
    by_hand(machine, clone, "AGENTROOM_OVERRIDE=1 git commit -m Cart web")


def test_a_commit_in_a_linked_worktree_is_checked_too(teammate, holder, machine, clone):
    by_hand(machine, clone, "git worktree add -q ../side; rm ../side/web/cart.js")
    assert STOPPED in run(teammate, "cd ../side && git commit -am Gone", check=False).output


@pytest.mark.parametrize(
    ("begin", "conclude"),
    [
        ("git pull --no-rebase origin main", "git commit --no-edit"),
        ("git pull --rebase origin main", "git commit -m Both && git rebase --continue"),
        ("git cherry-pick origin/main", "git cherry-pick --continue"),
        ("git merge --squash origin/main", "git commit -m Squashed"),
    ],
    ids=["merge", "rebase", "cherry-pick", "squash"],
)
def test_a_conflict_in_anothers_file_can_be_resolved_and_committed(teammate, holder, begin, conclude):
    run(teammate, "git switch ours")
    assert "CONFLICT" in run(teammate, begin, check=False).output
    assert teammate.edit("web/cart.js").refusal is None
    assert teammate.edit("web/other.js").refusal
    run(teammate, f"echo both > web/cart.js && git add web && {conclude}")
    assert run(teammate, "git show HEAD:web/cart.js").output == "both\n"
    assert teammate.edit("web/cart.js").refusal
    assert_never_told(holder, teammate)


def test_a_conflict_can_be_aborted_even_while_an_interrupt_is_pending(teammate, holder, room):
    run(teammate, "git switch ours")
    room.sam.request(text="Stop")
    teammate.knows(holder)
    assert "Stop" in run(teammate, "git status").told
    for action in ("merge", "rebase", "cherry-pick"):
        assert "CONFLICT" in run(teammate, f"git {action} origin/main", check=False).output
        run(teammate, f"git {action} --abort")


def test_a_stash_that_conflicts_can_be_resolved_and_committed(teammate, holder, machine, clone):
    by_hand(machine, clone, "echo stashed > web/cart.js; git stash -q; git pull -q")
    assert "CONFLICT" in run(teammate, f"git stash pop; {script(machine, 'true')}", check=False).output
    run(teammate, script(machine, "echo both > web/cart.js; git add web"))
    run(teammate, "git commit -m Both")
    assert_never_told(holder, teammate)


def test_what_git_brings_in_is_neither_reported_nor_stopped(teammate, holder, machine, clone):
    by_hand(machine, clone, "echo stashed > web/cart.js; git stash -q")
    # A refused command never ran, so it casts no doubt on the next.
    assert run(teammate, "echo 1 > web/cart.js", check=False).refusal
    for command in (
        "git stash pop && git commit -m Stashed web",
        "git revert --no-commit HEAD",
        "git commit -m Reverted",
        f"git merge --squash origin/main && {script(machine, 'true')}",
        "git commit -m Squashed",
        "git reset --soft HEAD^ && git commit -m Again",
    ):
        run(teammate, command)
    by_hand(machine, clone, "git checkout ours -- web; git commit -m 'By a person'")
    assert_never_told(holder, teammate)


def test_two_hosts_in_one_tree_refuse_each_others_edits_but_commit_together(teammate, room, machine, clone):
    neighbour = join(room, machine, clone, "codex")
    neighbour.claim_paths(paths=["web/"])
    caught_up(machine, neighbour)
    assert "leased by sam-codex" in teammate.edit("web/cart.js").refusal
    (clone / "web/cart.js").write_text("by the neighbour\n")
    run(teammate, script(machine, "echo 1 >> README.md"))
    until(lambda: "README.md" in neighbour.held())
    run(teammate, "git commit -m Both README.md web")
    assert neighbour.inbox() == ""
