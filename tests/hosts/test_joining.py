"""What `join` installs works in the real hosts, wherever they start, and `leave` takes it away."""

import json
import re

import pytest

from tests.support.agents import ClaudeCode, Codex, tool, write
from tests.support.team import join


@pytest.fixture
def clone(machine, origin):
    return machine.clone(origin, "my shop")


def doctor(machine, clone):
    """What each check found, for those that did not simply pass."""
    (agent,) = json.loads(machine.agentroom("doctor", "--json", cwd=clone, check=False).stdout)["agents"]
    return {each["check"]: each["found"] for each in agent["checks"] if each["status"] != "ok"}


def assert_is_in_the_room(agent, cart):
    assert "`web/**`: kim-codex" in agent.do(tool("list_leases"))
    assert "leased by kim-codex" in agent.do(write(cart, "pears\n"))
    assert agent.finish() is None


def test_hooks_and_tools_work_from_a_subfolder_and_a_linked_worktree(agent, machine, clone, room, rival):
    rival.claim_paths(paths=["web/"])
    machine.git("worktree", "add", "--detach", "../linked tree", cwd=clone)
    join(room, machine, clone, agent.host)
    assert doctor(machine, clone) == {"last hook": "none has run yet"}

    agent.start(cwd=clone / "web")
    assert_is_in_the_room(agent, "cart.js")
    agent.start(cwd=machine.home / "linked tree")
    assert_is_in_the_room(agent, "web/cart.js")
    assert doctor(machine, clone) == {}


def test_both_hosts_join_one_clone_read_its_agents_md_and_start_clean_after_leaving(
    machine, clone, room, rival
):
    rival.claim_paths(paths=["web/"])
    (clone / "AGENTS.md").write_text("Prices are in cents.\n")
    agents = [ClaudeCode(machine, clone), Codex(machine, clone)]
    names = [join(room, machine, clone, agent.host).name for agent in agents]

    for agent, name in zip(agents, names, strict=True):
        agent.start()
        assert "Prices are in cents." in json.dumps(agent.request.body)
        assert_is_in_the_room(agent, "web/cart.js")
        machine.agentroom("leave", "--name", name, cwd=clone)

    assert list(machine.home.glob(".agentroom/links/*")) == []
    assert machine.git("status", "--porcelain", "--ignored", cwd=clone) == "?? AGENTS.md"
    for agent in agents:
        agent.start()
        assert "agentroom" not in json.dumps(agent.request.body).replace(str(machine.bin), "")
        agent.do(write("web/cart.js", f"{agent.host}\n"))
        assert agent.finish() is None
        assert (clone / "web/cart.js").read_text() == f"{agent.host}\n"


def test_doctor_sees_what_would_make_codex_skip_the_hooks(machine, clone, room):
    Codex(machine, clone)
    join(room, machine, clone, "codex")
    settings = machine.home / ".codex/config.toml"
    trusting = settings.read_text()

    settings.write_text(trusting.replace('"trusted"', '"untrusted"'))
    assert doctor(machine, clone)["trust"] == "Codex does not trust this project"

    settings.write_text(re.sub("trusted_hash = .*", "", trusting, count=1))
    # A running link would set the new worktree up.
    machine.end_links()
    machine.git("worktree", "add", "../later", cwd=clone)
    found = doctor(machine, clone)
    assert found["trust"].startswith("Codex does not trust 1 of")
    assert "~/later/.codex/config.toml" in found["worktrees"]

    machine.agentroom("join", "--name", "sam-codex", "--agent", "codex", cwd=clone)
    assert doctor(machine, clone) == {"last hook": "none has run yet"}
