"""`agentroom change`, for a person's own branch."""

import asyncio
import os

import pytest

from agentroom_cli.changes import commit_message, files
from agentroom_cli.git.async_process import Git
from tests.support.landing import write
from tests.support.played_runner import OFFER


@pytest.fixture
def sam(sams, room):
    """In a project that has a base branch. No runner is needed to submit."""
    sams.run("join", "--hub", room.hub.url, "--pair", room.sam.pair()["code"], "--agent", "other")
    room.sam.open_runner(**OFFER)
    return sams


def test_submitting_pins_and_pushes_the_commit_and_says_what_it_leaves(sam):
    tree = sam.worktree("cart")
    commit = sam.commit({"cart": "1\n2\n", "README.md": None}, tree, "Add the cart")
    write(tree, {"draft": "1"})
    told = sam.run("change", "submit", cwd=tree)
    assert "not submitted: draft" in told.stderr
    assert told.stdout.endswith("/changes/1\n")
    change = sam.submit("cart", {})
    assert [change[each] for each in ("id", "title", "commit", "files", "added", "removed")] == [
        1,
        "Add the cart",
        commit,
        2,
        2,
        1,
    ]
    assert sam.on_main("rev-parse", "cart", f"refs/agentroom/changes/{commit}").split() == [commit, commit]


def test_a_remote_with_a_relative_path_is_reached_from_a_worktree_elsewhere(sam, tmp_path):
    origin = sam.git("remote", "get-url", "origin")
    tree = tmp_path / "far" / "away" / "cart"
    sam.git("worktree", "add", "-b", "cart", str(tree))
    commit = sam.commit({"cart": "1\n"}, tree, "Add the cart")
    sam.git("remote", "set-url", "origin", os.path.relpath(origin, sam.clone))
    sam.run("change", "submit", cwd=tree)
    assert sam.on_main("rev-parse", "cart") == commit


def test_a_single_branch_clone_that_has_merged_main_submits_under_its_own_title(sam):
    sam.git("remote", "set-branches", "origin", "main")
    tree = sam.worktree("cart")
    sam.commit({"cart": "1"}, tree, "Add the cart")
    sam.push_to_main({"news": "1"})
    sam.git("fetch")
    # Git's log takes the first parent among commits of one second, so main is made the first.
    merge = sam.git("commit-tree", "cart^{tree}", "-p", "origin/main", "-p", "cart", "-m", "Merge")
    sam.git("update-ref", "refs/heads/cart", merge)
    assert sam.submit("cart", {})["title"] == "Add the cart"
    assert sam.git("log", "cart", "--not", "--remotes") == ""


@pytest.mark.parametrize(
    ("note", "subject"),
    [
        ("", "Submit work"),
        ("Add a cart.", "Add a cart"),
        ("Add `cart.py`. It keeps items, e.g. books.", "Add `cart.py`"),
        ("Keep items, e.g. books\nAnd more", "Keep items, e.g. books"),
        ("word " * 40, "word " * 13 + "word…"),
        ("x" * 80, "Submit work"),
    ],
)
def test_a_note_gives_its_commit_a_short_subject_and_loses_no_word(note, subject):
    message = commit_message.from_note(note)
    assert message.splitlines()[0] == subject
    assert set(note.replace(".", "").split()) <= set(message.replace(".", "").split())


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (["switch", "main"], "on the base branch main"),
        (["switch", "--detach"], "on no branch"),
        (["switch", "-c", "empty"], "changes nothing"),
        (["checkout", "--orphan", "alone"], "no commit"),
        (["bisect", "start"], "bisection is under way"),
    ],
)
def test_what_cannot_be_submitted_says_why(sam, step, words):
    sam.git(*step)
    assert words in sam.run("change", "submit", check=False).stderr
    assert sam.person.list_changes()["changes"] == []


def test_it_is_approved_sent_back_and_withdrawn_from_a_terminal(sam):
    change = sam.submit("cart", {"cart": "1"}, "--title", "The cart")
    assert "not the commit" in sam.run("change", "approve", "#1", "--commit", "0" * 40, check=False).stderr
    for arguments, stage in (
        (["approve"], "queued"),
        (["return", "--note", "No"], "returned"),
        (["withdraw"], "withdrawn"),
    ):
        sam.run("change", arguments[0], 1, *arguments[1:])
        assert change["stage"] == stage
    assert "Sam sent back" in sam.run("change", "show", 1).stdout
    assert "The cart" in sam.run("change", "list").stdout


def test_settings_of_hosts_hooks_and_agentroom_are_sensitive_however_they_are_reached(sams):
    sams.git("config", "core.hooksPath", "tools/hooks")
    before = sams.commit({".codex/config.toml": "a = 1\n"})
    sensitive = [
        "AgentRoom.toml",
        "web/.claude/settings.json",
        ".mcp.json",
        "tools/hooks/pre-push",
        ".github/workflows/ci.yml",
    ]
    harmless = ["docs/agentroom.toml.md", "claude.py", "tools/hooks.md", "é\tb"]
    after = sams.commit(
        dict.fromkeys(sensitive + harmless, "1") | {".codex/config.toml": None, "moved": "a = 1\n"}
    )
    changed = asyncio.run(files.changed(Git(sams.clone), before, after))
    assert {each.path for each in changed if not each.sensitive} == set(harmless)
    assert set(files.sensitive_among(changed)) == {*sensitive, "moved"}
