"""Protection survives what people do to a clone, or its end is told at once."""

import json
import os
import shutil
import sys
from contextlib import suppress

import pytest

from agentroom_cli.git.clone import is_stashed
from agentroom_cli.hosts.claude_code import checks
from tests.cli.doctor.test_doctor import failures
from tests.support.programs import need
from tests.support.team import Teammate, installed_hook, join
from tests.support.waiting import until
from tests.support.working import by_hand, run, script

pytestmark = pytest.mark.long

SETTINGS = ".claude/settings.local.json"


@pytest.fixture
def holder(teammate, rival):
    teammate.hook("SessionStart", source="startup")
    rival.claim_paths(paths=["web/"])
    teammate.knows(rival)
    return rival


def unguarded(room):
    return next(
        each.get("unguarded") for each in room.sam.snapshot()["agents"] if each["name"] == "sam-claude"
    )


def has_our_hook(clone):
    with suppress(FileNotFoundError):
        hook = clone / ".git/hooks/pre-commit"
        return b"agentroom: begin" in hook.read_bytes() and os.access(hook, os.X_OK)


def commit_is_stopped(teammate):
    run(teammate, script(teammate.machine, "echo 1 >> web/cart.js"))
    return "leased by kim-codex" in run(teammate, "git commit -m Cart web", check=False).output


@pytest.mark.processes
def test_git_clean_takes_nothing_that_matters_and_the_rest_comes_back(teammate, holder, machine, clone):
    run(teammate, "git clean -ffdx")

    until(
        lambda: all(
            (clone / each).exists() for each in (SETTINGS, "CLAUDE.local.md", ".agentroom/claude-code")
        )
    )
    assert installed_hook(machine, clone) == teammate.command
    assert "leased by kim-codex" in teammate.edit("web/cart.js").refusal
    assert commit_is_stopped(teammate)
    assert failures(machine, clone) == {}


def test_after_git_clean_with_no_link_running_doctor_fails_and_join_needs_no_code(room, machine, clone):
    join(room, machine, clone, "claude-code")
    machine.end_links()
    machine.git("clean", "-ffdx", cwd=clone)
    assert "hooks" in failures(machine, clone)

    machine.agentroom("join", cwd=clone)

    assert failures(machine, clone) == {}
    assert [each["name"] for each in room.sam.snapshot()["agents"]] == ["sam-claude"]


def test_a_reset_cannot_remove_the_hooks_where_the_local_settings_are_tracked(room, rival, machine, clone):
    by_hand(machine, clone, f"mkdir .claude; echo '{{}}' > {SETTINGS}; git add -A; git commit -m Settings")
    rival.claim_paths(paths=["web/"])
    teammate = Teammate(room, machine, clone)

    run(teammate, "git reset --hard")

    assert installed_hook(machine, clone) == teammate.command
    assert "leased by kim-codex" in teammate.edit("web/cart.js").refusal
    elsewhere = machine.run("sh", "-c", teammate.command, env={"CLAUDE_PROJECT_DIR": str(machine.tmp)})
    assert elsewhere.stdout + elsewhere.stderr == ""


def test_hooks_that_are_switched_off_show_in_the_room_until_they_are_on_again(teammate, holder, room, clone):
    (clone / ".claude/settings.json").write_text('{"disableAllHooks": true}')
    assert "all hooks are switched off" in until(lambda: unguarded(room))
    assert "edits may not be checked" in teammate.look().warning

    (clone / ".claude/settings.json").unlink()
    until(lambda: not unguarded(room))


@pytest.mark.processes
def test_a_copy_says_that_it_is_unchecked_and_joins_as_an_agent_of_its_own(teammate, holder, room, machine):
    original = teammate.clone
    teammate.clone, teammate.session = shutil.copytree(original, machine.home / "copy"), "two"

    started = teammate.hook("SessionStart", source="startup")
    assert "unchecked" in started.warning
    assert "You are sam-claude" not in started.context
    assert "clone" in failures(machine, teammate.clone)

    machine.agentroom("join", cwd=teammate.clone)
    teammate.command = installed_hook(machine, teammate.clone)
    assert "leased by kim-codex" in teammate.edit("web/cart.js").refusal
    assert len(room.sam.snapshot()["agents"]) == 3
    assert failures(machine, teammate.clone) == failures(machine, original) == {}


@pytest.mark.processes
@pytest.mark.parametrize("moved", ["clone", "environment"])
def test_the_agent_and_its_person_are_told_of_a_move(teammate, machine, clone, moved):
    machine.end_links()
    if moved == "clone":
        teammate.clone = clone.rename(machine.home / "moved")
    else:
        launcher = clone / ".git/agentroom/claude-code-hook"
        launcher.write_text(launcher.read_text().replace(sys.executable, "/moved/bin/python"))

    for answer in (teammate.hook("SessionStart", source="startup"), teammate.edit("web/cart.js")):
        assert "is not checking edits here" in answer.warning
        assert answer.context == answer.warning
    assert failures(machine, teammate.clone)


def test_a_malformed_hook_of_the_users_stops_join_and_fails_doctor(room, machine, clone):
    join(room, machine, clone, "claude-code")
    settings = json.loads((clone / SETTINGS).read_text())
    settings["hooks"]["PreToolUse"].append({"type": "command", "command": "lint"})
    (clone / SETTINGS).write_text(json.dumps(settings))

    for command in ("join", "doctor"):
        done = machine.agentroom(command, cwd=clone, check=False)
        assert done.returncode == 1
        assert "Claude Code ignores all of" in done.stdout + done.stderr


