"""How a crew's tasks reach workers, reviewers and the base branch."""

import pytest

from tests.support.played_runner import PlayedRunner
from tests.support.room import refused

BOTH = ["claude-code", "codex"]


def needs(person):
    return [each["text"] for each in person.list_needs()["needs"]]


def test_each_ready_task_with_free_paths_gets_a_fresh_worker_up_to_the_size(room, ada, hire_crew):
    ada.claim_paths(paths=["a.py"])
    crew = hire_crew(size=2).start(
        "a", "b", {"title": "c", "paths": ["*.py"]}, {"title": "d"}, {"title": "e"}
    )
    assert crew.states == ["ready", "in work", "ready", "in work", "ready"]
    assert room.sam.held() == {"a.py": "ada", "b.py": crew.worker(2).name}
    first = crew.worker(2).name
    change = crew.submit(2)
    assert crew.states[1:] == ["in review", "ready", "in work", "ready"]
    crew.review(change)
    crew.push(change)
    assert crew.states == ["ready", "landed", "ready", "in work", "in work"]
    assert crew.end_retired() == [first]
    room.sam.change_crew(id=crew.id, size=3)
    ada.release_paths()
    assert crew.states == ["in work", "landed", "ready", "in work", "in work"]


def test_a_task_that_others_wait_for_goes_first(hire_crew):
    crew = hire_crew(size=1).start("a", "b", {"title": "c", "depends_on": [2]})
    assert crew.states == ["ready", "in work", "waits for #2"]


def test_a_crew_spreads_over_hosts_and_open_machines_and_thrifty_is_only_for_workers(room, kim, hire_crew):
    hosts = [{"name": "codex", "cheap_model": "small"}]
    with PlayedRunner(kim, id="cd" * 8, name="desk", open_to=["Sam"], hosts=hosts) as desk:
        crew = hire_crew(desk, agents=BOTH, thrifty=True).start("a", "b")
        crew.submit(1)
        found = {
            (each["role"], each["runner"][:2], each["host"], each["model"]) for each in crew.sync().values()
        }
    assert found == {
        ("lead", "ab", "claude-code", ""),
        ("worker", "ab", "claude-code", ""),
        ("worker", "cd", "codex", "small"),
        ("reviewer", "ab", "codex", ""),
    }


def test_another_hosts_reviewer_is_asked_once_the_tests_pass_and_a_return_goes_to_the_author(
    room, ada, hire_crew
):
    crew = hire_crew(agents=BOTH).start("a")
    author = crew.worker(1)
    assert crew.change(crew.submit(1, passed=None)["id"])["reviewer"] is None
    assert crew.change(crew.submit(1, passed=False)["id"])["reviewer"] is None
    assert (crew.states, needs(room.sam)) == (["tests fail"], [])
    change = crew.submit(1)
    reviewer = crew.change(1)["reviewer"]
    assert crew.sync()[reviewer]["host"] == "codex" != crew.sync()[author.name]["host"]
    for other in (ada, crew.lead):
        with refused("forbidden", "not asked to review"):
            other.review_change(**change, accept=True)
    crew.review(change, accept=False, note="No test")
    assert "> No test" in author.inbox()
    assert (crew.states, needs(room.sam)) == (["sent back"], [])
    crew.land(1)
    assert crew.change(1)["agent_approval"] == reviewer


def test_a_crews_agents_are_not_spent_on_other_peoples_changes(room, ada, laptop, hire_crew):
    crew = hire_crew().start("a")
    crew.submit(1)
    assert crew.change(laptop.submit(ada, "own")["id"])["reviewer"] is None


@pytest.mark.parametrize(
    ("review", "check_in", "has_test", "has_branch", "approver"),
    [
        ("agent", "plan", True, False, "reviewer"),
        ("agent", "plan", False, True, "reviewer"),
        ("person", "plan", True, True, "reviewer"),
        ("none", "plan", True, False, "nobody"),
        ("none", "each", True, False, "person"),
        ("agent", "each", True, False, "person"),
        ("agent", "end", True, True, "reviewer"),
        ("none", "end", True, True, "nobody"),
    ],
)
def test_a_crew_never_loosens_the_projects_review(
    room, hire_crew, review, check_in, has_test, has_branch, approver
):
    crew = hire_crew(review=review, check_in=check_in, rules={"has_test": has_test})
    crew.propose("a")
    assert crew["stage"] == ("working" if check_in == "end" else "proposed")
    if check_in != "end":
        room.sam.review_plan(id=crew.id, accept=True)
    change = crew.change(crew.submit(1)["id"])
    assert (
        change["crew_branch"] == crew["branch"] == (f"agentroom-crew/1-{room.id[:6]}" if has_branch else "")
    )
    assert change["stage"] == ("queued" if approver == "nobody" else "review")
    assert any(each["role"] == "reviewer" for each in crew.sync().values()) == (approver == "reviewer")
    assert bool(needs(room.sam)) == (approver == "person")


