"""Ordinary slips with `agentroom join` lock nobody out."""

import pytest

pytestmark = pytest.mark.usefixtures("commands_in_process")


@pytest.fixture
def join(machine, clone):
    return lambda *flags, **more: machine.agentroom("join", "--agent", "other", *flags, cwd=clone, **more)


def agents(room):
    return {agent["name"]: agent["person"] for agent in room.sam.snapshot()["agents"]}


@pytest.mark.parametrize("part", ["url", "join"])
def test_a_whole_invitation_gives_the_code_and_the_hub(room, join, part):
    join("--code", room.sam.invite()[part], "--you", "Lee")
    assert agents(room) == {"lee-agent": "Lee"}


@pytest.mark.parametrize("pasted", ["{}", "agentroom join --pair {}"])
def test_a_pairing_code_given_as_the_code_needs_no_name(room, join, pasted):
    join("--hub", room.hub.url, f"--code={pasted.format(room.sam.pair()['code'])}")
    assert agents(room) == {"sam-agent": "Sam"}


def test_the_invitation_under_a_seated_name_gives_a_cure_that_works(room, join):
    flags = ("--hub", room.hub.url, "--you", "Sam", "--code")
    told = join(*flags, room.code, check=False).stderr
    assert 'in place of the join code. "Bring my agent" gives one' in told
    join(*flags, room.sam.in_browser().pair()["code"])
    assert agents(room) == {"sam-agent": "Sam"}


def test_a_sign_in_link_is_not_taken_for_a_code(room, join):
    assert "Bring my agent" in join("--code", room.sam.link, check=False).stderr


def test_an_agent_named_as_its_person_fails_without_waiting(room, join):
    room.sam.update_room(waiting_room=True)
    failed = join("--hub", room.hub.url, "--code", room.code, "--you", "Max", "--name", "max", check=False)
    assert failed.stderr.strip() == "The name 'Max' is your own. Give the agent another name."
