"""The command and the tool, in a room and out of one."""

import json
import signal
import subprocess
from pathlib import Path

import pytest

from tests.support.advisors import PLAN, TASK, Raw, consult, seat_panel, transcript
from tests.support.room import refused
from tests.support.waiting import until

pytestmark = pytest.mark.usefixtures("commands_in_process")


def start(machine, clone, *flags):
    command = ["nohup", "agentroom", "consult", "--task", TASK, "--json", *flags]
    process = subprocess.Popen(command, cwd=clone, env=machine.env, stdout=subprocess.PIPE, text=True)
    machine.on_exit(process.communicate)
    machine.on_exit(process.kill)
    return process


def only_folder(clone):
    (folder,) = clone.glob(".agentroom/consults/*/")
    return folder


def test_a_clone_in_no_room_gets_a_brief_and_its_files(api, machine, clone):
    chore = ["consult", "--task", "Fix a typo"]
    assert machine.agentroom(*chore, cwd=clone).stdout.startswith("Go ahead alone: it is short")
    assert not (clone / ".agentroom").exists()

    api.script["a"] = PLAN
    seat_panel(machine, "deliberation", api.advisor("a"))
    done = machine.agentroom(*chore, "--force", "--pattern", "Parallel Opinion", cwd=clone / "web")
    folder = only_folder(clone)
    assert "✓ a (openai-api): opinion" in done.stderr
    assert "## Risks\n\n> - The backfill locks orders." in done.stdout
    assert (folder / "main_agent_brief.md").read_text() == done.stdout
    reference = json.loads((folder / "main_agent_reference.json").read_text())
    assert reference["suggested_tasks"][0]["paths"] == ["src/api/**"]
    assert [turn["text"] for turn in transcript(folder)] == [PLAN]
    assert machine.git("status", "--porcelain", cwd=clone) == ""


def test_what_cannot_start_says_why(api, machine, clone):
    def refusal(*flags, cwd=clone, env=None):
        return machine.agentroom("consult", "--task", TASK, *flags, cwd=cwd, env=env, check=False).stderr

    seat_panel(machine, "deliberation", api.advisor("a"))
    (clone / ".agentroom").mkdir()
    (machine.home / ".agentroom/profiles.toml").rename(clone / ".agentroom/profiles.toml")
    machine.git("add", "-f", ".agentroom", cwd=clone)
    assert "needs `claude` or `codex`" in refusal(env={"PATH": str(machine.bin)})
    assert "is tracked in this repository" in refusal("--profiles", ".agentroom/profiles.toml")
    machine.git("worktree", "add", "../linked", cwd=clone)
    assert "is tracked" in refusal(
        "--profiles", clone / ".agentroom/profiles.toml", cwd=machine.home / "linked"
    )
    assert "--share needs a room" in refusal("--share")
    assert "cannot call a panel" in refusal(env={"AGENTROOM_ADVISOR": "1"})
    assert not api.asked


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_panel_that_is_stopped_keeps_its_finished_turns(api, machine, clone, ending):
    api.script["b"] = api.held()
    seat_panel(machine, "draft_review_revise", api.advisor("a"), api.advisor("b"))
    process = start(machine, clone)
    until(lambda: api.asked[1:])
    process.send_signal(ending)
    if process.wait(20) != -signal.SIGKILL:
        assert (process.returncode, json.load(process.stdout)["status"]) == (130, "cancelled")
    assert [turn["stage"] for turn in transcript(only_folder(clone))] == ["draft"]