@pytest.mark.processes
def test_the_commit_check_comes_back_after_husky_is_first_run(teammate, holder, machine, clone):
    machine.install("node", need("node"))
    by_hand(machine, clone, f"{need('husky')}; echo 'echo theirs ran' > .husky/pre-commit")

    until(lambda: machine.git("config", "core.hooksPath", cwd=clone).endswith("agentroom/hooks"))
    assert commit_is_stopped(teammate)
    assert "theirs ran" in run(teammate, "git commit --allow-empty -m Nothing").output


@pytest.mark.processes
def test_the_commit_check_comes_back_each_time_lefthook_syncs(teammate, holder, machine, clone):
    machine.install("lefthook", need("lefthook"))
    for word in ("first", "second", "third"):
        config = f'pre-commit: {{jobs: [{{run: "echo {word} ran"}}]}}'
        by_hand(machine, clone, f"echo '{config}' > lefthook.yml; git add lefthook.yml; lefthook install")

        until(lambda: has_our_hook(clone))
        assert commit_is_stopped(teammate)
        assert f"{word} ran" in run(teammate, "git commit -m Lint lefthook.yml").output


@pytest.mark.parametrize(
    ("host", "program", "version"),
    [("codex", "codex", "codex-cli 0.153.3"), ("claude-code", "claude", "2.1.240 (Claude Code)")],
)
def test_a_host_older_than_the_tested_one_is_named(room, machine, clone, host, program, version):
    machine.enter()
    (machine.bin / program).write_text(f"#!/bin/sh\necho '{version}'\n")
    (machine.bin / program).chmod(0o755)
    pair = ("--hub", room.hub.url, "--pair", room.sam.pair()["code"])

    joined = machine.agentroom("join", *pair, "--agent", host, cwd=clone)

    assert f"is {version}, but the guards were tested from" in joined.stdout + joined.stderr
    assert failures(machine, clone)["versions"] == "Upgrade it."


def test_settings_that_allow_only_managed_hooks_fail_doctor(room, machine, clone, tmp_path, monkeypatch):
    machine.enter()
    join(room, machine, clone, "claude-code")
    monkeypatch.setattr(checks, "MANAGED_FOLDERS", (tmp_path,))
    (tmp_path / "managed-settings.json").write_text('{"allowManagedHooksOnly": true}')

    assert "Ask whoever manages" in failures(machine, clone)["trust"]


def test_copilot_is_told_that_it_is_not_the_agent_whose_hooks_it_runs(teammate, holder, machine, clone):
    machine.env["COPILOT_PROJECT_DIR"] = str(clone)
    teammate.session = "copilot"

    for answer in (teammate.hook("SessionStart", source="startup"), teammate.edit("README.md")):
        assert "Copilot CLI runs this clone's claude-code hooks" in answer.warning
    assert holder.held() == {"web/**": "kim-codex"}

    machine.agentroom("join", "--agent", "copilot", cwd=clone)
    answer = teammate.edit("web/cart.js")
    assert (answer.warning, answer.refusal) == ("", None)


def test_doctor_names_a_home_that_cannot_be_written(room, machine, clone):
    join(room, machine, clone, "claude-code")
    machine.end_links()

    # A limit of no bytes on the size of a file stands in for a full disk.
    done = machine.run("sh", "-c", "trap '' XFSZ; ulimit -f 0; agentroom doctor", cwd=clone, check=False)

    assert "The link cannot start, as it cannot write in" in done.stdout


@pytest.mark.processes
def test_a_host_that_calls_tools_without_hooks_shows_as_unguarded_until_one_runs(teammate, room):
    teammate.tool("briefing")
    teammate.rpc("tools/call", name="briefing", arguments={}, _meta={"claudecode/toolUseId": "one"})
    assert "runs no hooks" in until(lambda: unguarded(room))

    teammate.look()
    until(lambda: not unguarded(room))


def test_a_stash_of_everything_shows_in_the_room_and_can_be_popped(teammate, holder, room, machine, clone):
    machine.git("stash", "--all", cwd=clone)
    assert "git stash pop" in until(lambda: unguarded(room))

    machine.git("stash", "pop", cwd=clone)
    until(lambda: not unguarded(room))


def test_a_file_counts_as_stashed_also_while_git_is_removing_its_folder(machine, clone):
    (folder := clone / "new").mkdir()
    (folder / "a.txt").touch()
    machine.git("stash", "--all", cwd=clone)
    folder.mkdir()
    (script := machine.tmp / "git").write_text(f'#!/bin/sh\nrmdir {folder}\nexec {need("git")} "$@"\n')
    script.chmod(0o755)
    machine.install("git", script)
    machine.enter()
    assert is_stashed(folder / "a.txt")


@pytest.mark.processes
def test_leaving_a_copy_spares_the_originals_agent(teammate, machine, clone):
    left = machine.agentroom("leave", cwd=shutil.copytree(clone, machine.home / "copy"))

    assert f"This was a copy. The agent stays in {clone}." in left.stdout
    assert failures(machine, clone) == {}


@pytest.mark.processes
def test_the_users_hook_comes_back_when_lefthook_is_uninstalled_after_leaving(room, machine, clone):
    machine.install("lefthook", need("lefthook"))
    hook = clone / ".git/hooks/pre-commit"
    hook.write_text("#!/bin/sh\necho mine\n")
    hook.chmod(0o755)
    Teammate(room, machine, clone).hook("SessionStart", source="startup")
    by_hand(machine, clone, "echo 'pre-commit: {jobs: [{run: pwd}]}' > lefthook.yml; lefthook install")
    until(lambda: has_our_hook(clone))

    by_hand(machine, clone, "agentroom leave; lefthook uninstall")

    assert hook.read_text() == "#!/bin/sh\necho mine\n"
