"""A crew never spins or stalls in silence."""

import pytest

from tests.support.played_crew import PlayedCrew
from tests.support.played_runner import PlayedRunner, new_run
from tests.support.room import refused
from tests.support.waiting import until


def needs(person):
    return " ".join(each["text"] for each in person.list_needs()["needs"])


def rest(crew, name, times=1):
    """Gives what it is told meanwhile."""
    before = len(crew.told(name))
    for _ in range(times):
        crew.sync(name)
    return crew.told(name)[before:]


@pytest.mark.parametrize("state", ["idle", "failed"])
def test_a_worker_that_stops_or_dies_is_nudged_twice_and_then_replaced_on_another_host(hire_crew, state):
    crew = hire_crew(agents=["claude-code", "codex"]).start("a")
    first = crew.worker(1).name
    crew.report(first, state)
    assert ["task #1 is not submitted" in each for each in rest(crew, first, 3)] == [True, True]
    hires, second = crew.sync(), crew.worker(1).name
    assert hires[first]["retired_by"]
    assert hires[second]["host"] == "codex"
    assert "An earlier worker did not finish it" in crew.told(second)[0]
    assert crew.status["tasks"][0]["tries"] == 2


def test_one_that_has_reason_to_wait_is_left_alone(room, ada, laptop, hire_crew):
    crew = hire_crew(size=5).start(*"abcde")
    submitted, waiting, asking, stopped, woken = map(crew.worker, range(1, 6))
    crew.submit(1)
    ada.claim_paths(paths=["shared.py"])
    with refused("leased"):
        waiting.claim_edit(files=["shared.py"])
    asking.send_message(to=["Sam"], text="Cents or euros?")
    room.sam.stop_agent(agent=stopped.name)
    for agent in (submitted, waiting, asking, stopped):
        assert rest(crew, agent.name) == []
    assert f"Sam has stopped {stopped.name}" in needs(room.sam)

    known = laptop.at_hub.sync_runner()["last_message"]
    crew.lead.send_message(to=[woken.name], text="Use cents")
    assert laptop.at_hub.sync_runner(resting=[laptop.key_of(woken.name)], last_message=known)["orders"] == []

    for agent in (asking, stopped):
        room.sam.prompt_agent(agent=agent.name, text="Cents")
        assert len(rest(crew, agent.name)) == 1


def test_a_task_that_keeps_failing_stops_the_crew_before_its_worker_is_woken_again(room, laptop, hire_crew):
    crew = hire_crew(tries=3).start("a")
    worker = crew.worker(1).name
    for _ in range(3):
        assert not crew.sync()[worker]["on_hold"]
        crew.submit(1, passed=False)
    assert laptop.at_hub.sync_runner()["wakes"] == []
    assert all(each["on_hold"] for each in crew.sync().values())
    assert needs(room.sam) == 'Crew 1 is stopped. Task #1 "a" has had 3 tries, and has not landed.'
    assert "6 tries" in room.sam.resume_crew(id=crew.id)["summary"]
    assert [each["agent"] for each in laptop.at_hub.sync_runner()["wakes"]] == [worker]


def test_workers_that_never_submit_use_up_the_tries_and_no_more(hire_crew):
    crew = hire_crew(tries=2).start("a")
    for _ in range(2):
        rest(crew, crew.worker(1).name, 3)
    assert "has had 2 tries" in crew["stopped"]
    assert sum(each["role"] == "worker" for each in crew.sync().values()) == 2


def test_a_replacement_takes_up_the_change_that_came_back(hire_crew):
    crew = hire_crew().start("a")
    change = crew.submit(1, passed=False)
    assert "list_changes(id=1) says why" in rest(crew, crew.worker(1).name, 3)[0]
    assert "read_diff(id=1)" in crew.told(crew.worker(1).name)[0]
    assert crew.submit(1)["id"] == change["id"]


