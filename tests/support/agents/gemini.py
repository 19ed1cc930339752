import html
import json
from itertools import takewhile

from tests.support.agents.adapters import install_node
from tests.support.agents.agent import Agent
from tests.support.agents.model import plain_text, server_sent

MODEL = "gemini-2.5-pro"


class Gemini(Agent):
    host = program = "gemini"
    model_path = f"/v1beta/models/{MODEL}:streamGenerateContent"
    ready_sign = "Type your message"

    def prepare(self):
        install_node(self.machine)
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "advanced": {"autoConfigureMemory": False},
            "tools": {"useRipgrep": False},
        }
        (folder := self.machine.home / ".gemini").mkdir()
        (folder / "settings.json").write_text(f"// Mine\n{json.dumps(settings, indent=2)}\n")
        (folder / "trustedFolders.json").write_text(json.dumps({str(self.machine.home): "TRUST_FOLDER"}))
        return {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": self.model.url, "GEMINI_MODEL": MODEL}

    def headless_command(self, prompt, resume, flags):
        return ["gemini", "--approval-mode", "yolo", *flags, *(["--resume"] if resume else []), "-p", prompt]

    def terminal_command(self, flags):
        return ["gemini", *flags]

    def spell_write(self, path, text):
        return [call("write_file", {"file_path": path, "content": text})]

    def spell_shell(self, command):
        return [call("run_shell_command", {"command": command})]

    spell_risky = spell_shell

    def spell_tool(self, name, arguments, server="agentroom"):
        return [call(f"mcp_{server}_{name}", arguments)]

    def spell_say(self, text):
        return [{"text": text}]

    def is_aside(self, body):
        return not body.get("tools")

    def prompts(self, body):
        return plain_text([part.get("text") for each in body["contents"] for part in each["parts"]])

    def news(self, body):
        told = takewhile(lambda each: each["role"] != "model", reversed(body["contents"]))
        # It escapes the angle brackets of what a hook says.
        return html.unescape(plain_text(list(told)[::-1]))

    def stream(self, body, items):
        candidate = {"content": {"role": "model", "parts": items}, "finishReason": "STOP"}
        usage = {"promptTokenCount": 90, "candidatesTokenCount": 10, "totalTokenCount": 100}
        return server_sent(json.dumps({"candidates": [candidate], "usageMetadata": usage}))


def call(name, arguments):
    return {"functionCall": {"name": name, "args": arguments}}
