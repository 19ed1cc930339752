"""The test as an agent's host. It runs what `join` wrote into the host's settings, and knows nothing else."""

import json
import subprocess
import tomllib
from contextlib import closing
from itertools import count
from typing import NamedTuple

from tests.support.waiting import until

_numbers = count(1)


class Answer(NamedTuple):
    refusal: str | None
    context: str
    warning: str


class McpServer:
    def __init__(self, machine, command, cwd):
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, cwd=cwd, env=machine.env, stdin=pipe, stdout=pipe, text=True)
        machine.on_exit(self.stop)
        client = {"name": "test", "version": "0"}
        self.ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        self._send(method="notifications/initialized")

    def ask(self, method, **params):
        self._send(id=next(_numbers), method=method, params=params)
        return json.loads(self.process.stdout.readline())["result"]

    def tool(self, name, **arguments):
        result = self.ask("tools/call", name=name, arguments=arguments)
        text = "\n".join(block["text"] for block in result["content"])
        assert not result.get("isError"), text
        return text

    def stop(self):
        with closing(self.process.stdout):
            self.process.stdin.close()
            self.process.wait(20)

    def _send(self, **message):
        print(json.dumps({"jsonrpc": "2.0"} | message), file=self.process.stdin, flush=True)


class Host:
    """Joins with the `agentroom` on the machine's PATH, and then works in `tree`."""

    def __init__(self, machine, clone, *flags, tree=None):
        self.machine, self.clone, self.tree = machine, clone, tree or clone
        self.name = f"{machine.name}-{self.host}"
        machine.run("agentroom", "join", "--name", self.name, "--agent", self.host, *flags, cwd=clone)

    def hook_definitions(self):
        return json.loads((self.clone / self.hooks_file).read_text())["hooks"]

    def start_mcp_server(self):
        entry = self.mcp_definition()
        return McpServer(self.machine, [entry["command"], *entry["args"]], self.tree)

    def hook(self, event, **fields):
        command = self.hook_definitions()[event][-1]["hooks"][0]["command"]
        payload = {"session_id": self.name, "cwd": str(self.tree), "hook_event_name": event} | fields
        done = self.machine.run("sh", "-c", command, cwd=self.tree, input=json.dumps(payload))
        printed = json.loads(done.stdout or "{}")
        specific = printed.get("hookSpecificOutput", {})
        context, is_refused = (
            specific.get("additionalContext", ""),
            specific.get("permissionDecision") == "deny",
        )
        # The model reads both, and which of them holds the explanation depends on the host.
        refusal = f"{specific['permissionDecisionReason']}\n{context}" if is_refused else None
        return Answer(refusal, context, printed.get("systemMessage", ""))

    def start(self):
        return self.hook("SessionStart", source="startup").context

    def edit(self, path):
        return self.hook("PreToolUse", tool_use_id=f"call-{next(_numbers)}", **self.edit_call(path))

    def refusal_of(self, path):
        """Waits, since news of a lease takes a moment to reach the link."""
        return until(lambda: self.edit(path).refusal)

    def run_script(self, text):
        """Between its hooks, and in a file, where the guard before a call cannot see what it writes."""
        script = self.machine.tmp / f"script-{next(_numbers)}"
        script.write_text(text)
        call = {"tool_name": "Bash", "tool_input": {"command": f"sh {script}"}, "tool_use_id": script.name}
        assert self.hook("PreToolUse", **call).refusal is None
        self.machine.run("sh", script, cwd=self.tree)
        self.hook("PostToolUse", **call)
        self.hook("Stop")


class ClaudeCode(Host):
    host, hooks_file = "claude-code", ".claude/settings.local.json"

    def mcp_definition(self):
        projects = json.loads((self.machine.home / ".claude.json").read_text())["projects"]
        return projects[str(self.clone)]["mcpServers"]["agentroom"]

    def edit_call(self, path):
        return {"tool_name": "Write", "tool_input": {"file_path": str(self.tree / path), "content": "x"}}


class Codex(Host):
    host, hooks_file = "codex", ".codex/hooks.json"

    def mcp_definition(self):
        return tomllib.loads((self.tree / ".codex/config.toml").read_text())["mcp_servers"]["agentroom"]

    def edit_call(self, path):
        patch = f"*** Begin Patch\n*** Add File: {path}\n+x\n*** End Patch\n"
        return {"tool_name": "apply_patch", "tool_input": {"command": patch}}


def join_both(machine, clone, room, *flags, url=None, tree=None):
    """As Sam's agents."""
    seat = ("--hub", url or room.hub.url, "--pair", room.sam.pair()["code"])
    return ClaudeCode(machine, clone, *seat, *flags, tree=tree), Codex(machine, clone, *flags, tree=tree)


def try_commit(machine, tree, path):
    """Commits a change to one file, as a person at a terminal would, and then takes it back."""
    head = machine.git("rev-parse", "HEAD", cwd=tree)
    before = (tree / path).read_bytes()
    (tree / path).write_bytes(before + b"changed\n")
    done = machine.run("git", "commit", "-m", "Change", path, cwd=tree, check=False)
    (tree / path).write_bytes(before)
    machine.git("reset", "--quiet", head, cwd=tree)
    return done