def test_three_that_wait_in_a_circle_are_told_how_to_end_it_and_then_one_gives_way(room, hire_crew):
    crew = hire_crew().start(*"abc")
    workers = [crew.worker(each) for each in (1, 2, 3)]
    for worker, file in zip(workers, ["b.py", "c.py", "a.py"], strict=True):
        with refused("leased"):
            worker.claim_edit(files=[file])
    assert f'release_paths(paths=["a.py"], to="{workers[2].name}")' in rest(crew, workers[0].name, 3)[0]
    assert crew.states == ["waits for #2", "in work", "in work"]
    assert "`a.py` is free now" in workers[2].inbox()


def test_a_usage_limit_hires_nobody_more_on_that_login_and_reaches_the_crews_person(room, kim, hire_crew):
    with PlayedRunner(
        kim, id="cd" * 8, name="desk", open_to=["Sam"], hosts=[{"name": "codex"}], max_agents=1
    ) as desk:
        crew = hire_crew(desk, agents=["codex"], size=2).start(*"abcd")
        held = crew.worker(2).name
        assert crew.runner_of(held) is desk
        crew.report(held, "limit reached")
        assert f"{held}: limit reached" in needs(room.sam)
        room.sam.change_crew(id=crew.id, size=3)
        assert crew.runner_of(crew.worker(3).name) is not desk
        crew.report(crew.worker(3).name, "limit reached")
        room.sam.change_crew(id=crew.id, size=4)
        assert crew.states == ["in work", "in work", "in work", "ready"]
        assert "It cannot hire" in needs(room.sam)
    until(lambda: f"desk is offline, with {held}" in str(crew.status["troubles"]))


def test_a_set_up_that_fails_is_not_tried_by_worker_after_worker(room, hire_crew):
    crew = hire_crew(size=1).start("a", "b")
    crew.report(first := crew.worker(1).name, "failed", started=False)
    room.sam.change_crew(id=crew.id, size=2)
    assert crew.states == ["in work", "ready"]
    room.sam.retire_agent(agent=first)
    assert crew.states == ["in work", "in work"]


def test_a_blocked_task_goes_to_the_lead_and_then_to_its_person(room, laptop, hire_crew):
    crew = hire_crew().start("a")
    worker, lead = crew.worker(1), crew.lead.name
    assert (
        "your lead is told" in worker.update_task(id=1, status="blocked", note="Which currency?")["summary"]
    )
    assert rest(crew, worker.name) == []
    assert '"Which currency?"' in rest(crew, lead)[0]
    crew.lead.send_message(to=[worker.name], text="Cents")
    assert worker.name in [each["agent"] for each in laptop.at_hub.sync_runner()["wakes"]]
    assert needs(room.sam) == ""
    assert len(rest(crew, lead, 8)) == 3
    assert f"{lead} gets no further" in needs(room.sam)
    assert "Which currency?" in needs(room.sam)
    room.sam.prompt_agent(agent=lead, text="Drop it")
    assert needs(room.sam) == ""
    crew.lead.update_task(id=1, status="cancelled")
    assert crew.end_retired() == [worker.name]


def test_a_lead_without_a_plan_is_nudged_and_one_that_is_gone_is_replaced_on_resuming(room, hire_crew):
    crew = hire_crew()
    crew.lead.claim_edit(files=["scratch.py"])
    crew.lead.create_task(title="a")
    assert ["plan is not handed in" in each for each in rest(crew, crew.lead.name, 6)] == [True] * 4
    assert "gets no further" in needs(room.sam)
    assert room.sam.held() == {}
    room.sam.retire_agent(agent=crew.lead.name)
    crew.end_retired()
    assert "is gone. Resuming it hires another" in needs(room.sam)
    room.sam.resume_crew(id=crew.id)
    assert "An earlier lead has begun" in crew.told(crew["lead"])[0]


