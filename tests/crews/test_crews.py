"""Crews of scripted agents, with a real runner, real git and real tests."""

import pytest

from tests.support.crews import Crew, call, follow, plan, work
from tests.support.landing import Change, Developer, project_files
from tests.support.room import Room
from tests.support.runners import running
from tests.support.waiting import until

pytestmark = pytest.mark.processes

WAIT = 'touch "$HOME/begun"; until [ -e "$HOME/go" ]; do sleep 0.05; done'


@pytest.mark.parametrize("has_remote", [True, pytest.param(False, marks=pytest.mark.long)])
def test_work_gathers_on_the_crews_branch_and_reaches_main_as_one_change_for_a_person(sams, has_remote):
    if not has_remote:
        sams.git("remote", "remove", "origin")
    before = sams.push_to_main(project_files(land="squash"))
    up = sams.start_up().up
    follow(
        up,
        plan(
            {"title": "Models", "paths": ["models"]},
            {"title": "API", "paths": ["models", "api"], "depends_on": [1]},
        ),
        work(1, "echo one > models"),
        work(2, "cat models > api; echo two >> models"),
        ("with conflicts in `api`", ["!run echo both > api", call("submit_report", note="Merged.")]),
    )
    crew = Crew.hire(up).wait("proposed")
    assert "#2 API: planned, after #1" in up.run("crew", "show", "#1").stdout
    up.run("crew", "approve", "1")
    whole = Change(sams, crew.wait("delivered")["change"])
    assert sams.main == before
    assert "+two" in up.run("change", "diff", "2").stdout
    assert "+one" not in up.run("change", "diff", "2").stdout.partition("b/models")[2]

    sams.push_to_main({"api": "theirs\n"})
    first = whole["commit"]
    whole.approve()
    until(lambda: whole["commit"] != first, 60, crew.explain)

    # The next worker starts without the lead's merge, so the lead has one more to do.
    follow(
        up,
        ("adds to the goal", plan({"title": "More", "paths": ["api"]})[1]),
        work(3, "echo three >> api"),
        ("with conflicts in `api`", ["!run echo all > api", call("submit_report", note="Merged again.")]),
    )
    up.run("crew", "extend", "1", "And more")
    crew.wait("proposed")
    up.run("crew", "approve", "1")
    Change(sams, crew.wait("delivered")["change"]).land()
    crew.wait("finished")
    assert [sams.on_main("show", f"main:{each}") for each in ("models", "api")] == ["one\ntwo", "all"]
    assert sams.main in sams.runs("passed")
    until(lambda: not up.person.list_agents()["agents"], 60, crew.explain)
    assert [each.name for each in sams.machine.home.glob("agentroom-worktrees/*/*")] == ["_queue"]
    assert "Landed on `main`" in up.run("inbox").stdout
    assert sams.git("for-each-ref", "refs/agentroom/saved") == ""
    assert "worker" not in sams.on_main("branch")


@pytest.mark.long
def test_a_crew_outlives_a_stop_a_killed_runner_and_a_killed_hub(start_hub, machine, clone):
    hub = start_hub()
    sams = Developer(Room(hub).sam, machine, clone)
    sams.push_to_main(project_files(review="none"))
    up, begun = sams.start_up().up, machine.home / "begun"
    again = ("was cut short", work(1, WAIT, "touch a")[1])
    follow(
        up, plan({"title": "A"}, {"title": "B", "depends_on": [1]}), work(1, WAIT), again, work(2, "touch b")
    )
    crew = Crew(up, up.person.hire_crew(goal="At once")["id"]).wait("proposed")
    assert crew["branch"] == ""
    up.run("crew", "approve", "1")

    until(begun.exists, 60, crew.explain)
    up.run("crew", "stop", "1")
    until(lambda: not running(machine, "scripted_acp"), 60, crew.explain)
    begun.unlink()
    up.run("crew", "resume", "1")
    until(begun.exists, 60, crew.explain)

    up.kill()
    hub.kill()
    until(lambda: not running(machine, "scripted_acp"), 60)
    (machine.home / "go").touch()
    hub.start()
    up.start()
    crew.wait("finished")
    assert {"a", "b"} <= sams.files_on_main()
    assert [each["tries"] for each in crew.status["tasks"]] == [1, 1]


@pytest.mark.long
def test_a_worker_that_keeps_dying_is_replaced_and_what_it_wrote_is_saved(start_shop):
    sams = start_shop(review="none")
    first_only = 'if mkdir "$HOME/first"; then echo half > work; else echo whole > work; fi'
    dying = [
        "!run " + first_only,
        '!run grep -q half work && kill -9 "$PPID"',
        call("submit_task", note="Done"),
    ]
    follow(sams.up, plan({"title": "A"}), ("## Task #1\n", dying), ("cut short|not submitted", ["!die"]))
    crew = Crew.hire(sams.up, "--check-in", "END").wait("delivered")
    assert sams.on_main("show", f"{crew['branch']}:work") == "whole"
    assert crew.status["tasks"][0]["tries"] == 2
    (saved,) = until(lambda: sams.git("for-each-ref", "--format=%(refname)", "refs/agentroom/saved").split())
    assert sams.git("show", f"{saved}:work") == "half"
