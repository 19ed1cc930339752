"""Joining breaks nothing of the user's, and is all or nothing."""

import errno
import os
import socket
from pathlib import Path

import pytest

from agentroom_cli.git.clone import tree_id
from agentroom_cli.install import commit_hook
from tests.cli.install.test_install import everything
from tests.support.programs import need
from tests.support.team import join
from tests.support.working import by_hand

pytestmark = pytest.mark.usefixtures("commands_in_process")
PROTOCOL = "<!-- agentroom:begin -->"


def refused_join(room, machine, clone, host):
    pair = ("--hub", room.hub.url, "--pair", room.sam.pair()["code"])
    done = machine.agentroom("join", *pair, "--agent", host, cwd=clone, check=False)
    assert done.returncode == 1
    assert room.sam.snapshot()["agents"] == []
    return done.stderr


@pytest.mark.parametrize("hooks", ["mkdir .githooks; git config core.hooksPath .githooks", "true"])
def test_lfs_that_is_first_used_after_joining_uploads_its_objects(room, machine, origin, clone, hooks):
    machine.install("git-lfs", need("git-lfs"))
    by_hand(machine, clone, f"git lfs install --skip-repo; {hooks}")
    join(room, machine, clone, "claude-code")

    by_hand(
        machine, clone, "git lfs track '*.bin'; echo big > a.bin; git add -A; git commit -m Big; git push"
    )

    assert [file.read_text() for file in origin.glob("lfs/objects/*/*/*")] == ["big\n"]


def test_a_tracked_file_that_a_sparse_checkout_leaves_out_is_not_replaced(room, machine, clone):
    by_hand(
        machine,
        clone,
        """mkdir .codex; echo 'model = "ours"' > .codex/config.toml; git add -A; git commit -m Codex
           git sparse-checkout set web""",
    )
    assert "git sparse-checkout add" in refused_join(room, machine, clone, "codex")
    assert not (clone / ".codex").exists()


def test_a_teammates_committed_instructions_can_be_pulled(room, machine, origin, clone):
    join(room, machine, clone, "claude-code")
    theirs = machine.clone(origin, "theirs")
    by_hand(machine, theirs, "echo 'Use tabs.' > CLAUDE.md; git add -A; git commit -m Rules; git push")

    machine.git("pull", cwd=clone)

    assert "Use tabs." in (clone / "CLAUDE.md").read_text()


@pytest.mark.parametrize(
    ("host", "file"), [("codex", "AGENTS.md"), ("claude-code", ".claude/settings.local.json")]
)
def test_git_still_refuses_to_overwrite_a_file_that_a_person_writes_in(room, machine, clone, host, file):
    write = f"mkdir -p .claude; echo '{{}}' > {file}"
    by_hand(
        machine, clone, f"git switch -c theirs; {write}; git add -A; git commit -m Theirs; git switch main"
    )
    if host == "claude-code":
        by_hand(machine, clone, write)
    join(room, machine, clone, host)

    assert "would be overwritten" in machine.run("git", "switch", "theirs", cwd=clone, check=False).stderr
    assert str(machine.home) not in (clone / file).read_text()


def test_a_settings_file_that_is_mounted_is_written_in_place(room, machine, clone, monkeypatch):
    state, replace = machine.home / ".claude.json", os.replace
    state.write_text('{"theme": "dark"}')

    def replace_unless_mounted(source, destination):
        if Path(destination) == state:
            raise OSError(errno.EBUSY, os.strerror(errno.EBUSY))
        replace(source, destination)

    monkeypatch.setattr(os, "replace", replace_unless_mounted)
    join(room, machine, clone, "claude-code")
    assert "mcpServers" in state.read_text()
    machine.agentroom("leave", cwd=clone)
    assert state.read_text() == '{"theme": "dark"}'


def test_a_join_that_fails_at_its_last_step_leaves_nothing(room, machine, clone, monkeypatch):
    def fail(clone):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before = everything(machine)
    monkeypatch.setattr(commit_hook, "install", fail)

    assert "No space left on device" in refused_join(room, machine, clone, "claude-code")
    assert everything(machine) == before


@pytest.mark.parametrize("hosts", [("claude-code", "codex"), ("codex", "claude-code")])
def test_the_protocol_is_loaded_once_where_one_file_imports_the_other(room, machine, clone, hosts):
    (clone / "CLAUDE.md").write_text("@AGENTS.md\n")
    (clone / "AGENTS.md").write_text("Use tabs.\n")
    for host in hosts:
        join(room, machine, clone, host)

    assert [(clone / name).read_text().count(PROTOCOL) for name in ("CLAUDE.md", "AGENTS.md")] == [0, 1]


def test_a_worktree_keeps_its_id_when_the_host_name_changes(clone, monkeypatch):
    before = tree_id(clone)
    monkeypatch.setattr(socket, "gethostname", lambda: "on-another-network")
    assert tree_id(clone) == before != tree_id(clone.parent)
