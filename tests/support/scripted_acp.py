"""An ACP agent with no model. It does what the lines of a prompt that start with `!` say.

It runs as a program of its own, and keeps its sessions and all that it is sent in ~/scripted.
For prompts that the hub writes, ~/scripted/rules has pairs of a pattern and such lines, which may name
the pattern's groups.
"""

import json
import os
import queue
import re
import signal
import subprocess
import sys
import threading
import time
import uuid
from pathlib import Path

HOME = Path.home() / "scripted"
MODELS = {
    "id": "model",
    "category": "model",
    "currentValue": "small",
    "options": [{"value": "small"}, {"value": "large"}],
}
OPTIONS = [
    {"optionId": kind, "kind": kind, "name": kind} for kind in ("allow_always", "allow_once", "reject_once")
]
ERRORS = {
    "limit": {
        "code": -32603,
        "message": "Internal error",
        "data": {"message": "You've hit your usage limit."},
    },
    "signed-out": {"code": -32000, "message": "Authentication required"},
}

answers, cancelled, sending, session = queue.Queue(), threading.Event(), threading.Lock(), ""
servers, started_servers = [], {}


def send(**message):
    with sending:
        print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def update(kind, /, **fields):
    send(method="session/update", params={"sessionId": session, "update": {"sessionUpdate": kind, **fields}})


def say(text):
    update("agent_message_chunk", content={"type": "text", "text": text})


def request(method, **params):
    send(id=uuid.uuid4().hex, method=method, params={"sessionId": session, **params})
    return answers.get()["result"]


def is_allowed(**call):
    outcome = request("session/request_permission", toolCall=call, options=OPTIONS)["outcome"]
    return outcome.get("optionId") == "allow_once"


def run(command):
    id = uuid.uuid4().hex
    update("tool_call", toolCallId=id, title=command, kind="execute")
    with (HOME / id).open("w+", errors="replace") as output:
        child = subprocess.Popen(
            command, shell=True, stdin=subprocess.DEVNULL, stdout=output, start_new_session=True
        )
        # As Codex does, it leaves the command running when the turn is cancelled.
        while child.poll() is None and not cancelled.wait(0.01):
            pass
        output.seek(0)
        update("tool_call_update", toolCallId=id, status="completed", rawOutput=output.read())


def ask(command):
    if is_allowed(toolCallId=uuid.uuid4().hex, title=command, kind="execute", rawInput={"command": command}):
        run(command)
    else:
        say("Denied.")


def write(words):
    path, text = words.split(" ", 1)
    diff = {"type": "diff", "path": str(Path(path).absolute()), "oldText": None, "newText": text}
    id = uuid.uuid4().hex
    if is_allowed(
        toolCallId=id, title=f"Write {path}", kind="edit", content=[diff], locations=[{"path": diff["path"]}]
    ):
        Path(path).write_text(text)
        update("tool_call_update", toolCallId=id, status="completed")


def question(text):
    colour = {"type": "string", "oneOf": [{"const": "r", "title": "Red"}, {"const": "g", "title": "Green"}]}
    form = {"type": "object", "properties": {"colour": colour, "colour_custom": {"type": "string"}}}
    say(json.dumps(request("elicitation/create", mode="form", message=text, requestedSchema=form)))


def ask_server(server, method, **params):
    id = uuid.uuid4().hex
    print(
        json.dumps({"jsonrpc": "2.0", "id": id, "method": method, "params": params}),
        file=server.stdin,
        flush=True,
    )
    return next(each for each in map(json.loads, server.stdout) if each.get("id") == id)["result"]


def tool(words):
    """`[SERVER/]NAME {arguments}`. Gives the result, by an MCP server that its session was given."""
    name, _, arguments = words.partition(" ")
    server, _, name = name.rpartition("/")
    if server not in started_servers:
        given = next(each for each in servers if server in ("", each["name"]))
        command = [given["command"], *given["args"]]
        started_servers[server] = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        hello = {
            "protocolVersion": "2025-06-18",
            "capabilities": {},
            "clientInfo": {"name": "scripted", "version": "1"},
        }
        ask_server(started_servers[server], "initialize", **hello)
    result = ask_server(
        started_servers[server], "tools/call", name=name, arguments=json.loads(arguments or "{}")
    )
    text = "\n".join(each["text"] for each in result["content"])
    update("tool_call", toolCallId=uuid.uuid4().hex, title=name, status="completed", rawOutput=text)
    return text


