"""The commands with which a person leads from a terminal."""

import json
import signal
import subprocess

import pytest

from tests.support.waiting import until
from tests.support.working import run


@pytest.fixture
def agentroom(teammate, machine, clone):
    return lambda *words, **options: machine.agentroom(*words, cwd=clone, **options)


def test_tasks_are_added_shown_edited_and_cancelled(agentroom, room, ada):
    agentroom("task", "add", "Sell", "pears", "--paths", "web/", "--paths", "api/", "--to", "ADA")
    second = json.loads(agentroom("task", "add", "Ship", "--after", "1", "--json").stdout)["id"]
    assert second == 2
    listed = agentroom("task", "list").stdout
    assert listed.splitlines()[0].split() == ["#1", "open", "for", "ada", "Sell", "pears"]
    assert "web/**, api/**" in agentroom("task", "show", "#1").stdout

    agentroom("task", "edit", "1", "--to", "", "--title", "Sell plums")
    agentroom("task", "cancel", "2")
    (first,) = room.sam.list_tasks(id=1)["tasks"]
    assert (first["title"], first["assignee"], first["paths"]) == ("Sell plums", None, ["web/**", "api/**"])
    assert "#2" in agentroom("task", "list", "--status", "Cancelled").stdout
    assert "Say what to change" in agentroom("task", "edit", "1", check=False).stderr
    assert "9" in agentroom("task", "show", "9", check=False).stderr


def test_a_lease_is_released_by_its_number_or_exact_path_and_never_by_a_file_under_it(agentroom, teammate):
    teammate.tool("claim_paths", paths=["web/", "README.md"])
    (wide,) = json.loads(agentroom("lease", "list", "web/cart.js", "--json").stdout)["leases"]
    assert f"{wide['id']} (web/**)" in agentroom("lease", "release", "web/cart.js", check=False).stderr
    agentroom("lease", "release", "./readme.md")
    agentroom("lease", "release", str(wide["id"]))
    assert agentroom("lease", "list").stdout == "Nobody holds such a file.\n"


def test_the_inbox_lists_what_needs_the_person_and_the_invitation_has_the_line_for_up(
    agentroom, teammate, room, ada
):
    assert agentroom("inbox").stdout == "Nothing waits for you.\n"
    ada.send_message(text="Which port?", to=teammate.at_hub.snapshot()["agents"][0]["person"])
    assert "Which port?" in agentroom("inbox").stdout
    invitation = agentroom("invite").stdout
    assert f"agentroom up --hub {room.hub.url} --code {room.code}" in invitation
    assert "Only this machine can reach" in invitation


def test_steering_an_agent_that_was_not_hired_says_why_it_cannot(agentroom, teammate):
    assert teammate.name in agentroom("agent", "list").stdout
    assert "was not hired" in agentroom("agent", "stop", teammate.name, check=False).stderr
    assert "agentroom up" in agentroom("hire", "Build it", check=False).stderr


def test_ctrl_c_in_a_hire_says_that_the_agent_stays(teammate, laptop, machine, clone):
    command = ["agentroom", "hire", "--name", "eve"]
    with subprocess.Popen(command, cwd=clone, env=machine.env, stderr=subprocess.PIPE, text=True) as hire:
        until(lambda: laptop.at_hub.sync_runner()["hires"])
        laptop.report("eve", "setting up", detail="Making its worktree.")
        hire.stderr.readline()
        hire.send_signal(signal.SIGINT)
        assert "`agentroom agent retire 'eve'` ends it" in hire.stderr.read()


def test_an_agents_shell_may_list_but_not_speak_as_its_person(teammate):
    def refusal(words):
        return run(teammate, f"false && agentroom {words}", check=False).refusal

    personal = ["up", "down", "hire x", "inbox", "invite", "task add x", "task cancel 1", "lease release 1"]
    personal += [f"agent {each} x" for each in ("say", "stop", "park", "retire", "retry", "log")]
    personal += ["agent allowed", "task --room list add x"]
    assert [words for words in personal if not refusal(words)] == []
    assert [refusal(words) for words in ("task list", "task show 1", "lease list", "agent list")] == [
        None
    ] * 4
