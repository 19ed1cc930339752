"""One set of tests for every host's real binary. What a host can do is read from its adapter."""

import json

import pytest

from agentroom_cli.hosts.registry import HOSTS
from tests.support.agents import RIGS, Copilot, Gemini, OpenCode, say, shell, tool, write
from tests.support.agents.adapters import install_adapters
from tests.support.agents.steps import risky
from tests.support.runners import Up
from tests.support.team import caught_up, git_folder, join
from tests.support.waiting import until
from tests.support.working import script

WITH_GIT = {"codex": ["-s", "danger-full-access"]}


def hosts(*rigs):
    return pytest.mark.parametrize("rig", rigs, ids=lambda rig: rig.host)


def files_of(machine, clone):
    """Those that `join` may change, in the clone and among the user's settings."""
    mine = ("*", ".git/config", ".git/hooks/*", ".git/info/*", ".[!g]*/**/*", ".g[ei][mt][ih]*/**/*")
    found = [each for pattern in mine for each in clone.glob(pattern)]
    found += (
        machine.home / each for each in (".gemini/settings.json", ".config/opencode/plugins/agentroom.js")
    )
    return {each: each.read_bytes() for each in found if each.is_file()}


def turn_of(room, name):
    return next(each["turn"] for each in room.sam.snapshot()["presence"] if each["name"] == name)


def test_every_host_that_claims_to_be_tried_is_run_here():
    assert {rig.host for rig in RIGS} == {name for name, host in HOSTS.items() if host.tested_version}


@hosts(*RIGS)
@pytest.mark.timeout(240)
def test_it_is_briefed_guarded_three_times_and_never_blocked_by_a_fault_of_ours(agent, room, rival):
    machine, clone = agent.machine, agent.clone
    tree = machine.home / "linked tree"
    machine.git("worktree", "add", "-b", "linked", tree, cwd=clone)
    before = files_of(machine, clone), files_of(machine, tree)
    me = join(room, machine, clone, agent.host)
    rival.claim_paths(paths=["web/"])
    caught_up(machine, rival)

    agent.start(cwd=tree, flags=WITH_GIT.get(agent.host, []))
    assert f"You are {me.name}" in json.dumps(agent.request.body)
    assert "leased by kim-codex" in agent.do(write("web/cart.js", "pears\n"))
    assert "leased by kim-codex" in agent.do(shell("echo 1 | tee web/cart.js"))
    agent.do(shell(script(machine, "echo 1 | tee web/cart.js free.py")))
    assert "`web/cart.js`, which you hold, changed in" in until(rival.inbox)
    assert "agentroom stopped this commit" in agent.do(shell("git commit -m Cart web"))

    id = rival.send_message(text="The schema changed.", urgent=True)["id"]
    caught_up(machine, rival)
    assert "> The schema changed." in agent.do(shell("cat README.md"))
    assert "held by an interrupt" in agent.do(write("a.txt", "a\n"))
    assert "Acknowledged" in agent.do(tool("ack", ids=[id]))
    (report,) = json.loads(machine.agentroom("doctor", "--json", cwd=clone).stdout)["agents"]
    assert [each for each in report["checks"] if each["status"] != "ok"] == []

    # Without its link, nothing puts the launcher back.
    launcher = git_folder(machine, clone) / "agentroom" / f"{agent.host}-hook"
    with machine.frozen_links():
        whole = launcher.read_text()
        for number, fault in enumerate(["echo Broken; echo Broken >&2; exit 1", "exec /no/python", None]):
            launcher.write_text(fault) if fault else launcher.unlink()
            agent.do(write(f"{number}.txt", "Written\n"))
            assert (tree / f"{number}.txt").read_text() == "Written\n"
        launcher.write_text(whole)
    assert agent.finish() is None

    machine.git("clean", "--force", "--", "*.txt", "*.py", cwd=tree)
    machine.agentroom("leave", cwd=clone)
    assert (files_of(machine, clone), files_of(machine, tree)) == before


@hosts(Copilot, Gemini)
def test_a_turn_is_continued_for_a_late_interrupt_but_not_for_ever(agent, room, bob):
    join(room, agent.machine, agent.clone, agent.host)
    agent.start()
    bob.send_message(text="Too late?", urgent=True)
    reminders = list(iter(agent.finish, None))
    assert len(reminders) == 3
    assert all("read_inbox" in each for each in reminders)


