"""Today's package is installed over a release's, at the same paths, and nobody joins again."""

import json
import shutil
from contextlib import closing
from itertools import count

import pytest

from tests.release.hosts import McpServer, join_both, try_commit
from tests.support.advisors import PLAN, TASK, seat_panel
from tests.support.ports import reserved_port
from tests.support.relay import Relay
from tests.support.waiting import until

# What committing and resetting change, whoever does it.
GITS_OWN = {"objects", "logs", "index", "COMMIT_EDITMSG", "ORIG_HEAD"}
_numbers = count(1)


@pytest.fixture
def holder(room):
    """Another person's agent, which holds `web/`."""
    agent = room.seat("Kim").bring("holder")
    agent.claim_paths(paths=["web/"])
    return agent


def every_byte(home):
    """All but `~/.agentroom/`, where the person's seat outlasts their agents."""
    return {
        str(path.relative_to(home)): (path.lstat().st_mode, path.is_file() and path.read_bytes())
        for path in home.rglob("*")
        if not path.is_relative_to(home / ".agentroom")
        and not (".git" in path.parts and GITS_OWN & {*path.parts})
    }


def add_own_settings(machine, clone, hooks_folder):
    """Files that `join` changes or moves, in a layout that no formatter would give back."""
    files = {
        clone / "CLAUDE.md": "# Ours\r\nNo last newline",
        clone / "AGENTS.md": "# Ours\n\n\n",
        clone / ".claude/settings.local.json": '{ "hooks":{"Stop":[{"hooks":[]}]},\t"model":"opus" }',
        clone / ".codex/config.toml": "# Ours\nmodel   = 'gpt'\n",
        machine.home / ".claude.json": '{"numStartups":3}',
        hooks_folder / "pre-commit": '#!/bin/sh\necho "Our own hook ran" >&2\n',
    }
    for path, text in files.items():
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode())
    (hooks_folder / "pre-commit").chmod(0o755)


def assert_edits_are_refused(hosts, holder):
    for host in hosts:
        answer = host.edit("web/cart.js")
        assert holder.name in (answer.refusal or ""), answer


def assert_guarded(hosts, holder):
    """Before a call, after one, and at a commit."""
    assert_edits_are_refused(hosts, holder)
    for host in hosts:
        held, free = (f"{folder}/new-{next(_numbers)}.js" for folder in ("web", "src"))
        host.run_script(f"echo 1 > {held}; echo 1 > {free}")
        until(lambda: held in holder.inbox())  # noqa: B023
        until(lambda: holder.held().get(free) == host.name)  # noqa: B023
        for path in (held, free):
            (host.tree / path).unlink()

    machine, tree = hosts[0].machine, hosts[0].tree
    stopped = try_commit(machine, tree, "web/cart.js")
    assert (stopped.returncode, holder.name in stopped.stderr) == (1, True), stopped.stderr
    allowed = try_commit(machine, tree, "package.json")
    assert (allowed.returncode, allowed.stderr) == (0, "Our own hook ran\n")


@pytest.mark.parametrize("layout", ["plain", "linked worktree", "core.hooksPath"])
def test_a_joined_clone_stays_guarded_and_leave_restores_every_byte(
    layout, installation, today, room, holder, machine, clone
):
    tree, hooks_folder = clone, clone / ".git/hooks"
    if layout == "linked worktree":
        machine.git("worktree", "add", "--quiet", tree := machine.home / "side", cwd=clone)
    if layout == "core.hooksPath":
        machine.git("config", "core.hooksPath", (hooks_folder := clone / ".husky").name, cwd=clone)
    add_own_settings(machine, clone, hooks_folder)
    before = every_byte(machine.home)
    hosts = join_both(machine, clone, room, tree=tree)
    servers = [host.start_mcp_server() for host in hosts]
    for host in hosts:
        assert host.name in host.start()

    installation.install(today)

    # The released links end by themselves at any moment now, and a link that starts in the middle of a
    # command does not see what it has written. The next test tries all three guards through released links.
    assert_edits_are_refused(hosts, holder)
    machine.end_links()

    # The released MCP servers start today's links.
    for server in servers:
        assert holder.name in server.tool("list_leases")
    assert_guarded(hosts, holder)
    for server in servers:
        server.stop()
    machine.end_links()

    # With nothing of the release running, the hooks start them.
    assert_edits_are_refused(hosts, holder)

    for host in ("claude-code", "codex"):
        until((clone / f".git/agentroom/{host}.json").exists)
        shutil.rmtree(clone / ".agentroom" / host)
        until((clone / ".agentroom" / host / "agent.json").exists)
    assert_edits_are_refused(hosts, holder)
    for host in hosts:
        server = host.start_mcp_server()
        assert host.name in server.tool("briefing")
        server.stop()

    for host in hosts:
        machine.run("agentroom", "leave", "--name", host.name, cwd=tree)
    assert every_byte(machine.home) == before
    assert [agent["name"] for agent in room.sam.snapshot()["agents"]] == [holder.name]


