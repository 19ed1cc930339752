"""Real hosts in worktrees of one clone are separate agents."""

import pytest

from tests.support.agents import ClaudeCode, Codex, shell, tool, write
from tests.support.team import caught_up, join
from tests.support.waiting import until
from tests.support.working import script

COMMITS = ["-s", "danger-full-access"]


@pytest.mark.timeout(400)
@pytest.mark.smoke
def test_two_claude_codes_and_a_codex_in_three_worktrees_are_kept_apart(machine, clone, room):
    main, cart, codex = ClaudeCode(machine, clone), ClaudeCode(machine, clone), Codex(machine, clone)
    join(room, machine, clone, "claude-code")
    machine.git("worktree", "add", tax := machine.home / "tax", cwd=clone)
    machine.agentroom("join", "--agent", "codex", cwd=tax)

    assert "You are sam-claude," in main.start()
    assert "You are sam-claude-cart," in cart.start(flags=["--worktree", "cart"])
    cart.cwd = clone / ".claude/worktrees/cart"
    assert "You are sam-codex," in codex.start(cwd=tax, flags=COMMITS)

    files = {"sam-claude": "README.md", "sam-claude-cart": "web/cart.js", "sam-codex": "src/api/orders.py"}
    agents = dict(zip(files, (main, cart, codex), strict=True))
    for name, agent in agents.items():
        task = room.sam.create_task(title=f"For {name}", paths=[files[name]])["id"]
        assert "is yours" in agent.do(tool("claim_task", id=task))
        agent.do(write(files[name], f"{name}\n"))
    assert room.sam.held() == {path: name for name, path in files.items()}
    caught_up(machine, room.sam)

    for name, agent in agents.items():
        for holder in files.keys() - {name}:
            assert f"is leased by {holder} for task" in agent.do(write(files[holder], "mine\n"))
    for (name, agent), holder in zip(agents.items(), [*files][1:] + [*files][:1], strict=True):
        told = agent.do(shell(script(machine, f"echo mine >> {files[holder]}")))
        told += agent.do(shell("git commit -am Everything"))
        assert f"is leased by {holder}\n" in told
        until(lambda: f"which {holder} holds" in told + agent.do(tool("read_inbox")))  # noqa: B023
        agent.do(shell(f"git restore -- {files[holder]} && git commit -am Mine"))
        assert machine.git("show", "--format=", "--name-only", cwd=agent.cwd) == files[name]


def test_a_codex_in_a_worktree_that_is_added_while_another_works_is_seated_by_itself(machine, clone, room):
    codex = Codex(machine, clone)
    join(room, machine, clone, "codex")
    codex.start()
    codex.do(write("web/cart.js", "pears\n"))

    machine.git("worktree", "add", cart := machine.home / "cart", cwd=clone)
    until((cart / ".codex/config.toml").exists)
    second = codex.another_session()

    assert "You are sam-codex-cart," in second.start(cwd=cart)
    assert "is leased by sam-codex." in second.do(write("web/cart.js", "plums\n"))
    second.do(tool("claim_paths", paths=["src/"]))
    assert room.sam.held() == {"web/cart.js": "sam-codex", "src/**": "sam-codex-cart"}
    assert machine.git("status", "--porcelain", cwd=cart) == ""

    machine.agentroom("leave", cwd=clone)
    assert not (cart / ".codex").exists()


def test_a_subagent_with_a_worktree_of_its_own_works_for_its_parent(machine, clone, room):
    claude = ClaudeCode(machine, clone)
    join(room, machine, clone, "claude-code")
    claude.start()

    subagent = claude.start_subagent(isolation="worktree")
    (claude.cwd,) = clone.glob(".claude/worktrees/*")
    subagent.do(write("web/new.js", "pears\n"))

    assert "1 file changed" in subagent.do(shell("git add . && git commit -m Pears"))
    assert room.sam.held() == {"web/new.js": "sam-claude"}
    assert [agent["name"] for agent in room.sam.snapshot()["agents"]] == ["sam-claude"]