def test_a_reviewer_that_gives_no_verdict_leaves_that_change_to_a_person(room, hire_crew):
    crew = hire_crew().start("a", "b")
    crew.submit(1)
    reviewer = crew.agent(crew.change(1)["reviewer"]).name
    assert len(rest(crew, reviewer, 3)) == 2
    assert "Change 1 by worker-2 waits for a review" in needs(room.sam)
    assert crew.change(crew.submit(2)["id"])["reviewer"] == reviewer


def test_waiting_for_what_is_outside_the_crew_is_said(room, ada, hire_crew):
    ada.claim_paths(paths=["a.py"])
    outside = room.sam.create_task(title="Design")["id"]
    hire_crew().start("a", {"title": "b", "depends_on": [outside]})
    assert "#3 waits for #1, which the crew does not have. #2 waits for `a.py`, which ada holds." in needs(
        room.sam
    )


@pytest.mark.parametrize(
    ("used", "words"),
    [
        ({"cost": 1.5, "tokens": 9_000_000}, r"spent \$3 of its budget of \$2"),
        ({"tokens": 1_500_000}, "used 3,000,000 of its budget of 2,000,000 tokens"),
    ],
)
def test_the_budget_counts_agents_that_are_gone_and_stops_the_crew_until_it_is_raised(
    room, hire_crew, used, words
):
    crew = hire_crew(budget=2, size=1).start(*"abc")
    crew.report(crew.worker(1).name, "idle", **used)
    crew.land(1)
    crew.end_retired()
    change = crew.submit(2)
    crew.review(change)
    crew.report(worker := crew.worker(2).name, "working", **used)
    crew.push(change)
    assert crew.states == ["landed", "landed", "ready"]
    assert crew.sync()[worker]["on_hold"]
    with refused("conflict", "is stopped. Resume that first"):
        room.sam.prompt_agent(agent=crew.lead.name, text="Go on")
    with refused("conflict", words):
        room.sam.resume_crew(id=crew.id)
    room.sam.resume_crew(id=crew.id, budget=4)
    assert crew.states == ["landed", "landed", "in work"]


def test_a_refusal_in_a_round_stops_the_crew_and_not_its_runner(room, laptop, hire_crew):
    crew = hire_crew()
    crew.propose("a")
    room.sql(
        "INSERT INTO people (room, name, tier, colour) SELECT %s, n::text, 'viewer', 1 FROM "
        "generate_series(1, 498) n",
        room.id,
    )
    room.sam.review_plan(id=crew.id, accept=True)
    assert crew.states == ["ready"]
    assert "at most 500 people and agents" in crew["stopped"]


@pytest.mark.parametrize("fails_first", [True, False])
def test_a_retired_worker_whose_tests_fail_is_replaced(room, laptop, hire_crew, fails_first):
    crew = hire_crew().start("a")
    first = crew.worker(1).name
    change = crew.submit(1, passed=False if fails_first else None)
    room.sam.retire_agent(agent=first)
    crew.end_retired()
    if not fails_first:
        laptop.at_hub.report_change(**change, own_run=new_run(change["commit"], passed=False))
    assert "read_diff(id=1)" in crew.told(crew.worker(1).name)[0]


def test_a_worker_that_gives_up_on_its_failing_tests_wakes_the_lead(hire_crew):
    crew = hire_crew().start("a")
    crew.submit(1, passed=False)
    crew.worker(1).update_task(id=1, status="blocked", note="No database")
    crew.sync(crew.lead.name)
    assert "No database" in crew.told(crew.lead.name)[-1]
    crew.submit(1)
    assert [crew.status["tasks"][0]["task"][each] for each in ("status", "note")] == ["claimed", ""]


def test_the_owner_is_told_of_a_crew_that_has_lost_its_person_and_its_machine(room, kim):
    with PlayedRunner(kim, id="cd" * 8, name="tower") as tower:
        PlayedCrew(tower)
    room.sam.remove(name="Kim")
    assert "None of its machines is in the room" in str(room.sam.list_needs()["needs"])
