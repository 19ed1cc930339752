"""agentroom.toml: how it is read, and how `up` proposes one."""

import tomllib

import pytest

from agentroom_cli.errors import CommandError
from agentroom_cli.runner import proposing, toml_files
from tests.support.agents.terminal import Terminal
from tests.support.programs import AGENTROOM
from tests.support.runners import configure

NODE = {"package.json": '\ufeff{"scripts": {"test": "vitest run"}}', "pnpm-lock.yaml": ""}


def read(sams, text):
    return toml_files.read_project(sams.clone, sams.commit({"agentroom.toml": text}))


def test_it_reads_the_same_however_it_was_saved(sams):
    messy = (
        '\ufeffTest = " make test " \r\nREVIEW = "Agent "\r\nland = "Pull Request"\r\ntest_minutes = 5\r\n'
    )
    clean = 'test = "make test"\nreview = "agent"\nland = "pull-request"\ntest_minutes = 5\n'
    assert read(sams, messy) == read(sams, clean)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('review = "nobody"', "one of person, agent, none"),
        ("review = false", "`review` is False"),
        ('land = "rebase"', "one of merge, squash, pull-request"),
        ('tests = "make"', "Did you mean `test`"),
        ("test_minutes = 0", "test_minutes"),
        ('test = ["make"]', "test"),
    ],
)
def test_a_slip_is_named(sams, text, words):
    with pytest.raises(CommandError, match=words):
        read(sams, text)


@pytest.mark.parametrize(
    ("files", "proposed"),
    [
        (NODE, {"setup": "pnpm install --frozen-lockfile", "test": "pnpm test"}),
        ({"package.json": '{"scripts": {"test": "echo \\"Error: no test specified\\" && exit 1"}}'}, {}),
        ({"package.json": "{", "go.mod": ""}, {"test": "go test ./..."}),
        ({"uv.lock": "", "tests/test_a.py": ""}, {"setup": "uv sync --locked", "test": "uv run pytest"}),
        ({"Makefile": "lint:\r\ntest: lint\r\n", "Cargo.toml": ""}, {"test": "make test"}),
        ({"Makefile": "test := 1\n"}, {}),
    ],
)
def test_a_proposal_follows_the_repositorys_own_files(sams, files, proposed):
    assert tomllib.loads(proposing.propose(sams.clone, sams.commit(files))) == proposed


def test_with_nobody_to_ask_it_is_only_shown(sams):
    before = sams.push_to_main(NODE)
    assert 'test = "pnpm test"' in sams.start_up(accepts=False).up.output()
    assert (sams.main, sams.git("status", "--porcelain")) == (before, "")


@pytest.mark.long
@pytest.mark.parametrize(("answer", "has_remote"), [("y", True), ("Yes", False), ("n", True)])
def test_a_yes_commits_it_and_nothing_else(sams, room, answer, has_remote):
    sams.push_to_main({"Makefile": "test:\n\ttrue\n"})
    sams.commit({"unpushed": "1"}) if has_remote else sams.git("remote", "remove", "origin")
    (sams.clone / "README.md").write_text("Mine")
    sams.git("add", "README.md")
    configure(sams.machine)
    before = sams.main
    command = [
        AGENTROOM,
        "up",
        "--no-browser",
        "--detach",
        "--hub",
        room.hub.url,
        "--pair",
        room.sam.pair()["code"],
    ]
    terminal = Terminal(sams.machine.tmp / "tmux", command, sams.clone, sams.machine.env)
    try:
        terminal.wait_for("[y/N]")
        terminal.press(answer, "Enter")
        terminal.wait_for("Ready")
        added = sams.on_main("diff", "--name-only", before, "main")
        assert added == ("" if answer == "n" else "agentroom.toml")
        assert ("Accepted test: make test" in terminal.screen()) == bool(added)
        assert sams.git("status", "--porcelain") == "M  README.md"
    finally:
        sams.run("down")
        terminal.close()
