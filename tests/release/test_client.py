"""A release's commands, hooks, MCP server and link work against today's hub."""

import json
import subprocess
from typing import get_args

from agentroom_hub.protocol.records import Host
from tests.release.hosts import ClaudeCode, Codex, try_commit
from tests.release.tour import Tour
from tests.support.room import Member, Room
from tests.support.waiting import until


def assert_each_link_connected_once(machine):
    """A link that cannot read a frame hangs up and connects again."""
    (log,) = machine.home.glob(".agentroom/links/*/log")
    assert log.read_text().count("Connected.") == 1
    assert "Traceback" not in log.read_text()


def watch(machine):
    printed = machine.tmp / "watch"
    with printed.open("w") as file:
        process = subprocess.Popen(
            ["agentroom", "watch"], cwd=machine.home, env=machine.env, stdout=file, stderr=file
        )
    machine.on_exit(process.wait)
    machine.on_exit(process.kill)
    return printed.read_text


def test_two_people_build_together_with_the_released_client(release, hub, new_machine, origin):
    sams, kims = new_machine("sam"), new_machine("kim")
    for machine in (sams, kims):
        machine.install("agentroom", release.agentroom)
    founding = ("create-room", "--hub", hub.url, "--name", "shop", "--you", "Sam", "--json")
    founded = json.loads(sams.run("agentroom", *founding).stdout)
    sam = Member(hub.url, "Sam", founded["seat"])
    rival = sam.bring("rival")
    rival.claim_paths(paths=["web/"])
    feed = watch(sams)
    claude = ClaudeCode(sams, sams.clone(origin))
    invited = ("--hub", hub.url, "--code", founded["code"], "--you", "Kim")
    codex = Codex(kims, kims.clone(origin), *invited, "--project", "api")
    claudes_tools, codexs_tools = claude.start_mcp_server(), codex.start_mcp_server()

    assert claude.name in claude.start()
    assert codex.name in codex.start()
    assert "rival" in claudes_tools.tool("briefing")
    assert "rival" in claude.edit("web/cart.js").refusal
    # A link also lets an edit through when its claim fails, but with a warning.
    allowed = claude.edit("notes.md")
    assert (allowed.refusal, allowed.warning) == (None, "")
    assert sam.held()["notes.md"] == claude.name
    stopped = try_commit(sams, claude.clone, "web/cart.js")
    assert (stopped.returncode, "rival" in stopped.stderr) == (1, True)

    request = json.loads(sams.run("agentroom", "request", "Use cents", "--json").stdout)
    for host, tools in ((claude, claudes_tools), (codex, codexs_tools)):
        assert "Use cents" in host.refusal_of("notes.md")
        tools.tool("ack", ids=[request["id"]], note=f"{host.name} will")
        assert host.edit("notes.md").refusal is None

    kims.run("agentroom", "share", "src", cwd=codex.clone)
    assert "orders = []" in claudes_tools.tool(
        "ask_project", project="api", question="Where are orders kept?"
    )
    assert "Where are orders kept?" in codexs_tools.tool("read_inbox")
    assert "orders = []" in claudes_tools.tool("read_project_file", project="api", path="src/api/orders.py")
    until(lambda: "Use cents" in feed() and "Where are orders kept?" in feed(), explain=feed)

    assert "rival" in sams.run("agentroom", "status", cwd=claude.clone).stdout
    sams.run("agentroom", "doctor", cwd=claude.clone)
    for machine in (sams, kims):
        assert_each_link_connected_once(machine)
    kims.run("agentroom", "leave", cwd=codex.clone)
    assert codex.name not in [agent["name"] for agent in sam.snapshot()["agents"]]


def test_done_works_as_released_in_a_project_where_others_submit(release, room, laptop, machine, clone):
    laptop.at_hub.sync_landing(rules={"configured": True, "has_test": True})
    machine.install("agentroom", release.agentroom)
    claude = ClaudeCode(machine, clone, "--hub", room.hub.url, "--pair", room.sam.pair()["code"])
    tools = claude.start_mcp_server()
    tools.tool("claim_task", id=room.sam.create_task(title="Cart", paths=["web/"])["id"])
    (clone / "web/cart.js").write_text("Not committed")
    assert "Task #1 is done" in tools.tool("update_task", id=1, status="done")
    assert room.sam.held() == {}


def test_the_release_reads_all_that_todays_hub_sends(release, today, hub, machine, clone):
    room = Room(hub)
    machine.install("agentroom", release.agentroom)
    claude = ClaudeCode(
        machine, clone, "--hub", hub.url, "--pair", room.sam.pair()["code"], "--project", "old"
    )
    feed = watch(machine)
    # Like a released link, this socket does not say which version it is.
    with room.sam.bring("listener").socket() as socket:
        for host in get_args(Host):
            room.sam.bring(f"any-{host}", host)
        tour = Tour(hub, room)
        last = room.sam.request(text="That is all")
        while socket.next().get("seq") != last["seq"]:
            pass

    known, frames = release.inspect("operations"), [*socket.frames, *tour.inquiries, *tour.events()]
    results = [(operation, result) for operation, result in tour.results if operation in known]
    assert release.inspect("unreadable", frames, results) == []
    until(lambda: "That is all" in claude.refusal_of("notes.md"))
    until(lambda: "That is all" in feed(), explain=feed)
    assert_each_link_connected_once(machine)

    # This test and others of this folder prove only as much as the tour covers.
    assert today.inspect("operations").keys() - dict(tour.results) == set(), "Call these in tour.py."
    assert set(today.inspect("event_tags")) - {each["kind"] for each in frames} == set(), (
        "Cause these in tour.py."
    )