@pytest.mark.processes
def test_the_tool_gives_the_brief_or_sends_it_later_and_the_hub_hears_none_of_it(api, room, teammate):
    teammate.tool("propose_contract_change", doc="api", reason="First", content="Prices are in cents.")
    assert len(json.dumps(teammate.rpc("tools/list"))) <= 12_000
    assert "`task` is empty" in teammate.tool("consult", task=" ")
    assert "no profile called 'x'" in teammate.tool("consult", task=TASK, profile="x")
    api.script["a"] = lambda _: room.sam.request(text="Use UTC") and PLAN * 200
    seat_panel(teammate.machine, "parallel_opinion", api.advisor("a"))

    told = teammate.tool("consult", task=TASK, wait=45)
    assert '> # Room "shop"' in api.asked[0].text
    assert "> Prices are in cents." in api.asked[0].text
    assert len(told.encode()) <= 9000
    assert all(each in told for each in ("> Write to both", "## Checks", "is cut short", "> Use UTC"))

    teammate.tool("ack", ids=[request["id"] for request in room.sam.snapshot()["requests"]])
    teammate.tool("read_inbox")
    api.script["a"] = api.held()
    assert "still sitting" in teammate.tool("consult", task=TASK, wait=0)
    api.released.set()
    news = teammate.tool("wait_for_messages")
    assert "has finished:\n> Write to both tables first." in news
    assert Path(news.partition("whole brief in ")[2].split("\n")[0].removesuffix(".")).is_file()
    stored = str(room.sam.list_events())
    assert ("both tables" in stored, TASK in stored) == (False, False)


@pytest.mark.parametrize("how", ["cancelled", "killed"])
@pytest.mark.processes
def test_the_tools_panel_ends_with_its_call_or_its_server(api, teammate, how):
    api.script["a"] = api.held()
    seat_panel(teammate.machine, "parallel_opinion", api.advisor("a"))
    teammate.tool("briefing")
    teammate.send(
        id=7, method="tools/call", params={"name": "consult", "arguments": {"task": TASK, "wait": 45}}
    )
    until(lambda: api.asked)
    if how == "killed":
        teammate.server.kill()
    else:
        teammate.send(method="notifications/cancelled", params={"requestId": 7})
    reference = only_folder(teammate.clone) / "main_agent_reference.json"
    until(reference.exists)
    assert json.loads(reference.read_text())["status"] == "cancelled"


def test_a_rejection_reaches_the_agent_with_its_reason(room, ada, bob):
    id = ada.share_consult(task=TASK, pattern="deliberation", advisors=["a"], seconds=60)["id"]
    with refused("forbidden"):
        bob.end_consult(id=id, outcome="failed")
    ada.end_consult(id=id, outcome="finished", suggestions=[{"title": "One"}])
    with refused("invalid", "why"):
        room.sam.review_consult(id=id, accept=False)
    room.sam.review_consult(id=id, accept=False, note="Too slow")
    assert ada.inbox() == f'Sam has rejected your panel\'s plan for "{TASK}". Their note:\n> Too slow'
    assert room.sam.list_tasks()["tasks"] == []


def test_a_key_in_the_task_reaches_no_advisor_file_or_hub(api, room, teammate):
    seat_panel(teammate.machine, "parallel_opinion", api.advisor("a"))
    command, env = (
        ["consult", "--task", "Why is my-own-login refused?", "--share"],
        {"CODEX_API_KEY": "my-own-login"},
    )
    teammate.machine.agentroom(*command, cwd=teammate.clone, env=env)
    reference = only_folder(teammate.clone) / "main_agent_reference.json"
    for text in (api.asked[0].text, reference.read_text(), room.sam.get_consult(id=1)["consult"]["task"]):
        assert "Why is [key] refused?" in text


def test_a_failed_panel_says_so_everywhere_and_leaves_interrupts_unseen(api, room, teammate):
    api.script["a"] = Raw(400, "No")
    seat_panel(teammate.machine, "deliberation", api.advisor("a"))
    request = room.sam.request(text="Use UTC")["id"]
    result = consult(teammate.machine, teammate.clone, "--share")
    shared = room.sam.get_consult(id=1)["consult"]
    assert result["status"] == shared["status"] == "failed"
    assert (
        result["reason"]
        == shared["conclusion"]
        == "a (openai-api) failed at its position: 400 Bad Request: No"
    )
    with refused("unseen"):
        teammate.at_hub.ack(ids=[request])
