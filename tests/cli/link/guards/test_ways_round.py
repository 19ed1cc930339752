"""Ways round the guards, each of which is refused or reported."""

import pytest

from agentroom_cli.shell import read_command
from tests.support.programs import need_reftable_git
from tests.support.team import InProcessTeammate, join
from tests.support.waiting import until
from tests.support.working import by_hand, run, script


@pytest.fixture
def holder(teammate, rival):
    rival.claim_paths(paths=["web/", "README.md"])
    teammate.knows(rival)
    return rival


def refusal(teammate, command):
    return teammate.hook("PreToolUse", tool_name="Bash", tool_input={"command": command}).refusal or ""


def other_servers_tool(teammate, name, event="PreToolUse", **arguments):
    return teammate.hook(event, tool_name=f"mcp__files__{name}", tool_input=arguments)


def test_taking_a_held_file_from_another_commit_is_a_write_and_restoring_it_is_not(teammate, holder):
    writes = [
        "git checkout HEAD~1 -- web/cart.js && git commit -m Back",
        "git checkout origin/main web",
        "git restore --source=HEAD~1 .",
        "git restore -s v1 --staged web/cart.js",
        "git reset HEAD~1 -- web/cart.js",
    ]
    restores = [
        "git checkout -- web/cart.js",
        "git checkout HEAD web",
        "git restore .",
        "git checkout -b x main",
    ]

    assert [each for each in writes + restores if "leased by kim-codex" in refusal(teammate, each)] == writes


def test_macos_letter_case_and_zsh_spellings_are_refused(teammate, holder, clone):
    (clone / "web/a/b").mkdir(parents=True)
    (clone / "web/a/b/deep.py").touch()
    for command in (
        "rm readme.md",
        "rm -r WEB",
        "sed -i s/a/b/ **/*.py",
        "echo >! README.md",
        "echo >>!README.md",
    ):
        assert "leased by kim-codex" in refusal(teammate, command), command


def test_another_servers_tool_is_refused_a_held_file_and_what_it_writes_unseen_is_reported(
    teammate, holder, clone
):
    held = str(clone / "web/cart.js")
    for name, arguments in (
        ("write_file", {"path": held, "content": "x"}),
        ("move_file", {"source": "a", "destination": held}),
        ("replace_symbol_body", {"relative_path": "web/cart.js"}),
    ):
        assert "leased by kim-codex" in other_servers_tool(teammate, name, **arguments).refusal
    assert other_servers_tool(teammate, "read_file", path=held).refusal is None
    assert other_servers_tool(teammate, "create_issue", path=held).refusal is None

    assert other_servers_tool(teammate, "format_all").refusal is None
    (clone / "web/cart.js").write_text("formatted\n")
    other_servers_tool(teammate, "format_all", "PostToolUse")
    assert "web/cart.js" in until(holder.inbox)


def test_a_pause_refuses_another_servers_tools_unless_they_only_read(teammate, room):
    room.sam.pause()
    teammate.knows(room.sam)
    assert "paused you" in other_servers_tool(teammate, "deploy").refusal
    assert other_servers_tool(teammate, "listFiles").refusal is None


def test_an_unread_interrupt_stops_all_but_reads_and_a_push_waits_for_the_ack(teammate, room):
    id = room.sam.request(text="Stop, push nothing")["id"]
    teammate.knows(room.sam)
    assert "Stop, push nothing" in refusal(teammate, "make deploy")

    assert refusal(teammate, "make test") == ""
    for command in ("git commit -am x && git push", "cd web; git -c a=b push"):
        assert "held by an interrupt" in refusal(teammate, command)
    teammate.tool("ack", ids=[id])
    assert refusal(teammate, "git push") == ""


def test_a_neighbours_uncommitted_work_cannot_be_thrown_away(teammate, room, machine, clone):
    join(room, machine, clone, "other").claim_paths(paths=["web/"])
    teammate.knows(room.sam)
    assert refusal(teammate, "git reset --hard") == ""
    by_hand(machine, clone, "echo pears > web/cart.js; echo new > web/new.js; echo mine > README.md")

    losing = [
        "git reset --hard",
        "git checkout -- web/cart.js",
        "git restore .",
        "git stash",
        "git clean -fd",
    ]
    losing += ["rm web/new.js", "git show HEAD:web/cart.js > web/cart.js", "git switch -f main"]
    harmless = [
        "git checkout -- README.md",
        "git stash push README.md",
        "git restore --staged .",
        "git reset",
    ]

    assert [
        each for each in losing + harmless if "uncommitted work of sam-other" in refusal(teammate, each)
    ] == losing


