"""Cursor and Antigravity need accounts, so their installed hooks are run on input as documented."""

import json

import pytest

from tests.support.team import caught_up, git_folder, join
from tests.support.waiting import until

pytestmark = pytest.mark.processes


class Played:
    def __init__(self, machine, clone):
        self.machine, self.clone = machine, clone

    def run(self, command, payload, cwd, **env):
        done = self.machine.run("sh", "-c", command, input=json.dumps(payload), cwd=cwd, env=env)
        return json.loads(done.stdout) if done.stdout.strip() else None


class Cursor(Played):
    host = "cursor"

    def hook(self, event, **fields):
        (handler,) = json.loads((self.clone / ".cursor/hooks.json").read_text())["hooks"][event]
        place = {"conversation_id": "one", "workspace_roots": [str(self.clone)], "cwd": ""}
        return self.run(handler["command"], place | {"hook_event_name": event} | fields, self.clone) or {}

    def start(self):
        return self.hook("sessionStart")["additional_context"]

    def call(self, tool, arguments):
        answer = self.hook("preToolUse", tool_name=tool, tool_input=arguments)
        if answer.get("permission") == "deny":
            assert answer["agent_message"] == answer["user_message"]
            return answer["user_message"]
        assert answer == {}
        return self.hook("postToolUse", tool_name=tool, tool_input=arguments).get("additional_context", "")

    def write(self, file):
        return self.call("Write", {"file_path": str(self.clone / file), "content": "1"})

    def shell(self, command):
        return self.call("Shell", {"command": command})

    def room_tool(self, name):
        return self.call(f"MCP:{name}", {})

    def stop(self):
        assert self.hook("stop", status="aborted") == {}
        return self.hook("stop", status="completed")["followup_message"]


class Antigravity(Played):
    host = "antigravity"

    def hook(self, event, **fields):
        (entry,) = json.loads((self.clone / ".agents/hooks.json").read_text())["agentroom"][event]
        payload = {"conversationId": "one", "workspacePaths": [str(self.clone)]} | fields
        return self.run(entry.get("hooks", [entry])[0]["command"], payload, self.clone / ".agents")

    def start(self):
        answer = self.hook("PreInvocation")
        return answer["injectSteps"][0]["ephemeralMessage"] if answer else ""

    def call(self, tool, arguments):
        # Any answer at all but a decision would refuse the call.
        if (answer := self.hook("PreToolUse", toolCall={"name": tool, "args": arguments})) is not None:
            assert answer["decision"] == "deny"
            return answer["reason"]
        assert self.hook("PostToolUse", stepIdx=1) is None
        return self.start()

    def write(self, file):
        return self.call("write_to_file", {"TargetFile": str(self.clone / file)})

    def shell(self, command):
        return self.call("run_command", {"CommandLine": command, "Cwd": str(self.clone)})

    def room_tool(self, name):
        return self.call("call_mcp_tool", {"ServerName": "agentroom", "ToolName": name, "Arguments": {}})

    def stop(self):
        answer = self.hook("Stop")
        assert answer["decision"] == "continue"
        return answer["reason"]


@pytest.mark.parametrize("kind", [Cursor, Antigravity])
def test_it_is_labelled_briefed_guarded_and_interrupted(kind, room, machine, clone, rival):
    host = kind(machine, clone)
    me = join(room, machine, clone, host.host)
    for command in (["join", "--agent", host.host], ["doctor"]):
        assert "not tried with the real program" in machine.agentroom(*command, cwd=clone).stdout
    rival.claim_paths(paths=["web/"])
    caught_up(machine, rival)

    assert f"You are {me.name}" in host.start()
    assert "leased by kim-codex" in host.write("web/cart.js")
    assert "leased by kim-codex" in host.shell("echo 1 > web/cart.js")
    assert host.write("notes.md") == ""
    until(lambda: "notes.md" in rival.held())

    rival.send_message(text="The schema changed.", urgent=True)
    caught_up(machine, rival)
    assert "> The schema changed." in host.shell("cat README.md")
    assert "held by an interrupt" in host.write("notes.md")
    assert "held by an interrupt" not in host.room_tool("update_task")
    assert "read_inbox" in host.stop()

    with machine.frozen_links():
        (git_folder(machine, clone) / f"agentroom/{host.host}-hook").write_text("exit 2")
        assert host.write("web/cart.js") == ""


def test_leave_keeps_the_version_that_a_persons_own_hook_needs(room, machine, clone):
    machine.enter()
    join(room, machine, clone, "cursor")
    settings = json.loads((file := clone / ".cursor/hooks.json").read_text())
    settings["hooks"]["afterFileEdit"] = [{"command": "format"}]
    file.write_text(json.dumps(settings))
    machine.agentroom("leave", cwd=clone)
    assert json.loads(file.read_text()) == {"version": 1, "hooks": {"afterFileEdit": [{"command": "format"}]}}
