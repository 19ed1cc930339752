"""An agent that does only what it is told gets its file, and is told no more than it needs."""

import re

import pytest

from agentroom_hub.protocol.telling import HOW_TO_WAIT, PREAMBLE
from tests.support.team import Teammate
from tests.support.waiting import until
from tests.support.working import by_hand, run

FILE = "src/api/orders.py"


def use(teammate, name, **arguments):
    told = teammate.hook("PreToolUse", tool_name=f"mcp__agentroom__{name}", tool_use_id="call").context
    return told + teammate.tool(name, **arguments)


def test_a_waiter_is_refused_once_asks_ends_its_turn_and_is_woken(teammate, rival):
    rival.claim_paths(paths=["src/"])
    teammate.knows(rival)
    answer = teammate.edit(FILE)
    assert ("Ask kim-codex with send_message" in answer.refusal, answer.context) == (True, "")
    assert HOW_TO_WAIT in answer.refusal
    assert HOW_TO_WAIT in use(teammate, "send_message", to="kim-codex", text="May I?")
    assert HOW_TO_WAIT in use(teammate, "wait_for_messages", seconds=0)
    assert teammate.hook("Stop").context == ""
    rival.release_paths(paths=[FILE], to=teammate.name)
    assert "has handed you" in teammate.wake()
    assert teammate.edit(FILE).refusal is None


def test_a_headless_run_is_promised_no_wake(teammate, rival):
    teammate.attended = False
    rival.claim_paths(paths=["src/"])
    teammate.knows(rival)
    refusal = teammate.edit(FILE).refusal
    assert ("woken" in refusal, "wait_for_messages" in refusal) == (False, True)


def test_a_holder_hears_at_its_next_call_or_is_woken_and_gets_the_banner_once(teammate, rival):
    teammate.edit(FILE)
    rival.report_refusal(files=[FILE])
    rival.send_message(to=teammate.name, text="May I?")
    teammate.knows(rival)
    told = teammate.look().context
    assert all(words in told for words in (PREAMBLE, "> May I?", f"kim-codex waits for `{FILE}`"))
    teammate.hook("Stop")
    rival.send_message(to=teammate.name, text="Please?")
    told = teammate.wake()
    assert ("> Please?" in told, PREAMBLE in told) == (True, False)
    teammate.hook("SessionStart", source="compact")
    rival.send_message(text="Hello")
    assert PREAMBLE in teammate.hook("Stop").context


def test_a_flood_of_broadcasts_is_one_catch_up_with_direct_messages_first(teammate, rival):
    for number in range(60):
        rival.send_message(text=f"news {number}. {'x' * 250}")
    rival.send_message(to=teammate.name, text="For you")
    teammate.knows(rival)
    told = teammate.hook("UserPromptSubmit", prompt="fix a typo").context
    assert told.index("For you") < told.index("news 59.")
    assert ("news 0." in told, "45 older messages are unread" in told) == (False, True)
    assert teammate.hook("Stop").context == ""
    assert "news 0." in teammate.tool("read_inbox")


def follow(heir):
    """Runs the commands that the refusals give, until the edit goes ahead."""
    ran = []
    while refusal := heir.edit(FILE).refusal:
        (command,) = re.findall(r"`(git [^`]+)`", refusal)
        ran.append(command.split()[1])
        by_hand(heir.machine, heir.clone, command)
    return ran


@pytest.mark.parametrize(
    ("then", "commands", "has_feature"),
    [
        ("true", ["fetch", "diff-tree"], False),
        (
            "git switch -q main; git merge -q --squash orders; git commit -qm All; "
            "git push -q origin main :orders",
            ["fetch", "merge"],
            True,
        ),
    ],
    ids=["unmerged", "squashed and deleted"],
)
def test_a_handover_prescribes_commands_that_work(
    teammate, room, new_machine, origin, then, commands, has_feature
):
    machine = new_machine("kim")
    heir = Teammate(room, machine, machine.clone(origin))
    mine = "echo mine >> README.md; git commit -qm Mine README.md"
    by_hand(machine, heir.clone, f"git remote rename origin upstream; git config pull.ff only; {mine}")
    run(teammate, f"git switch -c orders && echo theirs >> {FILE} && touch feature && git add feature src")
    run(teammate, "git commit -m Orders && git push origin orders")
    until(lambda: FILE not in room.sam.held())
    by_hand(teammate.machine, teammate.clone, then)
    heir.knows(room.sam)
    assert follow(heir) == commands
    assert "theirs" in (heir.clone / FILE).read_text()
    assert (heir.clone / "feature").exists() == has_feature


def test_a_commit_of_another_worktree_needs_no_push(teammate, rival, machine, clone):
    change = f"echo theirs >> {FILE}; git commit -qm Orders src; git rev-parse HEAD HEAD:{FILE}"
    commit, blob = by_hand(machine, clone, f"git worktree add -q ../orders; cd ../orders; {change}").split()
    rival.hand_over(branch="orders", commit=commit, files=[{"path": FILE, "reach": "unpushed", "blob": blob}])
    teammate.knows(rival)
    assert follow(teammate) == ["diff-tree"]
    assert "theirs" in (clone / FILE).read_text()


def test_the_stdio_server_announces_the_tools_of_a_second_project(room, machine, clone):
    teammate = Teammate(room, machine, clone)
    teammate.hook("SessionStart")
    teammate.knows(room.sam)
    teammate.tool("briefing")
    assert "ask_project" not in str(teammate.rpc("tools/list"))
    room.sam.bring("cy", project="api")
    assert "notifications/tools/list_changed" in teammate.server.stdout.readline()
    assert "ask_project" in str(teammate.rpc("tools/list"))
