import json
import uuid
from itertools import takewhile

from tests.support.agents.agent import Agent
from tests.support.agents.model import plain_text

KEY = "sk-ant-not-a-real-key-for-a-scripted-model"

# Auto mode would ask a classifier model. The room's own tools are left for `join` to allow.
PERMISSIONS = ("--allowedTools", "Bash", "--permission-mode", "acceptEdits")


class ClaudeCode(Agent):
    host = "claude-code"
    program = "claude"
    model_path = "/v1/messages"
    ready_sign = "shift+tab to cycle"
    asking = ("--settings", '{"permissions": {"ask": ["Bash(touch:*)"]}}')
    transcripts = ".claude/projects/*/*.jsonl"
    # What each reply is said to have used.
    output_tokens = 1
    turn_end = b'"subtype":"turn_duration"'

    def prepare(self):
        file = self.machine.home / ".claude.json"
        settings = json.loads(file.read_text()) if file.exists() else {}
        settings["hasCompletedOnboarding"] = True
        settings["customApiKeyResponses"] = {"approved": [KEY[-20:]], "rejected": []}
        settings.setdefault("projects", {}).setdefault(str(self.clone), {})["hasTrustDialogAccepted"] = True
        file.write_text(json.dumps(settings, indent=2))
        return {
            "ANTHROPIC_API_KEY": KEY,
            "ANTHROPIC_BASE_URL": self.model.url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_TMPDIR": str(self.machine.tmp),
            "XDG_RUNTIME_DIR": str(self.machine.tmp),
        }

    def headless_command(self, prompt, resume, flags):
        return ["claude", "-p", prompt, *PERMISSIONS, *(["--continue"] if resume else []), *flags]

    def terminal_command(self, flags):
        return ["claude", *PERMISSIONS, *flags]

    def spell_write(self, path, text):
        file = self.cwd / path
        # Claude Code refuses to replace a file that it has not read, before any hook is asked.
        reading = [call("Read", file_path=str(file))] if file.exists() else []
        return [*reading, call("Write", file_path=str(file), content=text)]

    def spell_read(self, path):
        return [call("Read", file_path=str(self.cwd / path))]

    def spell_shell(self, command):
        return [call("Bash", command=command)]

    spell_risky = spell_shell

    def spell_tool(self, name, arguments, server="agentroom"):
        return [call(f"mcp__{server}__{name}", **arguments)]

    def spell_call(self, name, **arguments):
        return call(name, **arguments)

    def spell_say(self, text):
        return [{"type": "text", "text": text}]

    def spell_delegate(self, task, **options):
        return [call("Agent", description="Help", prompt=task, subagent_type="general-purpose", **options)]

    def is_aside(self, body):
        """Titles and summaries are asked for with no tools."""
        return not body.get("tools")

    def prompts(self, body):
        return plain_text(body["messages"][0])

    def news(self, body):
        unanswered = takewhile(lambda message: message["role"] != "assistant", reversed(body["messages"]))
        return plain_text(list(unanswered)[::-1])

    def stream(self, body, blocks):
        usage = {"input_tokens": 1, "output_tokens": self.output_tokens}
        message = {"id": f"msg_{uuid.uuid4().hex}", "role": "assistant", "model": body["model"]}
        yield {
            "type": "message_start",
            "message": message | {"type": "message", "content": [], "usage": usage},
        }
        for index, block in enumerate(blocks):
            if block["type"] == "text":
                empty, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
            else:
                empty = {"input": {}}
                delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
            yield {"type": "content_block_start", "index": index, "content_block": block | empty}
            yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}
        reason = "tool_use" if any(block["type"] == "tool_use" for block in blocks) else "end_turn"
        yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
        yield {"type": "message_stop"}


def call(name, /, **arguments):
    return {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": name, "input": arguments}