@hosts(OpenCode, Copilot)
def test_in_a_terminal_it_is_woken_and_its_prompt_reaches_the_page(agent, room, bob):
    declared = HOSTS[agent.host]
    me = join(room, agent.machine, agent.clone, agent.host, "--remote-approvals")
    agent.env["OPENCODE_PERMISSION"] = '{"bash": "ask"}'
    agent.open_terminal()
    agent.prompt()
    until(lambda: turn_of(room, me.name) == "working", explain=agent.screen)
    agent.terminal.press("Escape")
    agent.terminal.wait_for(agent.escape_sign)
    agent.terminal.press("Escape")
    until(lambda: turn_of(room, me.name) == "idle", explain=agent.screen)

    assert declared.can_be_woken
    id = bob.send_message(text="The schema changed.", urgent=True)["id"]
    assert "> The schema changed." in agent.next_request()
    agent.do(tool("ack", ids=[id]))
    late = bob.send_message(text="Too late?", urgent=True)["id"]
    assert "Messages are waiting" in agent.do(say("Done."))
    agent.do(tool("ack", ids=[late]))

    agent.answer(risky("touch denied.txt"))
    until(lambda: turn_of(room, me.name) == "needs_you", explain=agent.screen)
    if declared.takes_page_answers:
        page = room.sam.in_browser()
        for file, allow in (("denied.txt", False), ("allowed.txt", True)):
            query = "SELECT key FROM approvals WHERE room = %s AND detail = %s"
            ((key,),) = until(lambda: room.sql(query, room.id, f"touch {file}"), explain=agent.screen)  # noqa: B023
            page.answer_approval(key=key, allow=allow)
            assert ("your user, denied this" in agent.next_request()) != allow
            agent.answer(risky("touch allowed.txt") if not allow else say("Done."))
        assert [each.name for each in agent.clone.glob("*.txt")] == ["allowed.txt"]


@hosts(OpenCode, Copilot, Gemini)
@pytest.mark.timeout(240)
def test_hired_it_is_guarded_asks_before_a_command_and_resumes(agent, room, rival):
    machine = agent.machine
    rival.claim_paths(paths=["web/"])
    install_adapters(machine)
    agent.env["OPENCODE_PERMISSION"] = '{"bash": {"rm *": "deny"}}'
    up = Up(machine, agent.clone, "--hub", room.hub.url, "--pair", room.sam.pair()["code"], env=agent.env)
    assert machine.git("status", "--porcelain", cwd=agent.clone) == ""
    hired = up.hire("Build the cart", agent=agent.host, until_state=None)
    agent.follow(hired)
    assert "Work only in" in json.dumps(agent.request.body)
    assert f"You are {hired.name}" in agent.do(tool("briefing"))

    told = agent.do(write("web/cart.js", "pears\n"))
    # With no hook to give the reason, it is the next prompt.
    assert "leased by kim-codex" in (told if "leased" in told else agent.do(say("Rejected.")))
    agent.do(write("notes.md", "Pears\n"))
    if agent.host == "opencode":
        # Its person's own rule holds, and nobody is asked.
        agent.do(shell("rm notes.md"))
        assert (hired.tree / "notes.md").exists()
    agent.answer(shell("echo 1 > made.txt"))
    card = up.prompt_card(room)
    assert card["detail"] == "echo 1 > made.txt"
    up.browser.answer_approval(key=card["key"], allow=True)
    agent.next_request()
    until(lambda: {"notes.md", "made.txt"} <= set(rival.held()))
    assert machine.git("status", "--porcelain", cwd=hired.tree).split() == [
        "??",
        "made.txt",
        "??",
        "notes.md",
    ]
    agent.answer(say("Ready."))
    hired.wait("idle")
    record = next(each for each in room.sam.snapshot()["agents"] if each["name"] == hired.name)
    assert (record["unguarded"], record["guarded"]) == ("", "before")

    hired.order("park")
    hired.wait("parked")
    id = room.sam.request(text="Use cents")["id"]
    agent.follow(hired)
    assert "Build the cart" in json.dumps(agent.request.body)
    agent.do(tool("read_inbox"))
    assert "Use cents" in json.dumps(agent.request.body)
    assert "Acknowledged" in agent.do(tool("ack", ids=[id], note="I will"))
