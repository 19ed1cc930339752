"""Agents that joined a room through the real client, with the test standing in for their host."""

import asyncio
import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import msgspec
import pytest

from agentroom_cli import hook
from agentroom_cli.errors import CommandError
from agentroom_cli.git.clone import Clone
from agentroom_cli.identity.membership import Membership
from agentroom_cli.joining.choose_agent import agent_to_join
from agentroom_cli.link.ipc.calls import Address, ToolResult, UseTool
from agentroom_cli.link.ipc.client import ask_link_async
from agentroom_cli.link.session.waking import NUDGE
from tests.support.link_thread import LinkThread
from tests.support.room import Member
from tests.support.waiting import until


def join(room, machine, clone, host, *flags, hub=None):
    """Joins as Sam on sam's machine, and as a newcomer elsewhere. Gives the agent as the hub knows it."""
    url, name = (hub or room.hub).url, f"{machine.name}-{host.partition('-')[0]}"
    seat = (
        ["--pair", room.sam.pair()["code"]]
        if machine.name == "sam"
        else ["--code", room.code, "--you", machine.name.title()]
    )
    machine.agentroom("join", "--hub", url, *seat, "--name", name, "--agent", host, *flags, cwd=clone)
    config = git_folder(machine, clone) / "agentroom" / f"{host}.json"
    return Member(url, name, json.loads(config.read_text())["token"])


def git_folder(machine, tree):
    return Path(machine.git("rev-parse", "--path-format=absolute", "--git-common-dir", cwd=tree))


def caught_up(machine, member):
    """Returns once the machine's links have heard of all that `member` can see."""
    seq, folders = member.head()["seq"], list(machine.home.glob(".agentroom/links/*"))
    assert folders
    worktree_agents = machine.home.glob(".agentroom/links/*/agent-*.json")
    for memory in (*(folder / "link.json" for folder in folders), *worktree_agents):
        until(lambda: memory.exists() and json.loads(memory.read_text())["snapshot"]["seq"] >= seq)  # noqa: B023


def installed_hook(machine, tree):
    """The command that Claude Code would run, from the user's settings or the clone's."""
    files = [machine.home / ".claude/settings.json", tree / ".claude/settings.local.json"]
    if not files[1].exists():
        files[1] = git_folder(machine, tree).with_name(".claude") / "settings.local.json"
    settings = (json.loads(file.read_text()) for file in files if file.exists())
    groups = (group for each in settings for group in each.get("hooks", {}).get("PreToolUse", []))
    return next(command for group in groups if "agentroom" in (command := group["hooks"][0]["command"]))


class Answer:
    def __init__(self, done):
        printed = json.loads(done.stdout or "{}")
        specific = printed.get("hookSpecificOutput", {})
        self.status = done.returncode
        self.nudge = done.stderr if done.returncode == 2 else ""
        self.refusal = specific.get("permissionDecisionReason")
        self.context = specific.get("additionalContext", "")
        self.warning = printed.get("systemMessage", "")


