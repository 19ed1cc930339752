"""A held file stays safe in the real hosts, whatever is done to the clone and however it is laid out."""

import itertools
import json

from tests.cli.install.test_layouts import set_up
from tests.support.agents import ClaudeCode, Codex, shell, write
from tests.support.team import join
from tests.support.waiting import until
from tests.support.working import by_hand


def assert_is_guarded(agent):
    assert "leased by kim-codex" in agent.do(write("web/cart.js", "pears\n"))
    assert agent.finish() is None


def ignored_files(machine, clone):
    return machine.git("ls-files", "--others", "--ignored", "--exclude-standard", cwd=clone)


def test_after_git_clean_this_session_and_the_next_are_guarded(agent, machine, clone, room, rival):
    rival.claim_paths(paths=["web/"])
    join(room, machine, clone, agent.host)
    installed = ignored_files(machine, clone)
    agent.start(flags=["-s", "danger-full-access"] if agent.host == "codex" else [])

    assert "Removing .agentroom/" in agent.do(shell("git clean -fdx"))
    assert_is_guarded(agent)

    until(lambda: ignored_files(machine, clone) == installed)
    assert "You are sam-" in agent.start()
    assert_is_guarded(agent)


def test_a_reset_of_tracked_local_settings_leaves_claude_code_guarded(machine, origin, room, rival):
    rival.claim_paths(paths=["web/"])
    claude = ClaudeCode(machine, clone := set_up(machine, origin, "tracked settings"))
    join(room, machine, clone, claude.host)
    claude.start()

    assert "HEAD is now at" in claude.do(shell("git reset --hard"))
    assert_is_guarded(claude)
    claude.start()
    assert_is_guarded(claude)


def test_an_agent_in_a_bare_repositorys_worktree_is_guarded_and_can_leave(rig, machine, origin, room, rival):
    rival.claim_paths(paths=["web/"])
    agent = rig(machine, work := set_up(machine, origin, "bare in .bare"))
    join(room, machine, work, agent.host)

    assert "You are sam-" in agent.start()
    assert "Say little" in json.dumps(agent.request.body)
    assert_is_guarded(agent)

    machine.git("worktree", "add", "../a-first", cwd=work)
    machine.agentroom("leave", cwd=work)
    assert [each["name"] for each in room.sam.snapshot()["agents"]] == ["kim-codex"]


def test_claude_code_can_make_a_worktree_where_husky_is_used(machine, origin, room, rival):
    rival.claim_paths(paths=["web/"])
    claude = ClaudeCode(machine, clone := set_up(machine, origin, "husky"))
    join(room, machine, clone, claude.host)

    claude.start(flags=["--worktree", "one"])
    claude.cwd = clone / ".claude/worktrees/one"
    assert_is_guarded(claude)


def test_codex_sees_the_protocol_beside_35_kb_of_instructions(machine, clone, room):
    (clone / "AGENTS.md").write_text("Prices are in cents.\n" * 1700)
    by_hand(machine, clone, "git add AGENTS.md; git commit -m Rules")
    codex = Codex(machine, clone)
    join(room, machine, clone, codex.host)

    codex.start()

    assert "agentroom:end" in json.dumps(codex.request.body)


def test_after_git_clean_between_sessions_claude_code_gets_its_hooks_back(machine, clone, room, rival):
    rival.claim_paths(paths=["web/"])
    claude = ClaudeCode(machine, clone)
    join(room, machine, clone, claude.host)
    machine.end_links()
    machine.git("clean", "-fdx", cwd=clone)

    claude.start()

    # Its MCP server starts the link, which puts the settings back, and Claude Code reads them a moment later.
    new_files = (f"web/{number}.js" for number in itertools.count())
    until(lambda: "leased by kim-codex" in claude.do(write(next(new_files), "pears\n")), 40)
