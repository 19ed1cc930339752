"""`agentroom doctor`, and whether its cures work."""

import json
import re
import shlex

import pytest

from tests.cli.commands.test_leave import assert_nothing_is_left
from tests.cli.install.test_install import everything
from tests.cli.joining import call, create_room, join

pytestmark = pytest.mark.usefixtures("commands_in_process")


@pytest.fixture
def room(machine, clone, hub):
    room = create_room(machine, hub)
    join(machine, clone, hub, "--code", room["code"])
    return room


def failures(machine, clone):
    """The cure for each check that failed."""
    done = machine.agentroom("doctor", "--json", cwd=clone, env={"PATH": str(machine.bin)}, check=False)
    (agent,) = json.loads(done.stdout)["agents"]
    failed = {each["check"]: each["cure"] for each in agent["checks"] if each["status"] == "failed"}
    assert done.returncode == bool(failed)
    return failed


def take(cure, machine, clone):
    machine.run(*shlex.split(re.search("`(.*)`", cure)[1]), cwd=clone)


@pytest.mark.processes
def test_a_sound_clone_passes_and_is_left_as_it_was(machine, clone, room):
    machine.end_links()
    before = everything(machine)
    printed = machine.agentroom("doctor", cwd=clone / "web", env={"PATH": str(machine.bin)}).stdout

    passed = {"Clone", "Hub", "Token", "Link", "Protocol text", "Hooks", "Trust", "Tools", "Commit check"}
    assert set(re.findall("✓ (.*?):", printed)) == passed
    assert "client 0.1.0, link 0.1.0, hub 0.1.0" in printed
    assert everything(machine) == before
    assert machine.link_pids() == []


def test_each_fault_is_named_and_the_cure_works(machine, clone, hub, room):
    # A link that has not heard of the removal yet would repair the files.
    machine.end_links()
    call(hub, room["seat"], "remove", name="ada").raise_for_status()
    for file in (".claude/settings.local.json", ".git/hooks/pre-commit", "CLAUDE.local.md"):
        (clone / file).unlink()

    failed = failures(machine, clone)
    assert set(failed) == {"token", "link", "protocol text", "hooks", "tools", "commit check"}
    take(failed["hooks"], machine, clone)
    (clone / ".claude/settings.json").write_text('{"disableAllHooks": true}')
    assert failures(machine, clone) == {"trust": "Remove `disableAllHooks` from .claude/settings.json."}


def test_a_moved_clone_is_cured_by_joining_and_can_still_leave_cleanly(machine, clone, room):
    moved = clone.rename(machine.home / "moved")
    take(failures(machine, moved)["clone"], machine, moved)
    assert failures(machine, moved) == {}
    machine.agentroom("leave", cwd=moved)
    assert_nothing_is_left(machine, moved)


def test_with_the_hub_away_doctor_and_status_say_so(machine, clone, start_hub):
    hub = start_hub()
    join(machine, clone, hub, "--code", create_room(machine, hub)["code"])
    hub.kill()
    assert set(failures(machine, clone)) == {"hub", "link"}
    assert "does not answer" in machine.agentroom("status", cwd=clone, check=False).stderr
