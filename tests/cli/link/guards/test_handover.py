"""Handing files over through git, between two clones."""

import pytest

from tests.support.team import Teammate
from tests.support.waiting import until
from tests.support.working import by_hand, run

FILE = "src/api/orders.py"


@pytest.fixture
def heir(room, new_machine, origin):
    """kim-claude, who edits the file next."""
    machine = new_machine("kim")
    return Teammate(room, machine, machine.clone(origin))


def take_task(teammate):
    teammate.tool("create_task", title="Orders", paths=["src/"])
    teammate.tool("claim_task", id=1)


def where(room):
    return [(each["path"], each["branch"], each["reach"]) for each in room.sam.snapshot()["handovers"]]


def work(room):
    return room.sam.snapshot()["tasks"][0]["work"]


@pytest.mark.processes
def test_a_task_finished_early_says_so_and_its_record_follows_the_work_out(
    teammate, heir, room, machine, clone
):
    take_task(teammate)
    run(teammate, f"git switch -c orders && echo 1 >> {FILE}")
    assert f"`{FILE}` uncommitted" in teammate.tool("update_task", id=1, status="done")
    run(teammate, "git commit -m Orders src && git switch main")
    until(lambda: work(room)["unpushed"] == [FILE])

    heir.knows(room.sam)
    answer = heir.edit(FILE)
    assert answer.refusal is None
    assert "not pushed yet: sam-claude changed `src/api/orders.py` on branch `orders`" in answer.context

    by_hand(machine, clone, "git push -q origin orders")
    until(lambda: where(room) == [(FILE, "orders", "pushed")])
    commit = machine.git("rev-parse", "orders", cwd=clone)
    assert work(room) == {
        "branch": "orders",
        "commit": commit,
        "files": [FILE],
        "uncommitted": [],
        "unpushed": [],
        "landed": False,
        "on_crew_branch": False,
    }
    heir.knows(room.sam)
    assert "git fetch --all" in heir.edit(FILE).refusal
    assert heir.edit(FILE).refusal is None


@pytest.mark.parametrize(
    "arrival",
    [
        "git merge origin/orders",
        "git merge --squash origin/orders; git commit",
        "git cherry-pick ..origin/orders",
    ],
    ids=["merged", "squashed", "rebased"],
)
def test_a_change_counts_as_had_however_it_arrived(teammate, heir, room, machine, clone, arrival):
    by_hand(machine, clone, f"seq 20 > {FILE}; git commit -qm Longer src; git push -q; git switch -qc orders")
    # The second round replaces a line of the first, which a squash then leaves no trace of.
    for edit in ("s/^20$/draft/", "s/^draft$/final/"):
        run(teammate, f"sed -i '{edit}' {FILE} && git commit -m Orders src && git push origin orders")
        until(lambda: not room.sam.held())
    by_hand(heir.machine, heir.clone, f"git pull -q; sed -i 1d {FILE}; git commit -qm Other src; {arrival}")
    heir.knows(room.sam)
    assert where(room) == [(FILE, "orders", "pushed")]
    answer = heir.edit(FILE)
    assert (answer.refusal, answer.context) == (None, "")


def test_a_fetched_or_half_merged_change_does_not_count_as_had(teammate, heir, room):
    run(teammate, f"echo 1 >> {FILE} && git commit -m One src && echo 2 >> {FILE} && git commit -m Two src")
    run(teammate, "git rm web/cart.js && git commit -m Gone && git push origin HEAD:review")
    until(lambda: len(where(room)) == 2)
    by_hand(heir.machine, heir.clone, "git fetch -q; git merge -q origin/review~2")
    heir.knows(room.sam)
    for path in (FILE, "web/cart.js"):
        assert "on branch `review`" in heir.edit(path).refusal


@pytest.mark.parametrize(
    ("enter", "leave"),
    [
        ("git switch -qc orders", "git switch main"),
        ("git worktree add -q ../orders && cd ../orders", "cd ../shop && git worktree remove ../orders"),
    ],
    ids=["branch", "worktree"],
)
def test_a_lease_ends_with_the_push_though_the_agent_leaves_the_branch_at_once(teammate, room, enter, leave):
    folder = run(teammate, f"{enter} && pwd").output.strip()
    run(teammate, f"echo 1 >> {FILE}", cwd=folder)
    assert FILE in room.sam.held()
    run(teammate, f"git commit -m Orders src && git push origin orders && {leave}", cwd=folder)
    until(lambda: not room.sam.held())
    assert where(room) == [(FILE, "orders", "pushed")]


@pytest.mark.parametrize("put_aside", ["git stash", "git commit -m Mine src"])
def test_a_lease_outlasts_a_visit_to_another_branch(teammate, room, machine, clone, put_aside):
    old = "GIT_COMMITTER_DATE='2020-01-01 12:00' git commit -qm Other src"
    by_hand(machine, clone, f"git switch -qc other; echo other > {FILE}; {old}; git push -q origin other")
    run(teammate, f"git switch main && echo mine >> {FILE}")
    run(teammate, f"{put_aside} && git switch other")
    run(teammate, "echo 1 >> README.md && git commit -m Readme README.md && git push origin other")
    until(lambda: "README.md" not in room.sam.held())
    assert FILE in room.sam.held()


def test_a_finished_task_names_the_branch_of_its_work_and_not_the_one_checked_out(teammate, room):
    take_task(teammate)
    run(teammate, "git switch -c orders && echo 1 >> README.md")
    run(teammate, "git commit -m Readme README.md && git push origin orders")
    until(lambda: where(room))
    run(teammate, "git switch main")
    teammate.tool("update_task", id=1, status="done")
    assert (work(room)["branch"], work(room)["files"]) == ("orders", ["README.md"])


def test_a_file_released_with_its_change_uncommitted_gets_a_reminder(teammate, room):
    run(teammate, f"echo 1 >> {FILE}")
    assert "Commit and push" in teammate.tool("release_paths", paths=[FILE])
    assert where(room) == [(FILE, "main", "uncommitted")]
    run(teammate, f"git restore {FILE}")
    until(lambda: where(room) == [(FILE, "main", "pushed")])
