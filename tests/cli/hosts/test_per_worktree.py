"""Settings of which each worktree has a copy."""

import json

from agentroom_cli.git.clone import Clone
from agentroom_cli.hosts.registry import HOSTS
from agentroom_cli.install import installer
from agentroom_cli.install.target import Target
from tests.support.team import join

HOOKS = ".github/hooks/agentroom.json"


def test_a_later_worktree_is_mended_whole_and_leave_keeps_what_was_committed(room, machine, clone):
    machine.enter()
    join(room, machine, clone, "copilot")
    machine.end_links()
    machine.git("worktree", "add", "--detach", tree := machine.home / "later", cwd=clone)
    for _ in range(2):
        (tree / ".github/mcp.json").unlink(missing_ok=True)
        installer.prepare_worktree(Target(Clone.around(clone), HOSTS["copilot"], tree), tree)
        assert [(tree / each).exists() for each in (HOOKS, ".github/mcp.json")] == [True, True]

    machine.git("add", "--force", HOOKS, cwd=clone)
    machine.git("commit", "-m", "Share the hooks", cwd=clone)
    machine.agentroom("leave", cwd=clone)
    assert machine.git("status", "--porcelain", "--ignored", cwd=clone) == ""
    assert not (tree / ".github").exists()


def test_the_settings_of_a_host_are_ours_only_once_it_has_joined(teammate, machine, clone):
    assert teammate.edit(".gemini/settings.json").refusal is None
    machine.agentroom("join", "--agent", "gemini", cwd=clone)
    assert "agentroom's own set-up" in teammate.edit(".gemini/settings.json").refusal


def test_gemini_is_warned_wherever_a_joined_clone_lacks_its_hooks(room, machine, clone):
    machine.enter()
    join(room, machine, clone, "gemini")
    (group,) = json.loads((machine.home / ".gemini/settings.json").read_text())["hooks"]["SessionStart"]
    command = group["hooks"][0]["command"]
    said = [
        machine.run("sh", "-c", command, cwd=each).stdout for each in (machine.home, clone, clone / "web")
    ]
    assert said[:2] == ["", ""]
    assert "not checking edits" in json.loads(said[2])["systemMessage"]
