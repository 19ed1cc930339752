"""What pays for Codex."""

import subprocess

from agentroom_cli.hosts.codex import checks


def payer() -> str:
    if (provider := checks.model_provider()) != "openai":
        return f"the provider {provider} in its settings"
    asked = subprocess.run(["codex", "login", "status"], input="", capture_output=True, text=True, timeout=20)
    if asked.returncode != 0:
        return ""
    # For a key, the line also holds some of its characters.
    return "the API key that it has saved" if "API key" in asked.stdout + asked.stderr else "your login"
