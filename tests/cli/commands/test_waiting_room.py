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
