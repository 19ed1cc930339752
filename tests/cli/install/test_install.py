"""What is installed in a clone and a home, and what is left afterwards. No hub takes part."""

import json
import os
import shutil
import stat
import tomllib
from unittest import mock

import pytest

from agentroom_cli.errors import CommandError
from agentroom_cli.git.clone import Clone
from agentroom_cli.hosts.registry import HOSTS
from agentroom_cli.identity.membership import AgentConfig, Membership
from agentroom_cli.install import installer
from agentroom_cli.install.target import Target

SETTINGS = ".claude/settings.local.json"
THEIR_HOOKS = {
    "hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "lint"}]}]}
}
THEIRS = {
    "CLAUDE.md": "\ufeff# Règles\r\n\r\nBe brief.",
    "AGENTS.md": "# Rules\r\nmixed line ends\n",
    SETTINGS: "\ufeff"
    + json.dumps(THEIR_HOOKS | {"permissions": {"allow": []}}, indent="\t").replace("\n", "\r\n"),
    ".codex/hooks.json": json.dumps(THEIR_HOOKS),
    ".codex/config.toml": "# Ours.\r\n[mcp_servers.docs]\r\ncommand = 'docs'  # quick\r\n",
    "../.claude.json": '{"apiKey": "hunter2", "projects": {}}',
}
both_hosts = pytest.mark.parametrize("host", ["claude-code", "codex"])


@pytest.fixture
def clone(machine, origin):
    with mock.patch.dict(os.environ, machine.env, clear=True):
        yield machine.clone(origin, "sam's $hop [1]")


def install(folder, host):
    target = Target(Clone.around(folder), HOSTS[host])
    config = AgentConfig(hub="http://hub", room="r", name=host, person="Sam", host=host, token="secret-token")
    membership = Membership(target.clone, config)
    installer.dry_run(target, membership)
    installer.install(target, membership)
    return membership


def uninstall(folder, host):
    installer.uninstall(Target(Clone.around(folder), HOSTS[host]))


def write(clone, files):
    for name, text in files.items():
        (clone / name).parent.mkdir(parents=True, exist_ok=True)
        (clone / name).write_bytes(text.encode())


def commit(machine, clone):
    machine.git("add", "--force", ".", cwd=clone)
    machine.git("commit", "-m", "Work", cwd=clone)


def everything(machine):
    """All that is in the home, clones included, but for our own records."""
    paths = (path for path in machine.home.rglob("*") if not path.is_relative_to(machine.home / ".agentroom"))
    return {path: (path.lstat().st_mode, path.is_file() and path.read_bytes()) for path in paths}


def load(file):
    return json.loads(file.read_bytes())


def hook_command(clone, host):
    file = clone / {"claude-code": SETTINGS, "codex": ".codex/hooks.json"}[host]
    return load(file)["hooks"]["PreToolUse"][-1]["hooks"][0]["command"]


@pytest.mark.parametrize("files", [{}, THEIRS], ids=["bare", "configured"])
def test_installing_twice_changes_nothing_and_uninstalling_restores_every_byte(machine, clone, files):
    hosts = ["claude-code", "codex", "other"]
    write(clone, files)
    machine.git("config", "core.hooksPath", ".husky", cwd=clone)
    before = everything(machine)

    for host in hosts:
        install(clone, host)
    once = everything(machine)
    for host in hosts:
        install(clone, host)
    assert everything(machine) == once != before

    for host in hosts:
        uninstall(clone, host)
    assert everything(machine) == before


def test_the_users_settings_keep_their_place_marks_and_line_ends(clone):
    write(clone, THEIRS)
    install(clone, "claude-code")
    install(clone, "codex")

    for name in (SETTINGS, ".codex/hooks.json"):
        theirs, _ = load(clone / name)["hooks"]["PreToolUse"]
        assert [theirs] == THEIR_HOOKS["hooks"]["PreToolUse"]
    for name in ("CLAUDE.md", "AGENTS.md", ".codex/config.toml"):
        assert (clone / name).read_bytes().startswith(THEIRS[name].encode())
    for name in ("CLAUDE.md", SETTINGS, ".codex/config.toml"):
        assert b"\n" not in (clone / name).read_bytes().replace(b"\r\n", b"")
    assert (clone / SETTINGS).read_bytes().startswith("\ufeff{\r\n\t".encode())


def test_only_the_shared_instructions_show_in_git(machine, clone):
    for host in ("claude-code", "codex"):
        install(clone, host).save()
    assert machine.git("status", "--porcelain", cwd=clone) == "?? AGENTS.md"


def test_tracked_files_get_nothing_about_this_machine(machine, clone):
    write(clone, {name: text for name, text in THEIRS.items() if not name.startswith("..")})
    commit(machine, clone)
    for host in ("claude-code", "codex"):
        install(clone, host)

    changes = machine.git("diff", cwd=clone)
    assert SETTINGS not in changes
    assert "codex-mcp" in changes
    assert str(machine.home) not in changes


def test_where_the_user_has_since_changed_a_file_only_our_part_goes(machine, clone):
    write(clone, {"CLAUDE.md": "# Rules\n"})
    install(clone, "claude-code")
    settings, state = load(clone / SETTINGS), load(machine.home / ".claude.json")
    settings["permissions"]["allow"].append("Bash(ls)")
    write(clone, {SETTINGS: json.dumps(settings), "../.claude.json": json.dumps(state | {"starts": 2})})
    write(clone, {"CLAUDE.md": (clone / "CLAUDE.md").read_text() + "\nBe kind.\n"})
    install(clone, "claude-code")

    uninstall(clone, "claude-code")

    assert load(clone / SETTINGS) == {"permissions": {"allow": ["Bash(ls)"]}}
    assert load(machine.home / ".claude.json") == {"starts": 2}
    assert (clone / "CLAUDE.md").read_text() == "# Rules\n\nBe kind.\n"


