"""`agentroom change`, for a person's own branch."""

import asyncio

import pytest

from agentroom_cli.changes import files
from agentroom_cli.git.running import Git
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
    assert "not submitted: draft" in sam.run("change", "submit", cwd=tree).stderr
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
