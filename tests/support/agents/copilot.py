import json

from tests.support.agents.chat import ChatAgent, call
from tests.support.programs import REPOSITORY


class Copilot(ChatAgent):
    host = program = "copilot"
    ready_sign = "commands"
    escape_sign = "again"

    def prepare(self):
        (folder := self.machine.home / ".copilot").mkdir()
        (folder / "config.json").write_text(json.dumps({"trustedFolders": [str(self.machine.home)]}))
        return {
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_MODEL": "scripted",
            "COPILOT_PROVIDER_BASE_URL": f"{self.model.url}/v1",
            "COPILOT_PROVIDER_API_KEY": "dummy",
        }

    def __init__(self, machine, clone):
        super().__init__(machine, clone)
        # It would unpack 230 MB into each new home.
        (shared := REPOSITORY / ".tools/copilot-cache").mkdir(exist_ok=True)
        (machine.home / ".cache").mkdir(exist_ok=True)
        (machine.home / ".cache/copilot").symlink_to(shared)

    def headless_command(self, prompt, resume, flags):
        allowed = ("--allow-tool", "write", "--allow-tool", "shell", "--allow-all-paths")
        return ["copilot", *allowed, *flags, *(["--continue"] if resume else []), "-p", prompt]

    def terminal_command(self, flags):
        return ["copilot", "--experimental", *flags]

    def spell_write(self, path, text):
        file = self.cwd / path
        if file.exists():
            return [call("edit", {"path": str(file), "old_str": file.read_text(), "new_str": text})]
        return [call("create", {"path": str(file), "file_text": text})]

    def spell_tool(self, name, arguments, server="agentroom"):
        return [call(f"{server}-{name}", arguments)]
