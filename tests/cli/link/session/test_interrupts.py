import subprocess

import pytest

from tests.support.waiting import until


def test_each_kind_of_message_arrives_when_it_should(teammate, rival, room):
    rival.send_message(text="no hurry", to="sam-claude")
    room.sam.ask(text="how far along?")
    teammate.knows(rival)
    told = teammate.look().context
    assert "> how far along?" in told
    assert "no hurry" not in told
    assert teammate.edit("a.py").refusal is None
    assert "> no hurry" in teammate.hook("UserPromptSubmit", prompt="go on").context
    assert teammate.hook("Stop").context == ""


@pytest.mark.processes
def test_an_interrupt_is_repeated_everywhere_and_holds_edits_until_its_ack(teammate, rival):
    id = rival.send_message(text="the schema changed", urgent=True)["id"]
    teammate.knows(rival)
    assert "have not been shown" in teammate.tool("ack", ids=[id])
    assert teammate.look().refusal is None
    for told in (teammate.look().context, teammate.edit("a.py").refusal, teammate.tool("list_tasks")):
        assert f"Urgent message {id} from kim-codex (agent) to every agent:\n> the schema changed" in told
    assert rival.held() == {}

    assert teammate.tool("ack", ids=[id]) == "Acknowledged."
    answer = teammate.edit("a.py")
    assert (answer.refusal, answer.context) == (None, "")


@pytest.mark.processes
def test_a_message_comes_again_when_the_reply_of_a_hook_is_lost(teammate, room, machine):
    room.sam.ask(text="are you there?")
    teammate.knows(room.sam)
    with subprocess.Popen(
        ["sh", "-c", teammate.command],
        env=machine.env,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    ) as hook:
        hook.stdout.close()
        hook.stdin.write(teammate.payload("PreToolUse", tool_name="Read").encode())
    assert hook.returncode != 2
    assert "are you there?" in teammate.look().context
    assert teammate.look().context == ""


def test_a_compacted_session_gets_its_task_leases_and_interrupts_again(teammate, rival):
    rival.create_task(title="Cart page", paths=["web/"])
    teammate.at_hub.claim_task(id=1)
    rival.send_message(text="prices are in cents", urgent=True)
    told = teammate.hook("SessionStart", source="compact").context
    assert told.startswith('# Room "shop"')
    assert all(fact in told for fact in ("Cart page", "`web/**`", "> prices are in cents"))


def test_a_wait_ends_with_the_first_message(teammate, rival):
    assert teammate.tool("wait_for_messages", seconds=0) == "No messages."
    rival.send_message(text="done with the cart")
    assert "> done with the cart" in teammate.tool("wait_for_messages")
    until(lambda: not teammate.at_hub.snapshot()["inbox"])


def test_a_flood_of_interrupts_stays_within_the_budget_with_the_request_first(teammate, rival, room):
    for number in range(40):
        rival.send_message(text=f"{number} " + "é\n" * 3000, urgent=True)
    room.sam.request(text="the one that matters")
    teammate.knows(rival)
    answer = teammate.edit("a.py")
    assert len((answer.context + answer.refusal).encode()) <= 9000
    assert "the one that matters" in answer.refusal


def test_a_turn_is_continued_three_times_for_an_interrupt_and_then_ends(teammate, rival):
    teammate.hook("UserPromptSubmit", prompt="go on")
    rival.send_message(text="the schema changed", urgent=True)
    continued = ["> the schema changed" in teammate.hook("Stop").context for _ in range(4)]
    assert continued == [True, True, True, False]
    assert "the schema changed" in teammate.edit("a.py").refusal


@pytest.mark.processes
def test_what_a_subagent_acknowledged_reaches_its_parent_through_a_new_link(teammate, rival, machine):
    teammate.hook("UserPromptSubmit", prompt="go on")
    id = rival.send_message(text="the schema changed", urgent=True)["id"]
    teammate.knows(rival)
    assert "> the schema changed" in teammate.edit("a.py", agent_id="helper").refusal
    teammate.tool("ack", ids=[id])
    assert teammate.edit("a.py", agent_id="helper").refusal is None
    teammate.knows(rival)
    machine.end_links()
    assert "> the schema changed" in teammate.look().context


def test_a_nul_in_a_path_costs_neither_the_verdict_nor_the_interrupt(teammate, rival):
    rival.claim_paths(paths=["web/"])
    teammate.knows(rival)
    assert "leased by kim-codex" in teammate.edit("web/ca\0rt.js").refusal
    rival.send_message(text="the schema changed", urgent=True)
    teammate.knows(rival)
    odd = teammate.hook("PreToolUse", tool_name="Read", tool_input={"file_path": "a\0b"})
    assert "> the schema changed" in odd.context
    assert "> the schema changed" in teammate.tool("list_leases", path="/a\0b")