def test_todays_hooks_and_tools_work_through_a_released_link_that_has_not_ended_yet(
    release, installation, today, room, holder, machine, clone
):
    add_own_settings(machine, clone, clone / ".git/hooks")
    hosts = join_both(machine, clone, room)
    machine.end_links()
    for host in hosts:
        # A link that is started from another copy of the release never notices the upgrade.
        server = McpServer(machine, [release.agentroom, "mcp", "--name", host.name], clone)
        server.tool("list_leases")
        server.stop()

    installation.install(today)

    assert_guarded(hosts, holder)
    assert holder.name in hosts[0].start_mcp_server().tool("list_leases")


def saved_by_links(machine):
    return "".join(file.read_text() for file in machine.home.glob(".agentroom/links/*/link.json"))


def test_the_home_folder_opens_whole(installation, today, room, holder, machine, clone, api):
    api.script["advisor"] = PLAN
    seat_panel(machine, "parallel_opinion", api.advisor("advisor"))
    with closing(Relay(room.hub.port)) as relay, reserved_port() as nobody:
        claude, codex = join_both(machine, clone, room, "--about", "The shop", "--no-activity", url=relay.url)
        machine.run("agentroom", "share", "src", "web", cwd=clone)
        machine.run("agentroom", "unshare", "web/cart.js", cwd=clone)
        machine.run("agentroom", "consult", "--task", TASK, "--name", claude.name, cwd=clone)
        (brief,) = clone.glob(".agentroom/consults/*/main_agent_brief.md")
        released_server = claude.start_mcp_server()
        request = room.sam.request(text="Use cents")["id"]
        assert "Use cents" in claude.refusal_of("package.json")

        relay.target = nobody
        relay.cut()
        released_server.tool("ack", ids=[request], note="Said while offline")
        assert claude.edit("src/offline.py").refusal is None
        until(lambda: "src/offline.py" in saved_by_links(machine))

        installation.install(today)
        machine.end_links()

        # With the hub away, only what the released link saved can say who holds it.
        assert holder.name in claude.edit("web/cart.js").context
        assert "src/offline.py" not in holder.held()
        relay.target = room.hub.port
        until(lambda: holder.held().get("src/offline.py") == claude.name)
        assert "Said while offline" in json.dumps(room.sam.list_events())

        assert machine.run("agentroom", "visible-files", cwd=clone).stdout == "src/api/orders.py\n"
        asker = room.sam.bring("asker", project="other")
        (excerpt, *_) = until(lambda: asker.ask_project(project="main", question="orders cart")["evidence"])
        assert excerpt["path"] == "src/api/orders.py"
        # Outside a clone, only the remembered seat can say which room is meant.
        machine.run("agentroom", "ask", "From my seat", "--to", holder.name)
        assert "From my seat" in holder.inbox()
        assert "Write to both tables first." in released_server.tool("consult", task=TASK, force=True)

        assert "The shop" in [project["about"] for project in room.sam.list_projects()["projects"]]
        assert "Use cents" in codex.refusal_of("package.json")
        assert room.sql("SELECT detail FROM activity WHERE room = %s", room.id) == []
        assert "Write to both tables first." in brief.read_text()