def test_what_agents_approve_for_a_crews_branch_cannot_be_pushed_to_the_base_branch(room, laptop, hire_crew):
    crew = hire_crew(review="person").start("a", "b")
    crew.review(change := crew.submit(1))
    with refused("stale"):
        laptop.land(change)
    crew.submit(2, sensitive=["agentroom.toml"])
    assert crew.change(2)["reviewer"] is None
    assert needs(room.sam) == ["Change 2 by worker-3 waits for a review: b"]


def test_a_crews_branch_frees_tasks_and_paths_for_it_alone_until_a_person_lands_it(room, ada, hire_crew):
    crew = hire_crew(check_in="end").start("a", {"title": "b", "paths": ["a.py"], "depends_on": [1]}, "c")
    outside = room.sam.create_task(title="Docs", depends_on=[1], assignee="ada")["id"]
    for waiter in (ada, other := crew.worker(3)):
        with refused("leased"):
            waiter.claim_edit(files=["a.py"])
    crew.land(1)
    assert "`a.py` is free now" in other.inbox()
    assert crew.states == ["on the crew's branch", "in work", "in work"]
    crew.land(2)
    crew.land(3)
    assert "free now" not in ada.inbox()
    crew.lead.release_paths()
    with refused("leased", "until the work of crew 1 has landed"):
        ada.claim_paths(paths=["a.py"], take_over=True)
    with refused("not_ready", "not landed yet"):
        ada.claim_task(id=outside)
    assert crew.lead.held() == {}

    with refused("invalid", "needs agentroom's client"):
        crew.lead.submit_report(note="Done")
    whole = crew.deliver()
    assert needs(room.sam) == [f"Change 4 by {crew.lead.name} waits for a review: Guest checkout"]
    room.sam.review_change(**whole, accept=False, note="Rename it")
    assert "submit_report(note=...) again" in crew.lead.inbox()
    crew.sync()
    assert crew["stage"] == "closing"
    room.sam.review_change(**(whole := crew.deliver("Renamed.")), accept=True)
    assert whole["id"] == 4
    crew.push(whole)
    assert (crew.states, crew["stage"], room.sam.held()) == (["landed"] * 3, "finished", {})
    told = ada.inbox()
    assert "`a.py` is free now" in told
    assert 'Task #4 "Docs" can be claimed now' in told


def test_adding_to_a_delivered_crew_takes_its_change_out_of_review(room, hire_crew):
    crew = hire_crew(check_in="end").start("a")
    crew.land(1)
    whole = crew.deliver()
    room.sam.extend_crew(id=crew.id, text="And gift cards")
    assert crew.change(whole["id"])["stage"] == "withdrawn"
    crew.start("b").land(2)
    room.sam.review_change(**(whole := crew.deliver()), accept=True)
    crew.push(whole)
    assert (crew.states, crew["stage"]) == (["landed"] * 2, "finished")


def test_the_lead_reports_at_the_end_and_the_records_say_what_landed(room, hire_crew):
    crew = hire_crew().start("a", "b", "c")
    crew.land(1)
    crew.worker(2).update_task(id=2, status="done")
    room.sam.update_task(id=3, status="cancelled")
    crew.sync(crew.lead.name)
    assert "Cancelled: #3. Done with no change: #2." in crew.told(crew.lead.name)[-1]
    crew.report(crew.lead.name, "working")
    crew.lead.submit_report(note="Everything landed.")
    assert crew.lead.name not in crew.end_retired()
    crew.report(crew.lead.name, "idle", cost=0.5)
    assert crew.end_retired() == [crew.lead.name]
    assert (crew.status["done"], crew.status["total"], crew.status["spent"]["dollars"]) == (2, 3, 0.5)
    (told,) = needs(room.sam)
    assert 'Landed on `main`: #1 "a".\nDone with no change: #2 "b".\nNot done: #3 "c".' in told


def test_cancelling_ends_its_tasks_and_changes_and_says_where_the_work_is(room, ada, hire_crew):
    crew = hire_crew(check_in="end").start("a", "b")
    crew.land(1)
    change = crew.submit(2)
    with refused("conflict", "cancel task #2"):
        room.sam.withdraw_change(id=change["id"])
    said = room.sam.cancel_crew(id=crew.id)["summary"]
    assert f'Only on `{crew["branch"]}`: #1 "a".\nNot done: #2 "b".' in said
    assert (crew.change(change["id"])["stage"], room.sam.held()) == ("withdrawn", {})
    crew.end_retired()
    assert crew.sync() == {}
    room.sam.update_task(id=2, status="open")
    assert "is yours" in ada.claim_task(id=2)["summary"]
