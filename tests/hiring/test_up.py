"""`agentroom up` and `down`, with the hub that `up` keeps on the machine."""

import json
import socket

import pytest

from tests.support.ports import reserved_port
from tests.support.room import http
from tests.support.runners import Up, configure, processes_of, running
from tests.support.waiting import until


def left_running(machine):
    return [each.cmdline() for each in processes_of(machine)]


def test_from_an_empty_home_to_a_hired_agent_and_on_after_ctrl_c(machine, clone):
    configure(machine)
    # These are the project's, and must not reach the hub.
    own = {"DATABASE_URL": "postgresql:///shop?host=/nowhere", "PORT": "no number"}
    with reserved_port() as port:
        # It stops after making the room, as it does on an early Ctrl-C.
        assert machine.agentroom("up", "--port", str(port), "--project", "?", cwd=clone, check=False).stdout
        up = Up(machine, clone, "--port", port, env=own)
        assert len(json.loads((machine.home / ".agentroom/seats.json").read_text())) == 1
        assert f'✓ Room "shop" at http://127.0.0.1:{port}, as sam' in up.output()
        assert "! codex cannot be hired: `codex` is not on the PATH. Install it" in up.output()
        assert http.get(up.link).status_code == 303
        http.cookies.clear()

        hired = json.loads(up.run("hire", "!say Pears", "--json").stdout)
        assert hired["branch"] == machine.git("branch", "--show-current", cwd=hired["worktree"])
        until(lambda: "agent: Pears" in up.run("agent", "log", hired["name"]).stdout)
        assert (
            up.git("status", "--porcelain")
            == machine.git("status", "--porcelain", cwd=hired["worktree"])
            == ""
        )

        again = up.run("up", "--no-browser").stdout
        assert "already running" in again
        assert "stop `agentroom up` and start it again" in again
        assert "\nReady" in again
        assert "`agentroom down` first" in up.run("up", "--allow", "ALL", check=False).stderr
        assert "another --port" in up.run("up", "--port", str(port + 1), check=False).stderr
        for follower in (f"agent log --follow {hired['name']}", "watch"):
            assert machine.run("sh", "-c", f"agentroom {follower} | head -c 1", cwd=clone).stdout

        up.stop()
        until(lambda: not left_running(machine), explain=lambda: left_running(machine))
        assert "Run `agentroom up`" in up.run("agent", "list", check=False).stderr
        up.git("remote", "set-head", "origin", "--delete")
        up.git("switch", "--detach")
        up.start()
        (agent,) = json.loads(up.run("agent", "list", "--json").stdout)["agents"]
        assert (agent["name"], agent["state"], agent["tokens"]) == (hired["name"], "parked", 100)
        up.run("agent", "say", hired["name"], "!recall")
        until(lambda: "agent: !say Pears" in up.run("agent", "log", hired["name"]).stdout)


@pytest.mark.long
def test_two_detached_runners_share_the_hub_which_outlasts_a_kill_and_stops_with_the_last(machine, origin):
    configure(machine)
    first, second = machine.clone(origin), machine.clone(origin, "other")
    with reserved_port() as port:
        try:
            for clone in (first, second):
                assert (
                    "\nReady"
                    in machine.agentroom(
                        "up", "--detach", "--no-browser", "--port", str(port), cwd=clone
                    ).stdout
                )
            (hub,) = running(machine, "--until-unused")
            machine.run("kill", "-9", str(hub))
            until(lambda: machine.agentroom("hire", cwd=first, check=False).returncode == 0, 60)
            assert "hub has stopped" not in machine.agentroom("down", cwd=first).stdout
            assert "No agent is in the room" in machine.agentroom("agent", "list", cwd=second).stdout
            assert "hub has stopped" in machine.agentroom("down", cwd=second).stdout
            until(lambda: not left_running(machine), explain=lambda: left_running(machine))
            assert "No runner is running" in machine.agentroom("down", cwd=second).stdout
        finally:
            for clone in (first, second):
                machine.agentroom("down", cwd=clone)


def test_what_is_wrong_with_the_place_is_said_before_anything_starts(machine, clone):
    machine.enter()

    def refusal(*flags, cwd=clone):
        return machine.agentroom("up", "--no-browser", *flags, cwd=cwd, check=False).stderr

    machine.git("init", "empty")
    assert "not in a git working tree" in refusal(cwd=machine.home)
    assert "The base branch main has no commit" in refusal(cwd=machine.home / "empty")
    assert "The base branch trunk has no commit" in refusal("--base", "trunk")
    assert "cannot be the name of a branch" in refusal("--base=--upload-pack=x")
    with socket.create_server(("127.0.0.1", 0)) as other:
        assert "Another program listens on port" in refusal("--port", str(other.getsockname()[1]))
    (machine.home / ".agentroom/agents.toml").write_text("[agents.mine]\ncomand = 'x'")
    assert "unknown field `comand`" in refusal()
    assert machine.git("status", "--porcelain", "--ignored", cwd=clone) == ""


@pytest.mark.long
def test_a_clone_that_has_joined_keeps_its_room_and_its_agent_and_leave_undoes_up(room, machine, clone):
    configure(machine)
    machine.agentroom(
        "join",
        "--hub",
        room.hub.url,
        "--pair",
        room.sam.pair()["code"],
        "--agent",
        "other",
        "--project",
        "web",
        cwd=clone,
    )
    up = Up(machine, clone)
    agent = up.hire()
    assert {each["project"] for each in room.sam.snapshot()["agents"]} == {"web"}
    assert "`agentroom agent retire" in machine.agentroom("leave", cwd=agent.tree, check=False).stderr
    assert "is a hired agent" in machine.agentroom("join", cwd=agent.tree, check=False).stderr

    assert "The hooks and tools stay" in up.run("leave").stdout
    assert [each["name"] for each in room.sam.snapshot()["agents"]] == [agent.name]
    assert agent.do("!say Still here") == "Still here"
    assert up.run("doctor").returncode == 0
    assert "`agentroom down` first" in up.run("leave", check=False).stderr

    tree = agent.tree
    up.run("down")
    assert str(tree) in up.run("leave").stdout
    assert room.sam.snapshot()["agents"] == []
    assert tree.is_dir()
    assert up.git("status", "--porcelain", "--ignored") == ""


@pytest.mark.long
def test_the_base_branch_is_fixed_by_the_first_runner_and_is_fetched_for_each_hire(
    up, room, new_machine, origin
):
    kims = new_machine("kim")
    configure(kims)
    clone = kims.clone(origin)
    kims.git("commit", "--allow-empty", "-m", "Newer", cwd=clone)
    kims.git("push", cwd=clone)
    up.git("commit", "--allow-empty", "-m", "Not pushed")
    agent = up.hire()
    assert agent.do("!run git log -1 --format=%s") == "Newer\n"
    assert "has not pushed: 1 of its commits" in agent.said()

    kims.git("switch", "-c", "feature", cwd=clone)
    kims.git("remote", "set-head", "origin", "--delete", cwd=clone)
    other = Up(kims, clone, "--hub", room.hub.url, "--code", room.code, "--you", "Kim")
    assert "Agents start from origin/main" in other.output()
