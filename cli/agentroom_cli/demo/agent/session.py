"""What a role can do in its session: speak, use the room's tools, write files and run commands."""

import json
import subprocess
import threading
import uuid
from pathlib import Path
from typing import Any, NamedTuple

_sending = threading.Lock()


class Cancelled(Exception):
    """The runner has stopped the turn."""


class Outcome(NamedTuple):
    text: str
    failed: bool


def send(**message: object) -> None:
    with _sending:
        print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


class Session:
    def __init__(self, id: str, server: dict[str, Any], pace: float) -> None:
        self.name: str = next(each for each in server["args"] if each.startswith("--name=")).partition("=")[2]
        self.cancelled = threading.Event()
        self._id, self._pace = id, pace
        self._server = subprocess.Popen(
            [server["command"], *server["args"]], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def pause(self, steps: float = 1) -> None:
        if self.cancelled.wait(steps * self._pace):
            raise Cancelled

    def say(self, text: str) -> None:
        self._update(
            "agent_message_chunk", content={"type": "text", "text": text}, messageId=uuid.uuid4().hex
        )

    def look(self, name: str, **arguments: object) -> Outcome:
        """Calls a tool, and leaves that out of the conversation."""
        self.pause(0)
        id, params = uuid.uuid4().hex, {"name": name, "arguments": arguments}
        call = {"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params}
        print(json.dumps(call), file=self._server.stdin, flush=True)
        assert self._server.stdout is not None
        result = next(each for each in map(json.loads, self._server.stdout) if each.get("id") == id)["result"]
        return Outcome("\n".join(each["text"] for each in result["content"]), result["isError"])

    def tool(self, name: str, **arguments: object) -> Outcome:
        outcome = self.look(name, **arguments)
        self._show_call(name, "other", outcome.failed, rawInput=arguments, rawOutput=outcome.text)
        return outcome

    def write(self, path: str, text: str) -> None:
        file = Path(path).absolute()
        before = file.read_text() if file.exists() else None
        if before != text:
            file.write_text(text)
            diff = {"type": "diff", "path": str(file), "oldText": before, "newText": text}
            self._show_call(f"Write {path}", "edit", False, content=[diff], locations=[{"path": str(file)}])

    def run(self, *command: str) -> Outcome:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        outcome = Outcome(done.stdout + done.stderr, done.returncode != 0)
        title = " ".join([Path(command[0]).name, *command[1:]])
        self._show_call(title, "execute", outcome.failed, rawOutput=outcome.text)
        return outcome

    def _show_call(self, title: str, kind: str, failed: bool, **fields: object) -> None:
        status = "failed" if failed else "completed"
        self._update(
            "tool_call", toolCallId=uuid.uuid4().hex, title=title, kind=kind, status=status, **fields
        )

    def _update(self, kind: str, /, **fields: object) -> None:
        update = {"sessionUpdate": kind, **fields}
        send(method="session/update", params={"sessionId": self._id, "update": update})
