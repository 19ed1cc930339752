import json
import uuid
from itertools import takewhile

import tomlkit

from tests.support.agents.agent import Agent
from tests.support.agents.model import plain_text

BYPASS_HOOK_TRUST = "--dangerously-bypass-hook-trust"


class Codex(Agent):
    """The model's address is in the user's settings, so a second one on a machine is `another_session`."""

    host = "codex"
    program = "codex"
    model_path = "/v1/responses"
    ready_sign = "GPT-5.5 default"
    asking = ("-c", 'approval_policy="on-request"')
    transcripts = ".codex/sessions/**/*.jsonl"
    turn_end = b'"type":"task_complete"'

    def __init__(self, machine, clone, *, bypass_hook_trust=False):
        self._flags = [BYPASS_HOOK_TRUST] if bypass_hook_trust else []
        super().__init__(machine, clone)

    def another_session(self):
        other = _AnotherCodex(self.machine, self.clone)
        other._flags = [*self._flags, "-c", f'model_providers.scripted.base_url="{other.model.url}/v1"']
        return other

    def prepare(self):
        provider = {"name": "scripted", "base_url": f"{self.model.url}/v1", "wire_api": "responses"}
        settings = {
            "model": "gpt-5.5",  # Later models call tools only from JavaScript.
            "model_provider": "scripted",
            "sandbox_mode": "workspace-write",
            "check_for_update_on_startup": False,
            "mcp_optional_startup_grace_ms": 30_000,  # Or a busy machine starts without our tools.
            "model_providers": {"scripted": provider | {"request_max_retries": 0, "stream_max_retries": 0}},
            "notice": {"model_migrations": {"gpt-5.5": "gpt-6-sol"}},  # The offer of a newer model.
            "analytics": {"enabled": False},
            "feedback": {"enabled": False},
            "features": {"plugins": False, "apps": False, "daemon_updates": False},
            "projects": {str(self.clone): {"trust_level": "trusted"}},
        }
        folder = self.machine.home / ".codex"
        folder.mkdir(exist_ok=True)
        with (folder / "config.toml").open("x") as file:
            tomlkit.dump(settings, file)
        return {}

    def headless_command(self, prompt, resume, flags):
        return ["codex", "exec", *self._flags, *flags, *(["resume", "--last"] if resume else []), prompt]

    def terminal_command(self, flags):
        return ["codex", *self._flags, *flags]

    def spell_write(self, path, text):
        lines = "".join(f"+{line}\n" for line in text.splitlines())
        patch = f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch\n"
        return [{"type": "custom_tool_call", "call_id": call_id(), "name": "apply_patch", "input": patch}]

    def spell_read(self, path):
        return self.spell_shell(f"cat {path}")

    def spell_shell(self, command):
        return [call("exec_command", {"cmd": command, "login": False, "yield_time_ms": 30_000})]

    def spell_risky(self, command):
        why = {"sandbox_permissions": "require_escalated", "justification": "May I?"}
        return [call("exec_command", {"cmd": command, "login": False} | why)]

    def spell_tool(self, name, arguments, server="agentroom"):
        return [call(name, arguments) | {"namespace": f"mcp__{server.replace('-', '_')}"}]

    def spell_script(self, source):
        return [{"type": "custom_tool_call", "call_id": call_id(), "name": "exec", "input": source}]

    def spell_say(self, text):
        return [{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}]

    def spell_delegate(self, task):
        return [call("spawn_agent", {"message": task}) | {"namespace": "multi_agent_v1"}]

    def is_aside(self, body):
        """A summary is asked for with no tools, a title as JSON."""
        has_tools = body.get("tools") or any(item.get("type") == "additional_tools" for item in body["input"])
        return not has_tools or "format" in body.get("text", {})

    def prompts(self, body):
        return plain_text([item for item in body["input"] if item.get("role") == "user"])

    def news(self, body):
        def is_told(item):
            return item.get("role") != "assistant" and not item.get("type", "").endswith("_call")

        return plain_text(list(takewhile(is_told, reversed(body["input"])))[::-1])

    def stream(self, body, items):
        for item in items:
            yield {"type": "response.output_item.done", "item": item}
        yield {"type": "response.completed", "response": {"id": f"resp_{uuid.uuid4().hex}"}}


class _AnotherCodex(Codex):
    def prepare(self):
        return {}


def call_id():
    return f"call_{uuid.uuid4().hex}"


def call(name, arguments):
    return {"type": "function_call", "call_id": call_id(), "name": name, "arguments": json.dumps(arguments)}
