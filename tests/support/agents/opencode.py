import json

from tests.support.agents.chat import ChatAgent, call


class OpenCode(ChatAgent):
    host = program = "opencode"
    ready_sign = "Ask anything"
    escape_sign = "again"

    def prepare(self):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.model.url}/v1", "apiKey": "dummy"},
            "models": {"scripted": {"limit": {"context": 200_000, "output": 8000}}},
        }
        settings = {
            "$schema": "https://opencode.ai/config.json",
            "model": "scripted/scripted",
            "enabled_providers": ["scripted"],
            "provider": {"scripted": provider},
            "snapshot": False,
        }
        (folder := self.machine.home / ".config/opencode").mkdir(parents=True)
        (folder / "opencode.json").write_text(json.dumps(settings))
        unwanted = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
        return {"npm_config_offline": "true"} | {f"OPENCODE_DISABLE_{each}": "1" for each in unwanted}

    def headless_command(self, prompt, resume, flags):
        return ["opencode", "run", *flags, *(["--continue"] if resume else []), prompt]

    def terminal_command(self, flags):
        return ["opencode", *flags]

    def spell_write(self, path, text):
        return [call("write", {"filePath": path, "content": text})]

    def spell_tool(self, name, arguments, server="agentroom"):
        return [call(f"{server}_{name}", arguments)]

    def spell_delegate(self, task):
        return [call("task", {"description": "A part", "prompt": task, "subagent_type": "general"})]
