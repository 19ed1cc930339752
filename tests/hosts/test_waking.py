import json

from agentroom_hub.protocol.limits import IDLE_ROUNDS
from tests.support.agents import ClaudeCode, Codex, shell, tool
from tests.support.team import caught_up, join
from tests.support.waiting import until

NUDGE = "Messages are waiting for you"


def presence(room, member):
    return next(each for each in room.sam.snapshot()["presence"] if each["name"] == member.name)


def as_its_user(agent):
    """What looks like the user's own words, to the model or on the screen."""
    return agent.prompts(agent.request.body) + agent.screen()


def test_an_idle_terminal_is_woken_by_a_nudge_that_holds_nobodys_words(agent, room, bob):
    me = join(room, agent.machine, agent.clone, agent.host)
    agent.open_terminal()
    agent.prompt()
    mine = me.send_message(text="Which port?")["id"]
    assert agent.finish() is None

    # Had the first woken it, that turn would have begun without the second.
    bob.send_message(text="No hurry.")
    caught_up(agent.machine, bob)
    bob.send_message(text="Port 8080.", reply_to=mine)
    told = agent.next_request()
    assert all(words in told for words in (NUDGE, "> No hurry.", "> Port 8080."))
    assert "8080" not in as_its_user(agent)

    assert agent.finish() is None

    id = bob.send_message(text="The schema changed.", urgent=True)["id"]
    assert "> The schema changed." in agent.next_request()
    agent.do(tool("ack", ids=[id]))
    assert agent.finish() is None

    id = room.sam.request(text="Use cents everywhere.")["id"]
    assert "> Use cents everywhere." in agent.next_request()
    assert "Use cents" not in as_its_user(agent)
    agent.do(tool("ack", ids=[id]))
    assert f"You lead Request {id}" in agent.finish()

    room.sam.ask(text="How far along?", to=me.name)
    caught_up(agent.machine, bob)
    agent.terminal.press("Escape")
    if agent.host == "codex":
        # It holds back what is queued until its user speaks again.
        agent.terminal.wait_for("Conversation interrupted")
        agent.type("Go on.")
    assert "> How far along?" in agent.next_request()


def test_claude_code_is_woken_before_any_prompt_after_cd_after_clear_and_in_two_terminals(
    room, machine, clone
):
    first, second = ClaudeCode(machine, clone), ClaudeCode(machine, clone)
    me = join(room, machine, clone, first.host)

    def sessions():
        (memory,) = machine.home.glob(".agentroom/links/*/link.json")
        return {session["id"] for session in json.loads(memory.read_text())["sessions"]}

    first.open_terminal()
    until(lambda: presence(room, me)["turn"] == "idle")
    room.sam.ask(text="Before any prompt?")
    assert "> Before any prompt?" in first.next_request()
    first.do(shell("cd web"))
    assert first.finish() is None

    room.sam.ask(text="After cd?")
    assert "> After cd?" in first.next_request()
    assert first.finish() is None

    before = until(sessions)
    first.type("/clear")
    until(lambda: sessions() - before)
    second.open_terminal()
    until(lambda: len(sessions() - before) == 2)
    room.sam.request(text="Both of you.")
    for terminal in (first, second):
        told = terminal.next_request()
        assert "> Both of you." in told
        assert "another session is open in this worktree" in told
        terminal.terminal.wait_for("another session is open in this worktree")


def test_two_agents_that_answer_every_message_stop_until_a_person_speaks(room, new_machine, origin):
    agents = []
    for rig, machine in ((ClaudeCode, new_machine("sam")), (Codex, new_machine("kim"))):
        agents.append(agent := rig(machine, machine.clone(origin)))
        join(room, machine, agent.clone, agent.host)
        agent.open_terminal()
        agent.prompt()
    claude, codex = agents

    with room.sam.socket() as feed:
        claude.do(tool("send_message", text="Hello."))
        for _ in range(IDLE_ROUNDS):
            for agent in (codex, claude):
                assert "> Hello." in agent.do(tool("wait_for_messages"))
                agent.do(tool("send_message", text="Hello."))
        assert "until a person speaks" in codex.do(tool("wait_for_messages"))
        assert feed.next("agent.stalled")["by"] == "kim-codex"
    assert codex.finish() is None
    assert claude.finish() is None

    room.sam.ask(text="What have you agreed?")
    for agent in agents:
        assert "> What have you agreed?" in agent.next_request()
