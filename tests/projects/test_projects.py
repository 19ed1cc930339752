"""One room, several repositories, each with a real clone."""

import json

import pytest

from tests.projects.conftest import repository
from tests.support.room import refused
from tests.support.waiting import until


def test_leases_and_handovers_are_per_project(api, web):
    web.claim_paths(paths=["src/"])
    web.hand_over(branch="main", commit="ab", files=[{"path": "src/app.py", "reach": "pushed", "blob": "cd"}])
    api.knows(web)
    assert api.edit("src/app.py").refusal is None
    assert (api.at_hub.held(), web.held()) == ({"src/app.py": api.name}, {"src/**": web.name})
    assert "src/**" not in api.tool("briefing")
    with refused("conflict", "works in project api"):
        web.release_paths(to=api.name)


def test_join_warns_of_a_clone_with_no_history_in_common(room, teammate, origin, new_machine):
    def warnings(machine, clone, *flags):
        seat = ["--hub", room.hub.url, "--code", room.code, "--you", machine.name]
        agent = ["--name", f"{machine.name}-agent", "--agent", "other", "--json"]
        return json.loads(machine.agentroom("join", *seat, *agent, *flags, cwd=clone).stdout)["warnings"]

    kims, lees = new_machine("kim"), new_machine("lee")
    assert warnings(kims, kims.clone(origin)) == []
    other = repository(lees, "other", {"a": ""})
    assert "looks unrelated" in warnings(lees, other)[0]
    assert warnings(lees, other, "--project", "other") == []


def test_a_card_follows_commits_and_tests(api, web):
    api.machine.git("checkout", "-b", "pictures", cwd=api.clone)
    api.hook("UserPromptSubmit", prompt="Go on.")
    api.at_hub.claim_task(id=api.at_hub.create_task(title="Pictures")["id"])
    api.tool("report_tests", passed=False, summary="2 of 40 failed")
    until(lambda: "- api: Python; `pictures` at " in web.briefing()["text"])
    assert web.briefing()["text"].count('tests failed ("2 of 40 failed")') == 2
    with refused("forbidden", "in project api"):
        web.report_tests(passed=True, task=1)


@pytest.mark.processes
def test_a_link_follows_its_agent_to_another_project(api, kim, web):
    kim.bring("stays", project="api").claim_paths(paths=["db/"])
    web.claim_paths(paths=["src/"])
    api.knows(web)
    api.machine.agentroom(
        "join", "--name", api.name, "--agent", "claude-code", "--project", "web", cwd=api.clone
    )
    assert "web-agent" in api.edit("src/app.py").refusal
    assert api.edit("db/schema.sql").refusal is None
    assert web.held()["db/schema.sql"] == api.name
