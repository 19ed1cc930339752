"""The commands that act as a person, and what all commands have in common."""

import json
import sys

import pytest

from agentroom_cli.errors import CommandError
from agentroom_cli.hub_api import read_address
from agentroom_cli.identity.seats import Seat
from tests.cli.joining import call, card, create_room, join
from tests.support.ports import reserved_port
from tests.support.room import Room
from tests.support.team import Teammate
from tests.support.waiting import until

pytestmark = pytest.mark.usefixtures("commands_in_process")


@pytest.mark.parametrize(
    ("typed", "address"),
    [
        (" HTTP://LocalHost:8787/ \n", "http://localhost:8787"),
        ("127.0.0.1:8787", "http://127.0.0.1:8787"),
        ("[::1]:8787", "http://[::1]:8787"),
        ("studio.local:8787", "http://studio.local:8787"),
        ("hub.example.com", "https://hub.example.com"),
        ("<https://hub.example.com:443/room/abc?x=1>", "https://hub.example.com"),
        ("http:/127.0.0.1:8787/api", "http://127.0.0.1:8787"),
        ("https//hub.example.com/link/ar_link_x", "https://hub.example.com"),
        ("httpd.local:8787", "http://httpd.local:8787"),
        ("https://example.com/rooms/", "https://example.com/rooms"),
    ],
)
def test_an_address_is_read_as_people_type_it(typed, address):
    assert read_address(typed) == address


@pytest.mark.parametrize("typed", ["", "my hub", "ftp://hub", "hub:port", "http://", "http://[", "a..b"])
def test_what_is_no_address_is_refused(typed):
    with pytest.raises(CommandError, match="not a hub's address"):
        read_address(typed)


def test_a_seat_is_shown_only_to_the_hub_that_issued_it():
    names = {"room": "r", "room_name": "Shop", "person": "Sam", "secret": "s", "codes": []}
    seat = Seat(hub="http://127.0.0.1:8787", aliases=["https://hub.example.com"], **names)
    assert seat.is_at("http://localhost:8787")
    assert seat.is_at("https://hub.example.com")
    assert not seat.is_at("https://other.example.com")


@pytest.mark.parametrize(
    ("arguments", "cure"),
    [
        (["stauts"], "status"),
        (["status"], "agentroom join"),
        (["mcp"], "inside your clone"),
        (["hub", "--port", "99999"], "--port"),
        (["join", "--name", "ada", "--agent", "emacs"], "claude-code"),
        (["request", ""], "empty"),
        (["request", "bump", "--version"], "--version"),
        (["pause", ""], "empty"),
    ],
)
@pytest.mark.processes
def test_a_mistake_gets_a_sentence_with_the_cure(machine, arguments, cure):
    done = machine.agentroom(*arguments, check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert cure in done.stderr
    assert "Traceback" not in done.stderr


def test_a_hub_that_is_not_running_is_named(machine):
    with reserved_port() as port:
        arguments = ("--hub", f"127.0.0.1:{port}", "--name", "Shop", "--you", "Sam")
        done = machine.agentroom("create-room", *arguments, check=False)
    assert done.stderr.startswith(f"The hub at http://127.0.0.1:{port} does not answer")


@pytest.mark.parametrize(
    ("address", "cure"),
    [("http://127.0.0.1:{}/shop", "path"), ("https://127.0.0.1:{}", "does not speak HTTPS")],
)
def test_a_slip_in_the_address_of_a_running_hub_is_named(machine, hub, address, cure):
    arguments = ("--hub", address.format(hub.port), "--name", "Shop", "--you", "Sam")
    assert cure in machine.agentroom("create-room", *arguments, check=False).stderr


@pytest.mark.parametrize("command", ["--help", "status"])
def test_quick_commands_load_neither_the_server_nor_mcp(machine, command):
    done = machine.run(sys.executable, "-X", "importtime", "-m", "agentroom_cli", command, check=False)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "cyclopts" in imported
    assert not imported & {"litestar", "psycopg", "mcp", "httpx", "websockets", "tomlkit"}


def test_ctrl_c_while_a_command_loads_prints_nothing(machine, tmp_path):
    (tmp_path / "cyclopts.py").write_text("raise KeyboardInterrupt")
    done = machine.run(sys.executable, "-m", "agentroom_cli", "status", cwd=tmp_path, check=False)
    assert (done.returncode, done.stderr) == (130, "")


def test_the_owner_can_act_before_any_join_and_picks_among_rooms(machine, hub):
    printed = machine.agentroom("create-room", "--hub", hub.url, "--name", "Shop", "--you", "Sam").stdout
    assert "agentroom join --hub" in printed
    assert machine.agentroom("status").stdout.startswith('# Room "Shop"')
    assert machine.agentroom("room").stdout.startswith(hub.url)

    create_room(machine, hub, "Blog")

    assert "--room" in machine.agentroom("status", check=False).stderr
    assert machine.agentroom("status", "--room", "blog").stdout.startswith('# Room "Blog"')


def test_a_person_steers_the_room_of_the_clone_that_they_are_in(machine, clone, hub):
    join(machine, clone, hub, "--code", create_room(machine, hub)["code"])
    create_room(machine, hub, "Blog")

    def agent_sees():
        return call(hub, card(clone)["token"], "snapshot").json()

    sent = json.loads(machine.agentroom("request", "Use", "cents.", "--json", cwd=clone).stdout)
    machine.agentroom("ask", "How far along?", "--to", "ada", cwd=clone)
    machine.agentroom("pause", cwd=clone)
    machine.agentroom("status", cwd=clone)

    snapshot = agent_sees()
    inbox = {each["message"]["text"]: (each["message"]["kind"], each["seen"]) for each in snapshot["inbox"]}
    assert inbox == {"Use cents.": ("request", False), "How far along?": ("question", False)}
    assert [request["id"] for request in snapshot["requests"]] == [sent["id"]]
    assert snapshot["agents"][0]["paused"]
    machine.agentroom("resume", "ada", cwd=clone)
    assert not agent_sees()["agents"][0]["paused"]


@pytest.mark.processes
def test_with_the_hub_away_resume_holds_here_and_reaches_the_hub_later(machine, clone, start_hub):
    room = Room(start_hub())
    teammate = Teammate(room, machine, clone)
    room.sam.pause()
    teammate.knows(room.sam)
    room.hub.kill()
    assert teammate.edit("README.md").refusal

    assert "does not answer" in machine.agentroom("resume", "kim-codex", cwd=clone, check=False).stderr
    assert "Resumed sam-claude on this machine" in machine.agentroom("resume", cwd=clone).stdout
    assert teammate.edit("README.md").refusal is None

    room.hub.start()
    until(lambda: not room.sam.snapshot()["agents"][0]["paused"])
