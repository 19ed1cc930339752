"""The hosts that this client supports. A new one is a package beside this file, and a line here."""

from agentroom_cli.errors import CommandError
from agentroom_cli.hosts.adapter import Adapter
from agentroom_cli.hosts.claude_code.adapter import ClaudeCode
from agentroom_cli.hosts.codex.adapter import Codex
from agentroom_cli.hosts.other.adapter import Other

HOSTS: dict[str, Adapter] = {host.name: host for host in (ClaudeCode(), Codex(), Other())}


def host_named(typed: str) -> Adapter:
    """In any letter case, and with spaces for dashes."""
    if host := HOSTS.get("-".join(typed.lower().split())):
        return host
    raise CommandError(f"There is no host called {typed!r}.", f"Choose from {', '.join(HOSTS)}.")
