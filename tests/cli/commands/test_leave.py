"""`agentroom leave`, run as a person runs it."""

import json

import pytest

from tests.cli.joining import call, card, create_room, join, roster
from tests.support.waiting import until

pytestmark = pytest.mark.usefixtures("commands_in_process")


@pytest.fixture
def room(machine, clone, hub):
    room = create_room(machine, hub)
    join(machine, clone, hub, "--code", room["code"])
    return room


def assert_nothing_is_left(machine, clone):
    assert machine.git("status", "--porcelain", "--ignored", cwd=clone) == ""
    for path in (
        clone / ".agentroom",
        clone / ".claude",
        clone / ".git/agentroom",
        machine.home / ".claude.json",
    ):
        assert not path.exists()


def is_running(machine, pid):
    return "agentroom" in machine.run("ps", "-ww", "-o", "args=", "-p", str(pid), check=False).stdout


@pytest.mark.processes
def test_leaving_frees_the_leases_stops_the_link_and_undoes_the_join(machine, clone, hub, room):
    call(hub, card(clone)["token"], "claim_paths", paths=["web/**"]).raise_for_status()
    (link,) = machine.link_pids()
    assert is_running(machine, link)

    machine.agentroom("leave", cwd=clone / "web")

    assert roster(hub, room) == (["Sam"], {})
    assert call(hub, room["seat"], "list_leases").json()["leases"] == []
    until(lambda: not is_running(machine, link))
    assert_nothing_is_left(machine, clone)


def test_of_two_agents_only_the_one_named_leaves(machine, clone, hub, room):
    join(machine, clone, hub, name="cy", agent="codex")
    assert "--name: ada, cy" in machine.agentroom("leave", cwd=clone, check=False).stderr

    machine.agentroom("leave", "--name", "CY", cwd=clone)

    assert roster(hub, room)[1] == {"ada": "Sam"}
    assert [file.name for file in clone.glob("[AC]*.md")] == ["CLAUDE.local.md"]


def test_a_removed_agent_can_still_leave(machine, clone, hub, room):
    call(hub, room["seat"], "remove", name="ada").raise_for_status()
    assert "no longer knows" in machine.agentroom("leave", cwd=clone).stdout
    assert_nothing_is_left(machine, clone)


def test_an_agent_whose_files_were_cleaned_away_can_still_leave(machine, clone, room):
    machine.git("clean", "-fdx", cwd=clone)
    assert json.loads(machine.agentroom("leave", "--json", cwd=clone).stdout)["hub_told"] is True
    assert_nothing_is_left(machine, clone)


def test_with_the_hub_down_leaving_works_and_says_what_is_left(machine, clone, start_hub):
    hub = start_hub()
    join(machine, clone, hub, "--code", create_room(machine, hub)["code"])
    hub.kill()

    assert "ada is still in the room" in machine.agentroom("leave", cwd=clone).stdout
    assert_nothing_is_left(machine, clone)
