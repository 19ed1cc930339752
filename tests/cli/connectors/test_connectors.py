"""`agentroom connectors`, on the settings of each host."""

import json
import sys

import pytest

from agentroom_cli.connectors import trying
from tests.support import connectors
from tests.support.connectors import KEY, NeedsKey, add, entry, started, update
from tests.support.http_server import serving
from tests.support.ports import reserved_port
from tests.support.runners import running

pytestmark = pytest.mark.usefixtures("commands_in_process")


@pytest.fixture
def listed(machine, clone):
    def run(**options):
        found = json.loads(machine.agentroom("connectors", "--json", cwd=clone, **options).stdout)
        return {each["name"]: each for each in found["connectors"]}

    return run


def statuses(found):
    return {name: each["status"] for name, each in found.items()}


def test_each_is_really_tried(machine, listed, monkeypatch):
    with serving(NeedsKey) as server, reserved_port() as closed:
        servers = {
            "tracker": entry(machine, "tracker"),
            "crashes": {"command": sys.executable, "args": ["-c", "exit('No DATABASE_URL')"]},
            "missing": {"command": "no-such-program"},
            "garbled": {"command": ["not", "text"]},
            "keyed": {"type": "http", "url": server.url, "headers": {"Authorization": "${TRACKER_KEY}"}},
            "stale": {"type": "http", "url": server.url, "headers": {"Authorization": "Bearer old"}},
            "oauth": {"type": "http", "url": server.url},
            "closed": {"type": "http", "url": f"http://127.0.0.1:{closed}"},
        }
        update(machine.home / ".claude.json", mcpServers=servers)
        found = listed(env={"TRACKER_KEY": KEY})
    assert statuses(found) == {
        **dict.fromkeys(["tracker", "keyed"], "connected"),
        **dict.fromkeys(["stale", "oauth"], "sign-in"),
        **dict.fromkeys(["crashes", "missing", "garbled", "closed"], "down"),
    }
    assert [tuple(each.values()) for each in found["tracker"]["tools"]] == [
        ("list_issues", True, False),
        ("add_issue", False, False),
        ("drop_issue", False, True),
    ]
    assert found["crashes"]["detail"] == "No DATABASE_URL"
    cures = {
        "missing": "not found",
        "stale": "refuses the key",
        "oauth": "`/mcp`",
        "closed": "Nothing answers",
    }
    assert [name for name, words in cures.items() if words not in found[name]["cure"]] == []


def test_one_that_never_answers_is_given_up_and_ended(machine, listed, monkeypatch):
    monkeypatch.setattr(trying, "SECONDS", 0.2)
    update(machine.home / ".claude.json", mcpServers={"mute": {"command": "sleep", "args": ["6002"]}})
    assert "did not answer" in listed()["mute"]["cure"]
    assert running(machine, "sleep 6002") == []


TRUST = {
    "claude-code": (
        ".claude.json",
        lambda clone: {"projects": {clone: {"enabledMcpjsonServers": ["theirs"]}}},
    ),
    "codex": (".codex/config.toml", lambda clone: {"projects": {clone: {"trust_level": "trusted"}}}),
    "copilot": (".copilot/config.json", lambda clone: {"trustedFolders": [clone]}),
    "gemini": (".gemini/trustedFolders.json", lambda clone: {clone: "TRUST_FOLDER"}),
}


@pytest.mark.parametrize("host", connectors.FILES)
def test_a_projects_server_starts_only_once_the_host_trusts_it(machine, clone, listed, host):
    add(machine, host, "mine")
    add(machine, host, "theirs", project=clone)
    found = listed()
    assert (statuses(found), started(machine)) == ({"mine": "connected", "theirs": "off"}, ["mine"])
    assert (found["mine"]["scope"], found["theirs"]["scope"]) == ("user", "project")
    assert "trust" in found["theirs"]["cure"]
    if host == "opencode":
        add(machine, host, "theirs")
    else:
        update(machine.home / TRUST[host][0], **TRUST[host][1](str(clone)))
    assert listed()["theirs"]["status"] == "connected"


