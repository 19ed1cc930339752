import signal
import subprocess

import pytest

from tests.support.room import refused


@pytest.fixture
def joining(room, machine, clone):
    room.sam.update_room(waiting_room=True)
    flags = [
        "--hub",
        room.hub.url,
        "--code",
        room.code,
        "--you",
        "Lee",
        "--name",
        "lee-codex",
        "--agent",
        "codex",
    ]
    with subprocess.Popen(
        ["agentroom", "join", *flags],
        cwd=clone,
        env=machine.env,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A shell that runs the tests in the background has them ignore Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert "Waiting for its owner" in process.stderr.readline()
        yield process
        process.kill()


def test_join_waits_until_the_owner_lets_its_person_in(room, joining):
    room.sam.admit(name="Lee")
    assert 'lee-codex is in room "shop"' in joining.communicate()[0]


def test_join_installs_nothing_for_one_who_is_turned_away(room, joining, machine, clone):
    room.sam.remove(name="Lee")
    assert "not let in" in joining.communicate()[1]
    assert joining.returncode == 1
    assert machine.git("status", "--porcelain", "--ignored", cwd=clone) == ""


def test_ctrl_c_leaves_the_waiting_room(room, joining):
    joining.send_signal(signal.SIGINT)
    assert "left the waiting room" in joining.communicate()[1]
    with refused("not_found"):
        room.sam.admit(name="Lee")


@pytest.mark.parametrize(
    ("end", "told"),
    [
        (lambda room: room.sam.delete_room(name="shop"), "has been deleted"),
        (lambda room: room.sql("DELETE FROM knocks WHERE room = %s", room.id), "has lapsed"),
    ],
)
def test_join_says_why_its_wait_has_ended(room, joining, end, told):
    end(room)
    assert told in joining.communicate()[1]


@pytest.mark.parametrize(
    ("flags", "agent"),
    [((), "lee-codex"), (("--name", "lee-codex"), "lee-codex"), (("--name", "wren"), "wren")],
)
def test_a_join_whose_terminal_was_closed_resumes(room, joining, machine, clone, flags, agent):
    joining.kill()
    joining.wait()
    room.sam.admit(name="Lee")
    again = ("--hub", room.hub.url, "--code", room.code, "--you", "lee", "--agent", "codex", *flags)
    machine.agentroom("join", *again, cwd=clone)
    assert [each["name"] for each in room.sam.snapshot()["agents"]] == [agent]
    assert "ar_ticket" not in (machine.home / ".agentroom/tickets.json").read_text()
