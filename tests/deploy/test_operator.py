"""What an operator does: stop a hub, back it up, move it, and let an owner back in."""

import json
import socket
import stat
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.support.room import Member, Room
from tests.support.team import Teammate
from tests.support.waiting import until


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.long
def test_a_stopping_hub_answers_those_who_wait_for_messages(start_hub, redis_url, workers):
    room = Room(start_hub(WEB_CONCURRENCY=workers, REDIS_URL=redis_url))
    ada = room.sam.bring("ada")
    with ThreadPoolExecutor() as threads:
        # Only a call that has reached the hub locks the room, and so leaves its mark on the room's row.
        before = room.sql("SELECT xmax::text FROM rooms")
        waiting = threads.submit(ada.wait_for_messages, seconds=25)
        until(lambda: room.sql("SELECT xmax::text FROM rooms") != before)
        room.hub.stop()
        assert waiting.result()["messages"] == []
    assert "Traceback" not in room.hub.log.read_text()


@pytest.mark.long
def test_the_workers_of_a_killed_hub_give_up_its_port(start_hub, redis_url):
    hub = start_hub(WEB_CONCURRENCY=2, REDIS_URL=redis_url)
    hub.kill()

    def refuses():
        with socket.socket() as caller:
            return caller.connect_ex(("127.0.0.1", hub.port)) != 0

    until(refuses)


@pytest.mark.long
def test_a_backup_moves_a_hub_and_its_agents_follow(start_hub, machine, clone, tmp_path):
    old_data, new_data, file = tmp_path / "old", tmp_path / "new", tmp_path / "my rooms.dump"
    room = Room(start_hub("--data-dir", old_data, DATABASE_URL=None))
    agent = Teammate(room, machine, clone)
    assert agent.edit("web/cart.js").refusal is None
    machine.agentroom("hub", "backup", file, "--data-dir", old_data)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    agent.edit("src/api/orders.py")
    room.hub.stop()

    def refusal(*arguments):
        done = machine.agentroom("hub", *arguments, check=False)
        assert done.returncode == 1
        return done.stderr

    assert "exists" in refusal("backup", file, "--data-dir", old_data)
    assert "has rooms" in refusal("restore", file, "--data-dir", old_data)
    assert "holds no hub's data" in refusal("backup", "other.dump", "--data-dir", new_data)
    assert "nowhere is not a folder" in refusal("backup", "nowhere/rooms.dump", "--data-dir", old_data)
    (tmp_path / "cut").write_bytes(file.read_bytes()[:-200])
    assert "Nothing was changed" in refusal("restore", tmp_path / "cut", "--data-dir", new_data)
    assert "Restored 1 room." in machine.agentroom("hub", "restore", file, "--data-dir", new_data).stdout

    moved = start_hub("--data-dir", new_data, DATABASE_URL=None)
    assert room.sam.via(moved).held() == {"web/cart.js": agent.name}
    assert f"{agent.name} now uses {moved.url}" in machine.agentroom("repoint", moved.url, cwd=clone).stdout
    assert machine.agentroom("status").stdout.startswith('# Room "shop"')
    machine.agentroom("request", "Carry on.", cwd=clone)
    assert "Carry on." in until(lambda: agent.edit("web/cart.js").refusal)


def test_repoint_to_a_hub_that_does_not_know_the_room_changes_nothing(teammate, hubs):
    card = teammate.clone / ".agentroom/claude-code/agent.json"
    before = card.read_text()
    done = teammate.machine.agentroom("repoint", hubs[0].url, cwd=teammate.clone, check=False)
    assert "does not know you" in done.stderr
    assert card.read_text() == before


def test_repoint_names_the_seats_that_it_leaves_at_the_old_address(hub, machine):
    create = ("create-room", "--hub", hub.url, "--you", "Sam", "--json", "--name")
    _, blog = (json.loads(machine.agentroom(*create, name).stdout)["room"]["id"] for name in ("shop", "blog"))
    new = f"http://localhost:{hub.port}"
    assert f"repoint {new} --room {blog}" in machine.agentroom("repoint", new, "--room", "shop").stdout
    assert "still uses" not in machine.agentroom("repoint", new, "--room", blog).stdout


def test_owner_link_says_what_is_wrong_with_its_database(hub, machine):
    for change, cause in [
        ("dbname=absent", '"absent" does not exist'),
        ("dbname=template1", "No hub has used"),
    ]:
        url = f"{hub.database_url}{'&' if '?' in hub.database_url else '?'}{change}"
        done = machine.agentroom("hub", "owner-link", "shop", env={"DATABASE_URL": url}, check=False)
        (line,) = done.stderr.splitlines()
        assert cause in line


def test_the_operator_lets_a_locked_out_owner_back_in(hub, machine):
    room, twin = Room(hub, "Lost Keys"), Room(hub, "lost keys")
    room.seat("Kim")
    env = {"DATABASE_URL": hub.database_url, "PORT": str(hub.port)}
    unsure = machine.agentroom("hub", "owner-link", " LOST keys", env=env, check=False).stderr
    assert room.id in unsure
    assert twin.id in unsure

    link = json.loads(machine.agentroom("hub", "owner-link", room.id, "--json", env=env).stdout)["link"]
    (secret,) = httpx.get(link, trust_env=False).cookies.values()
    assert Member(hub.url, "Sam", secret).rotate_code()["code"] != room.code