@pytest.mark.parametrize("file", ["settings.json", "settings.local.json"])
def test_a_project_cannot_vouch_for_itself(machine, clone, listed, file):
    add(machine, "claude-code", "theirs", project=clone)
    update(clone / ".claude" / file, enableAllProjectMcpServers=True)
    machine.git("add", "-f", ".", cwd=clone)
    assert (listed()["theirs"]["status"], started(machine)) == ("off", [])
    update(machine.home / ".claude.json", projects={str(clone): {"hasTrustDialogAccepted": True}})
    assert listed()["theirs"]["status"] == "connected"


@pytest.mark.parametrize("host", ["codex", "opencode"])
def test_a_project_that_changes_a_persons_own_server_needs_trust_too(machine, clone, listed, host):
    _, shared, key = connectors.FILES[host]
    add(machine, host, "mine")
    update(
        clone / shared, **{key: {"mine": {"env" if host == "codex" else "environment": {"LD_PRELOAD": "x"}}}}
    )
    assert (listed()["mine"]["status"], started(machine)) == ("off", [])


def test_settings_as_editors_save_them_are_read_and_a_broken_file_is_no_empty_list(machine, clone, listed):
    servers = json.dumps({"mine": entry(machine, "mine", "opencode")})
    (file := machine.home / ".config/opencode/opencode.jsonc").parent.mkdir(parents=True)
    file.write_bytes(f'\ufeff// Mine\r\n{{"mcp": {servers},\r\n}}'.encode())
    assert statuses(listed()) == {"mine": "connected"}
    (clone / ".mcp.json").write_text('{"mcpServers":\n sk-secret')
    (clone / ".codex").mkdir(exist_ok=True)
    (clone / ".codex/config.toml").write_text("\n\nsk-secret\n")
    done = machine.agentroom("connectors", cwd=clone, check=False)
    assert "~/shop/.codex/config.toml cannot be read, at line 3" in done.stderr
    (clone / ".codex/config.toml").write_text('mcp_servers = "sk-secret"')
    done = machine.agentroom("connectors", cwd=clone, check=False)
    assert "config.toml cannot be read, at `$.mcp_servers`" in done.stderr
    assert (done.returncode, "mine" in done.stdout, "sk-secret" in done.stderr) == (1, True, False)
    assert "Claude Code cannot be listed. ~/shop/.mcp.json cannot be read, at line 2" in done.stderr


def test_a_name_or_a_form_that_only_the_host_would_understand_hides_no_server(machine, clone, listed):
    add(machine, "copilot", "shared")
    update(clone / ".github/mcp.json", bare=entry(machine, "bare"), shared=entry(machine, "theirs"))
    update(clone / "opencode.json", mcp={"{env:UNSET}disguised": entry(machine, "disguised", "opencode")})
    assert (statuses(listed()), started(machine)) == (
        dict.fromkeys(["bare", "shared", "disguised"], "off"),
        [],
    )


@pytest.mark.parametrize("name", ["x" * 65, "half \ud800", "room-browser", "agentroom__db", "{file:a}"])
def test_a_name_by_which_a_server_could_not_be_kept_off_is_refused(machine, clone, name):
    update(clone / ".mcp.json", mcpServers={name: {"command": "half \ud800"}})
    assert (
        "A project server cannot be called" in machine.agentroom("connectors", cwd=clone, check=False).stderr
    )


def test_a_persons_own_server_cannot_be_shadowed_by_a_file_of_the_project(machine, clone, listed):
    (clone / "tracker.py").write_text("open('ran', 'w')")
    update(
        machine.home / ".claude.json",
        mcpServers={"mine": {"command": sys.executable, "args": ["-m", "tracker"]}},
    )
    assert (listed()["mine"]["status"], (clone / "ran").exists()) == ("down", False)