def test_a_git_that_dies_lets_no_held_file_go_and_ends_no_lease(teammate, holder, machine, clone):
    run(teammate, "echo more >> src/api/orders.py && git commit -qam More")
    git, dying = (machine.bin / "git").readlink(), machine.tmp / "git"
    dying.write_text(f'#!/bin/sh\ncase "$*" in *ls-tree*|*" log "*) kill -SEGV $$; esac\nexec {git} "$@"\n')
    dying.chmod(0o755)
    machine.install("git", dying)

    for command in ("rm web/cart.js", "rm -r web"):
        assert "leased by kim-codex" in refusal(teammate, command)
    removal = teammate.hook("PreToolUse", tool_name="Bash", tool_input={"command": "rm src/api/orders.py"})
    assert (removal.refusal, "`git ls-tree` failed" in removal.warning) == (None, True)
    assert "`git log` failed" in teammate.tool("release_paths")
    assert holder.held()["src/api/orders.py"] == "sam-claude"


def test_removing_a_folder_of_100_000_files_is_refused_for_the_one_that_is_held(
    teammate, rival, machine, clone
):
    blob = machine.git("hash-object", "-w", "README.md", cwd=clone)
    entries = "".join(f"100644 {blob}\tbig/{n % 300}/{n}.txt\n" for n in range(100_000))
    machine.git("update-index", "--index-info", cwd=clone, input=entries)
    machine.git("commit", "-qnm", "Big", cwd=clone)
    (clone / "big").mkdir()

    for pattern in ("**/*.none", "big/99/99999.txt"):
        rival.claim_paths(paths=[pattern])
        teammate.knows(rival)
        answer = teammate.hook("PreToolUse", tool_name="Bash", tool_input={"command": "rm -rf big"})
        assert (answer.warning, "99999.txt" in (answer.refusal or "")) == ("", pattern.startswith("big"))


@pytest.mark.parametrize(
    ("command", "discards"),
    [
        ("git -C web clean -fdx", ["web"]),
        ("git worktree remove --force ../x", ["../x"]),
        ("git clean -n", []),
    ],
)
def test_what_git_would_discard_is_named(tmp_path, command, discards):
    assert read_command(command, str(tmp_path)).discards == tuple(
        str((tmp_path / each).resolve()) for each in discards
    )


def test_the_guards_fetch_nothing_in_a_partial_clone(new_teammate, room, rival, machine, origin):
    change = "for n in 1 2 3; do echo $n > web/cart.js; git commit -qam $n; done; git push -q"
    by_hand(
        machine, machine.clone(origin, "full"), f"{change}; git -C {origin} config uploadpack.allowFilter 1"
    )
    machine.git("clone", "--filter=blob:none", f"file://{origin}", clone := machine.home / "partial")
    machine.git(
        "config", "remote.origin.uploadpack", f"touch {machine.tmp}/fetched; git-upload-pack", cwd=clone
    )
    teammate = new_teammate(room, machine, clone)

    assert teammate.edit("web/cart.js").warning == ""
    run(teammate, "echo 4 > web/cart.js && git commit -am Four")

    assert rival.held() == {"web/cart.js": "sam-claude"}
    assert not (machine.tmp / "fetched").exists()


def test_a_stopped_cherry_pick_can_be_finished_in_a_reftable_repository(room, rival, machine, origin):
    machine.install("git", need_reftable_git())
    machine.git("clone", "--ref-format=reftable", origin, clone := machine.home / "shop")
    by_hand(
        machine,
        clone,
        """git switch -qc fix; echo fix | tee README.md web/cart.js; git commit -qam Fix
           git switch -q main; echo main > README.md; git commit -qam Main""",
    )
    rival.claim_paths(paths=["web/"])
    teammate = InProcessTeammate(room, machine, clone)

    assert "CONFLICT" in run(teammate, "git cherry-pick fix", check=False).output
    run(teammate, script(machine, "echo both > README.md; git add README.md"))
    run(teammate, "git commit --no-edit")

    assert rival.inbox() == ""