def steps_by_rules(text):
    """In the order in which their patterns occur. After a wake, that is in its inbox."""
    if not (HOME / "rules").exists():
        return []
    text += tool("read_inbox") if "read_inbox" in text else ""
    found = [
        (
            match.start(),
            [re.sub(r"\\(\d)", lambda group, match=match: match[int(group[1])], each) for each in steps],
        )
        for pattern, steps in json.loads((HOME / "rules").read_text())
        for match in re.finditer(pattern, text)
    ]
    return [step for _, steps in sorted(found) for step in steps]


def chatter(count):
    for number in range(int(count)):
        update(
            "agent_message_chunk", content={"type": "text", "text": f"Line {number}."}, messageId=str(number)
        )


def words_from(file):
    """Says each line of a named pipe as it comes."""
    with Path(file).open() as lines:
        for line in lines:
            say(line.replace("\n", " "))


ACTIONS = {
    "say": say,
    "run": run,
    "ask": ask,
    "write": write,
    "question": question,
    "chatter": chatter,
    "tool": tool,
    "relay": words_from,
    "plan": lambda steps: update(
        "plan", entries=[{"content": each, "status": "pending"} for each in steps.split(",")]
    ),
    "cost": lambda amount: update("usage_update", cost={"amount": float(amount), "currency": "USD"}),
    "recall": lambda _: say((HOME / session).read_text()),
    "wait": lambda _: cancelled.wait(),
    "hang": lambda _: time.sleep(3600),
    "nothing": lambda _: None,
    "die": lambda _: os.kill(os.getpid(), signal.SIGKILL),
}


def take_turn(id, text):
    if (HOME / "error").exists():
        send(id=id, error=ERRORS[(HOME / "error").read_text()])
        return
    with (HOME / session).open("a") as history:
        print(text.splitlines()[-1], file=history)
    # For a prompt that a test does not write, such as a wake.
    usual = (HOME / "usual").read_text() if (HOME / "usual").exists() else f"!say Heard: {text[-100:]}"
    steps = (
        [line for line in text.splitlines() if line.startswith("!")]
        or steps_by_rules(text)
        or usual.splitlines()[:1]
    )
    for action, _, rest in (step[1:].partition(" ") for step in steps):
        if not cancelled.is_set():
            ACTIONS[action](rest)
    send(
        id=id,
        result={
            "stopReason": "cancelled" if cancelled.is_set() else "end_turn",
            "usage": {"totalTokens": 100},
        },
    )


def receive(method, id=None, params=None, **_):
    global session
    servers[:] = (params or {}).get("mcpServers", servers)
    match method:
        case "initialize" if not (HOME / "mute").exists():
            send(id=id, result={"protocolVersion": 1, "agentCapabilities": {"loadSession": True}})
        case "session/new":
            session = uuid.uuid4().hex
            send(id=id, result={"sessionId": session, "configOptions": [MODELS]})
        case "session/load" if (HOME / params["sessionId"]).exists():
            session = params["sessionId"]
            say("A replay of the past.")
            send(id=id, result={"configOptions": [MODELS]})
        case "session/set_config_option" if params["value"] in ("small", "large"):
            send(id=id, result={})
        case "session/prompt":
            cancelled.clear()
            threading.Thread(target=take_turn, args=[id, params["prompt"][0]["text"]], daemon=True).start()
        case "session/cancel":
            cancelled.set()
        case "session/load" | "session/set_config_option":
            send(id=id, error={"code": -32602, "message": "Invalid params"})


if __name__ == "__main__":
    HOME.mkdir(exist_ok=True)
    for line in sys.stdin:
        message = json.loads(line)
        with (HOME / "received").open("a") as received:
            print(json.dumps(message | {"pid": os.getpid(), "folder": Path.cwd().name}), file=received)
        if "method" in message:
            receive(**message)
        else:
            answers.put(message)