def test_a_committed_protocol_stays_and_committed_hooks_go(machine, clone):
    write(clone, {".codex/hooks.json": json.dumps(THEIR_HOOKS)})
    install(clone, "codex")
    commit(machine, clone)
    protocol = (clone / "AGENTS.md").read_text()

    uninstall(clone, "codex")

    assert (clone / "AGENTS.md").read_text() == protocol
    assert load(clone / ".codex/hooks.json") == THEIR_HOOKS


def test_joining_and_leaving_touch_nothing_that_a_teammate_committed(machine, origin, clone):
    install(clone, "codex")
    commit(machine, clone)
    teammates = machine.clone(clone, "teammates")

    install(teammates, "codex")
    assert machine.git("status", "--porcelain", cwd=teammates) == ""
    uninstall(teammates, "codex")
    assert machine.git("status", "--porcelain", cwd=teammates) == ""


def test_no_claude_md_is_made_that_would_hide_the_users_agents_md(clone):
    write(clone, {"AGENTS.md": "# Rules\n"})
    install(clone, "claude-code")
    assert list(clone.glob("CLAUDE*")) == []
    assert "agentroom:begin" in (clone / "AGENTS.md").read_text()


def test_two_hosts_share_one_block_through_a_symlink_until_the_last_leaves(machine, clone):
    write(clone, {"AGENTS.md": "# Rules\n"})
    (clone / "AGENTS.md").chmod(0o640)
    (clone / "CLAUDE.md").symlink_to("AGENTS.md")
    before = everything(machine)
    install(clone, "claude-code")
    install(clone, "codex")

    uninstall(clone, "claude-code")
    assert (clone / "CLAUDE.md").read_text().count("agentroom:begin") == 1
    uninstall(clone, "codex")
    assert everything(machine) == before


def test_two_clones_share_the_hosts_own_settings(machine, origin, clone):
    second = machine.clone(origin, "second")
    state = machine.home / ".claude.json"
    state.write_text('{"starts": 1}')
    install(clone, "claude-code")
    install(second, "claude-code")

    uninstall(clone, "claude-code")
    assert list(load(state)["projects"]) == [str(second)]
    uninstall(second, "claude-code")
    assert state.read_text() == '{"starts": 1}'


def test_the_hosts_secrets_are_copied_nowhere_that_others_can_read(machine, clone):
    os.environ["CLAUDE_CONFIG_DIR"] = str(machine.home / "claude")
    install(clone, "claude-code")
    for file in (machine.home / "claude/.claude.json", machine.home / ".agentroom/installed.json"):
        assert stat.S_IMODE(file.stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("host", "name", "text", "cause"),
    [
        ("claude-code", SETTINGS, '{\n  "a": 1,\n  oops\n}', "line 3"),
        ("claude-code", SETTINGS, '{"hooks": []}', "Expected `object`, got `array`"),
        ("claude-code", "../.claude.json", '{\n"a"', "line 2"),
        ("codex", ".codex/hooks.json", '{"hooks": {"Stop": {}}}', "`hooks.Stop` is not a list"),
        ("codex", ".codex/config.toml", "a = 1\nb = \n", "line 2"),
        ("codex", "../.codex/config.toml", "a = 1\n[b\n", "line 2"),
    ],
)
def test_a_file_that_cannot_be_parsed_stops_everything_and_is_named(machine, clone, host, name, text, cause):
    write(clone, {name: text})
    before = everything(machine)
    with pytest.raises(CommandError, match=cause) as raised:
        install(clone, host)
    assert str((clone / name).resolve()) in str(raised.value)
    assert everything(machine) == before


@both_hosts
def test_a_hook_finds_its_launcher_from_a_subfolder_and_a_linked_tree(machine, clone, host):
    linked = machine.home / "linked"
    machine.git("worktree", "add", linked, cwd=clone)
    install(linked / "src", host)
    (clone / f".git/agentroom/{host}-hook").write_text("exec cat\n")

    for folder in (clone, clone / "src/api", linked, linked / "web"):
        assert machine.run("sh", "-c", hook_command(clone, host), cwd=folder, input="event").stdout == "event"


def test_codex_has_its_tools_in_a_linked_tree_too(machine, clone):
    linked = machine.home / "linked"
    machine.git("worktree", "add", linked, cwd=clone)
    install(clone, "codex")
    (clone / ".git/agentroom/codex-mcp").write_text("echo served\n")

    server = tomllib.loads((linked / ".codex/config.toml").read_text())["mcp_servers"]["agentroom"]
    assert machine.run(server["command"], *server["args"], cwd=linked).stdout == "served\n"
    assert machine.git("status", "--porcelain", cwd=linked) == ""


@both_hosts
@pytest.mark.parametrize("lost", ["card", "launcher", "python"])
def test_a_broken_install_lets_the_call_through_in_silence(machine, clone, host, lost):
    with mock.patch("sys.executable", "/gone/python" if lost == "python" else "/bin/false"):
        membership = install(clone, host)
    if lost != "card":
        membership.save()
    if lost == "launcher":
        shutil.rmtree(clone / ".git/agentroom")

    done = machine.run("sh", "-c", hook_command(clone, host), cwd=clone, check=False)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
