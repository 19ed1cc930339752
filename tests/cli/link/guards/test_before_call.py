import os

import pytest

from tests.support.waiting import until


def test_an_edit_of_a_free_file_leases_it_and_says_nothing(teammate, rival):
    answer = teammate.edit("src/new [1]*.py")
    assert (answer.status, answer.refusal, answer.context) == (0, None, "")
    assert rival.held() == {"src/new [1]*.py": "sam-claude"}


@pytest.mark.processes
def test_a_refusal_names_the_holder_and_its_task_and_the_agent_hears_when_the_file_is_free(teammate, rival):
    task = rival.create_task(title="Orders API", paths=["src/api/"])["id"]
    rival.claim_task(id=task)
    refusal = teammate.edit("src/../src/API/orders.py").refusal
    assert "leased by kim-codex" in refusal
    assert '#1 "Orders API"' in refusal

    rival.update_task(id=task, status="done")
    assert "`src/API/orders.py` is free now" in until(lambda: teammate.look().context)
    assert teammate.edit("src/api/orders.py").refusal is None


def test_a_bare_folder_and_brackets_mean_what_they_say(teammate, rival):
    rival.claim_paths(paths=["lib", "app/[id]/page.tsx"])
    refused = {
        path
        for path in ("lib/a.ts", "lib2/a.ts", "app/i/page.tsx", "app/[id]/page.tsx")
        if teammate.edit(path).refusal
    }
    assert refused == {"lib/a.ts", "app/[id]/page.tsx"}


def test_a_symlink_a_subfolder_and_a_linked_worktree_all_name_the_same_file(teammate, rival, machine, clone):
    rival.claim_paths(paths=["web/cart.js"])
    (clone / "alias").symlink_to("web")
    machine.git("worktree", "add", "-d", machine.home / "other tree", cwd=clone)
    machine.git("worktree", "add", ".claude/worktrees/nested", cwd=clone)
    for path in (
        "alias/cart.js",
        machine.home / "other tree/web/cart.js",
        ".claude/worktrees/nested/web/cart.js",
    ):
        assert "`web/cart.js` is leased by kim-codex" in teammate.edit(path, cwd=str(clone / "src")).refusal


def test_ignored_and_outside_files_are_neither_leased_nor_refused(teammate, rival, machine, clone):
    (clone / ".gitignore").write_text("*.log\n")
    rival.claim_paths(paths=["web/"])
    for path in ("web/debug.log", "build.log", machine.tmp / "notes.txt"):
        assert teammate.edit(path).refusal is None
    assert rival.held() == {"web/**": "kim-codex"}


def test_a_tracked_file_is_guarded_though_an_ignore_rule_matches_it(teammate, rival, clone):
    (clone / ".gitignore").write_text("*.js\n")
    rival.claim_paths(paths=["web/"])
    assert "leased by kim-codex" in teammate.edit("web/cart.js").refusal

    # What git said of a file is kept, but only until the rules or the index change.
    for rules in (clone / "web/.gitignore", clone / ".git/info/exclude"):
        rules.touch()
        # The link would put its own lines back if they went, and might undo ours as it did.
        with rules.open("r+b", buffering=0) as file:
            end = file.seek(0, os.SEEK_END)
            file.write(b"*.log\n")
            assert teammate.edit("web/a.log").refusal is None
            file.seek(end)
            file.write(b"*.tmp\n")
            assert "leased by kim-codex" in teammate.edit("web/a.log").refusal
    (clone / "web/new.js").touch()
    assert teammate.edit("web/new.js").refusal is None
    teammate.machine.git("add", "--force", "web/new.js", cwd=clone)
    assert "leased by kim-codex" in teammate.edit("web/new.js").refusal


def test_a_manifest_under_our_own_pattern_is_still_shared_and_both_editors_hear_of_it(teammate, rival):
    teammate.tool("claim_paths", paths=["web/"])
    rival.claim_edit(files=["web/package.json"])
    told = teammate.edit("web/package.json").context + teammate.tool("read_inbox")
    assert "also edited `web/package.json` (kim-codex)" in told
    rival.claim_edit(files=["web/package.json"])
    assert "also edited `web/package.json` (sam-claude)" in rival.inbox()


def test_a_command_is_refused_though_git_is_still_busy_with_an_earlier_edit(teammate, rival, machine):
    rival.claim_paths(paths=["web/"])
    teammate.tool("claim_paths", paths=["src/"])
    stuck, git = machine.tmp / "stuck", (machine.bin / "git").readlink()
    slow = machine.tmp / "git"
    wait = f'case "$*" in *rev-parse*) while [ -e {stuck} ]; do sleep 0.05; done; esac'
    slow.write_text(f'#!/bin/sh\n{wait}\nexec {git} "$@"\n')
    slow.chmod(0o755)
    stuck.touch()
    machine.install("git", slow)
    assert teammate.edit("src/a.py").refusal is None
    answer = teammate.hook("PreToolUse", tool_name="Bash", tool_input={"command": "echo > web/cart.js"})
    stuck.unlink()
    assert "leased by kim-codex" in (answer.refusal or answer.warning)


def test_an_agent_cannot_edit_the_files_that_guard_it(teammate, machine):
    ours = [
        ".agentroom/claude-code/agent.json",
        ".claude/settings.local.json",
        ".git/agentroom/claude-code-hook",
        ".git/agentroom/claude-code.json",
    ]
    for path in [*ours, machine.home / ".agentroom/seats.json"]:
        assert "agentroom's own set-up" in teammate.edit(path).refusal


def test_a_pause_refuses_edits_until_resume(teammate, room):
    room.sam.pause()
    teammate.knows(room.sam)
    assert "paused you" in teammate.edit("a.py").refusal
    assert teammate.look().refusal is None
    room.sam.resume()
    teammate.knows(room.sam)
    assert teammate.edit("a.py").refusal is None


def test_a_claim_of_a_folder_or_an_absolute_path_is_made_relative(teammate, rival, clone):
    teammate.tool("claim_paths", paths=["src/api", str(clone / "web/cart.js")])
    assert rival.held() == {"src/api/**": "sam-claude", "web/cart.js": "sam-claude"}
    assert "leaves the repository" in teammate.tool("claim_paths", paths=["../other"])
    assert "$.paths" in teammate.tool("claim_paths", paths="src")
    assert "no tool called 'request'" in teammate.tool("request", text="hello")


def test_activity_names_tools_and_files_but_no_content(teammate, room, machine):
    with room.sam.socket() as socket:
        teammate.edit("web/cart.js")
        teammate.edit(machine.tmp / "private.txt")
        teammate.hook(
            "PreToolUse", tool_name="Bash", tool_input={"command": "API_KEY=hunter2 make test\nsecond line"}
        )
        lines = []
        while len(lines) < 3:
            lines += [(line["tool"], line["detail"]) for line in socket.next("activity")["activity"]]
    assert lines == [
        ("Write", "web/cart.js"),
        ("Write", "(outside the repository)"),
        ("Bash", "API_KEY=••• make test"),
    ]


def test_a_removed_agent_edits_freely_and_its_user_is_told(teammate, room):
    room.sam.remove(name="sam-claude")
    assert "no longer in the room" in until(lambda: teammate.edit("a.py").warning.partition("agentroom: ")[2])
    assert teammate.edit("a.py").refusal is None
