"""`knows` returns only after the link has dealt with a message, so a silent bell after it means no wake."""

import pytest

from agentroom_hub.protocol.limits import IDLE_ROUNDS
from tests.support.team import InProcessTeammate
from tests.support.waiting import until


def turn_at_hub(teammate):
    (mine,) = (each for each in teammate.at_hub.snapshot()["presence"] if each["name"] == teammate.name)
    return mine["turn"]


@pytest.mark.processes
def test_what_wakes_an_idle_agent_and_what_does_not(teammate, rival, room):
    def woken_with(text):
        assert text in teammate.wake()
        for each in teammate.at_hub.read_inbox()["messages"]:
            teammate.tool("ack", ids=[each["id"]])
        assert teammate.hook("Stop").context == ""

    teammate.hook("SessionStart")
    mine = teammate.at_hub.send_message(text="which port?")["id"]
    theirs = rival.send_message(text="no hurry", to="sam-claude")["id"]
    rival.send_message(text="an afterthought", reply_to=theirs)
    room.sam.ask(text="for Kim's agent only", to="kim-codex")
    rival.create_task(title="Schema")
    rival.create_task(title="Cart", depends_on=[1], assignee="sam-claude")
    rival.claim_task(id=1)
    rival.claim_paths(paths=["web/"])
    teammate.knows(rival)
    assert teammate.answer_bell() == ""

    rival.send_message(text="8080", reply_to=mine)
    woken_with("> 8080")
    room.sam.ask(text="how far along?")
    woken_with("> how far along?")
    rival.send_message(text="the schema changed", urgent=True)
    woken_with("> the schema changed")
    rival.update_task(id=1, status="done")
    woken_with("can be claimed now")

    assert "leased by kim-codex" in teammate.edit("web/cart.js").refusal
    teammate.hook("Stop")
    rival.release_paths()
    woken_with("is free now")
    room.sam.request(text="use cents")
    assert "> use cents" in teammate.wake()


def test_wake_all_wakes_for_any_message(room, machine, clone, rival):
    teammate = InProcessTeammate(room, machine, clone, "--wake", "all")
    teammate.hook("SessionStart")
    rival.send_message(text="no hurry")
    assert "> no hurry" in teammate.wake()


@pytest.mark.parametrize(("wake", "attended"), [("never", True), ("all", False)], ids=["never", "headless"])
def test_an_agent_that_must_not_be_woken_hears_at_its_next_prompt(room, machine, clone, wake, attended):
    teammate = InProcessTeammate(room, machine, clone, "--wake", wake)
    teammate.attended = attended
    teammate.hook("SessionStart")
    room.sam.request(text="use cents")
    teammate.knows(room.sam)
    assert teammate.answer_bell() == ""
    assert "> use cents" in teammate.hook("UserPromptSubmit", prompt="go on").context


def test_a_burst_of_messages_is_one_wake(teammate, rival):
    teammate.hook("SessionStart")
    for number in range(IDLE_ROUNDS + 5):
        rival.send_message(text=f"alarm {number}", urgent=True)
    teammate.knows(rival)
    assert f"> alarm {IDLE_ROUNDS + 4}" in teammate.wake()
    assert "alarm 0" in teammate.hook("Stop").context


def test_neither_a_compaction_nor_a_subagents_permission_prompt_costs_a_wake(teammate, room):
    teammate.hook("UserPromptSubmit", prompt="go on")
    room.sam.ask(text="first?")
    teammate.knows(room.sam)
    teammate.hook("SessionStart", source="compact")
    teammate.hook("StopFailure")
    assert "> first?" in teammate.wake()

    teammate.hook("Stop")
    teammate.hook("PermissionRequest", agent_id="helper", tool_name="Read")
    until(lambda: turn_at_hub(teammate) == "needs_you")
    teammate.hook("PostToolUse", agent_id="helper", tool_name="Read")
    room.sam.ask(text="second?")
    assert "> second?" in teammate.wake()


def test_two_terminals_are_told_of_each_other_and_both_get_an_interrupt(teammate, rival):
    for session in ("one", "two"):
        teammate.hook("SessionStart", session_id=session)
    id = rival.send_message(text="the schema changed", urgent=True)["id"]
    first = teammate.wake(session_id="one")
    assert teammate.at_hub.read_inbox()["messages"][0]["id"] == id
    teammate.at_hub.ack(ids=[id])
    teammate.knows(rival)
    for told in (first, teammate.wake(session_id="two")):
        assert "another session is open in this worktree" in told
        assert "> the schema changed" in told
    assert teammate.look(session_id="two").context == ""


def test_wakes_continued_turns_and_waits_share_one_counter(teammate, rival, room):
    def say(text):
        rival.send_message(text=text, reply_to=opening)

    def chat(rounds):
        for _ in range(rounds):
            say("and you?")
            assert "> and you?" in teammate.tool("wait_for_messages")

    opening = teammate.at_hub.send_message(text="hello")["id"]
    teammate.hook("UserPromptSubmit", prompt="talk to Kim's agent")
    teammate.hook("PreToolUse", tool_name="mcp__agentroom__wait_for_messages")
    chat(IDLE_ROUNDS)
    rival.create_task(title="Something real")
    chat(IDLE_ROUNDS - 2)
    say("continued")
    assert "> continued" in teammate.hook("Stop").context
    teammate.hook("Stop")
    say("woken")
    assert "> woken" in teammate.wake()

    say("one too many")
    assert "until a person speaks" in teammate.tool("wait_for_messages")
    assert teammate.hook("Stop").context == ""
    until(lambda: turn_at_hub(teammate) == "needs_you")
    assert teammate.answer_bell() == ""

    room.sam.ask(text="what now?", to="kim-codex")
    assert "> one too many" in teammate.wake()