class Teammate:
    """Runs the installed Claude Code hook and MCP server, as Claude Code would."""

    def __init__(self, room, machine, clone, *flags, hub=None):
        self.machine, self.clone = machine, clone
        self.at_hub = join(room, machine, clone, "claude-code", *flags, hub=hub)
        self.name = self.at_hub.name
        self.command = installed_hook(machine, clone)
        self.session = "one"
        self.attended = True
        self.server = None

    def payload(self, event, **fields):
        return json.dumps(
            {"session_id": self.session, "cwd": str(self.clone), "hook_event_name": event} | fields
        )

    def hook(self, event, **fields):
        env = {"CLAUDE_CODE_SESSION_ATTENDED": str(int(self.attended)), "CLAUDE_PROJECT_DIR": str(self.clone)}
        return Answer(self._run_hook(self.payload(event, **fields), env))

    def _run_hook(self, payload, env):
        return self.machine.run("sh", "-c", self.command, input=payload, env=env, check=False)

    def answer_bell(self, **fields):
        """The nudge, if a wake is under way."""
        return self.hook("FileChanged", **fields).nudge

    def wake(self, **fields):
        """Waits for a wake, and gives what the turn that it starts is told."""
        nudge = until(lambda: self.answer_bell(**fields))
        assert nudge == NUDGE
        return self.hook("UserPromptSubmit", prompt=nudge, **fields).context

    def edit(self, path, **fields):
        target = {"file_path": str(self.clone / path), "content": "x"}
        return self.hook("PreToolUse", tool_name="Write", tool_input=target, tool_use_id="edit", **fields)

    def look(self, **fields):
        target = {"file_path": str(self.clone / "README.md")}
        return self.hook("PreToolUse", tool_name="Read", tool_input=target, tool_use_id="look", **fields)

    def knows(self, member):
        caught_up(self.machine, member)

    def tool(self, name, **arguments):
        if self.server is None:
            self._start_server()
        result = self.rpc("tools/call", name=name, arguments=arguments)
        return "\n".join(block["text"] for block in result["content"])

    def _start_server(self):
        self.server = subprocess.Popen(
            ["agentroom", "mcp"],
            cwd=self.clone,
            env=self.machine.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.machine.on_exit(self._stop_server)
        self.rpc(
            "initialize",
            protocolVersion="2025-06-18",
            capabilities={},
            clientInfo={"name": "test", "version": "0"},
        )
        self.send(method="notifications/initialized")

    def _stop_server(self):
        with closing(self.server.stdout):
            self.server.stdin.close()
            self.server.wait(20)

    def send(self, **message):
        print(json.dumps({"jsonrpc": "2.0"} | message), file=self.server.stdin, flush=True)

    def rpc(self, method, **params):
        self.send(id=1, method=method, params=params)
        return json.loads(self.server.stdout.readline())["result"]


class InProcessTeammate(Teammate):
    """Joins, runs its link and asks it from the test process. Only git and the commit check are processes.

    It enters its machine, so a teammate on a second machine must be a plain `Teammate`.
    """

    def __init__(self, room, machine, clone, *flags, hub=None):
        machine.enter()
        draft = agent_to_join(Clone.around(clone), clone, "claude-code", None)
        self._folders = draft.clone_folder, draft.link_folder
        machine.link_threads.append(LinkThread(*self._folders))
        # Again, so that the link ends while the process still has the machine's environment.
        machine.on_exit(machine.end_links)
        super().__init__(room, machine, clone, *flags, hub=hub)
        self._membership = Membership.read(draft.clone_folder)

    def _run_hook(self, payload, env):
        variables = "\0".join(f"{name}={value}" for name, value in (self.machine.env | env).items())
        with closing(hook.reach(*map(str, self._folders))) as link:
            link.sendall(hook.pack(b"hook", payload.encode(), variables.encode(), b"%d" % os.getpid()))
            status, stdout, stderr = hook.receive(link)
            link.sendall(b"\n")
            # The link hangs up once it has counted its answer as shown.
            link.recv(1)
        return subprocess.CompletedProcess("hook", int(status), stdout.decode(), stderr.decode())

    def tool(self, name, **arguments):
        """Any tool but `consult`, which the MCP server runs itself."""
        return use_tool(self._membership, self.clone, name, arguments)


def use_tool(membership, tree, name, arguments):
    """As the agent's MCP server would. The test process must have entered its machine."""
    call = UseTool(name, msgspec.Raw(json.dumps(arguments)), "")
    address = Address(membership.config.key if membership.config.hired else None, str(tree))
    asking = ask_link_async(membership, call, ToolResult, address)
    # In a thread, because Playwright may have an event loop running in this one.
    with ThreadPoolExecutor(1) as thread:
        try:
            return "\n".join(filter(None, thread.submit(asyncio.run, asking).result().texts))
        except CommandError as error:
            return str(error)


@pytest.fixture
def new_teammate(request):
    """`InProcessTeammate`, or `Teammate` in a test that is marked `processes`."""
    return Teammate if request.node.get_closest_marker("processes") else InProcessTeammate


@pytest.fixture
def teammate(new_teammate, room, machine, clone):
    """sam-claude."""
    return new_teammate(room, machine, clone)


@pytest.fixture
def rival(room):
    """kim-codex, which has no clone and acts at the hub directly."""
    return room.seat("Kim").bring("kim-codex", "codex")
