"""What is noticed after a command, and what an agent is never refused."""

import json
import time

import pytest

from tests.support.team import Teammate
from tests.support.waiting import until
from tests.support.working import by_hand, run, script


@pytest.fixture
def holder(teammate, rival):
    rival.claim_paths(paths=["web/"])
    teammate.knows(rival)
    return rival


def test_what_a_script_adds_changes_and_deletes_is_leased_and_what_was_there_is_not(teammate, rival, machine):
    by_hand(machine, teammate.clone, "echo '*.log' > .gitignore; echo mine > notes.txt")
    # A hook can be quicker than the tick of the file system's clock, within which a change counts as new.
    until(lambda: time.time() - (teammate.clone / "notes.txt").stat().st_ctime > 0.03)
    teammate.hook("SessionStart", source="startup")
    run(teammate, script(machine, "echo 1 | tee 'new é.py' README.md build.log; rm -r src"))
    until(lambda: set(rival.held()) >= {"new é.py", "README.md", "src/api/orders.py"})
    assert len(rival.held()) == 3


@pytest.mark.processes
def test_a_file_written_and_committed_by_one_command_is_still_noticed(teammate, holder, machine):
    writes = script(machine, "echo 1 | tee -a README.md web/cart.js")
    run(teammate, f"{writes} && git commit --no-verify -qam Both")
    assert "`web/cart.js`, which you hold, changed in sam-claude's clone" in until(holder.inbox)
    assert holder.held()["README.md"] == "sam-claude"
    run(teammate, "git push -q")
    until(lambda: "README.md" not in holder.held())


def test_a_script_run_in_a_linked_worktree_is_noticed_there(teammate, holder, machine):
    run(teammate, "git worktree add -q ../side")
    run(teammate, f"cd ../side && {script(machine, 'echo 1 >> web/cart.js')}")
    assert "`web/cart.js`, which you hold" in until(holder.inbox)


def test_a_formatter_leases_nothing_and_each_holder_gets_one_notice(teammate, holder, room, machine):
    other = room.seat("Lee").bring("lee-codex", "codex")
    other.claim_paths(paths=["src/"])
    teammate.knows(other)
    run(teammate, script(machine, "for n in {1..100}; do echo 1 | tee web/$n.js src/$n.py $n.md; done"))
    for agent in (holder, other):
        (notice,) = until(lambda: agent.read_inbox()["messages"])  # noqa: B023
        assert "changed in sam-claude's clone" in notice["text"]
    assert set(holder.held()) == {"web/**", "src/**"}


@pytest.mark.parametrize(("count", "leased"), [(20, 20), (21, 0)])
def test_a_command_leases_at_most_twenty_files(teammate, rival, machine, count, leased):
    run(teammate, script(machine, f"touch {{1..{count}}}.py"))
    run(teammate, script(machine, "touch last"))
    until(lambda: "last" in rival.held())
    assert len(rival.held()) == leased + 1


def test_every_way_to_undo_a_change_to_anothers_file_passes(teammate, holder, machine, clone):
    for undo in (
        "git restore --staged --worktree -- web/cart.js",
        "git checkout HEAD -- web",
        "git show HEAD:web/cart.js > web/cart.js",
        "cd web && git show HEAD:./cart.js >cart.js",
    ):
        (clone / "web/cart.js").write_text("changed\n")
        (clone / "web/new.js").touch()
        run(teammate, f"rm web/new.js && {undo}")
        assert machine.git("status", "--porcelain", "web", cwd=clone) == ""
    assert run(teammate, "git show HEAD:README.md > web/cart.js", check=False).refusal
    assert run(teammate, "git show HEAD:web/cart.js >> web/cart.js", check=False).refusal


def test_an_edit_that_the_host_made_in_spite_of_a_refusal_is_noticed(teammate, holder, clone):
    assert teammate.edit("web/cart.js").refusal
    (clone / "web/cart.js").write_text("x")
    teammate.hook("PostToolUse", tool_name="Write", tool_input={"file_path": str(clone / "web/cart.js")})
    assert "`web/cart.js`, which you hold" in until(holder.inbox)
    assert "git restore" in until(lambda: teammate.look().context)
    assert (clone / "web/cart.js").read_text() == "x"


@pytest.mark.processes
def test_a_link_that_was_shut_down_does_not_trust_the_leases_that_it_saved(teammate, rival, room, machine):
    assert teammate.edit("web/cart.js").refusal is None
    teammate.hook("Stop")
    teammate.knows(rival)
    machine.end_links()
    # The hub may still be recording the link's last calls.
    until(lambda: not any(each["connected"] for each in room.sam.snapshot()["presence"]))
    until(lambda: room.silence("sam-claude", 60) or "sam-claude" in rival.head()["away"])
    rival.claim_paths(paths=["web/cart.js"], take_over=True)
    assert "kim-codex took over your lease" in teammate.edit("web/cart.js").refusal


def test_two_agents_that_wait_on_each_other_are_both_told(teammate, room, new_machine, origin):
    kims = new_machine("kim")
    kim = Teammate(room, kims, kims.clone(origin))
    teammate.edit("a.py")
    kim.edit("b.py")
    assert teammate.edit("b.py").refusal
    assert kim.edit("a.py").refusal
    for agent in (teammate, kim):
        until(lambda: "are waiting on each other" in agent.look().context)  # noqa: B023


@pytest.mark.processes
def test_a_command_that_outlives_its_link_is_accounted_for_by_the_next(teammate, holder, machine, clone):
    call = {"tool_name": "Bash", "tool_input": {"command": script(machine, "true")}, "tool_use_id": "long"}
    teammate.hook("PreToolUse", **call)
    (state,) = machine.home.glob(".agentroom/links/*/link.json")
    until(lambda: json.loads(state.read_text())["unscanned_since"])
    (clone / "web/cart.js").write_text("pears\n")
    machine.end_links()

    teammate.hook("PostToolUse", **call)

    assert "web/cart.js" in until(holder.inbox)
