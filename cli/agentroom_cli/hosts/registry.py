"""The hosts that this client supports. A new one is a package beside this file, and a line here."""

from typing import TYPE_CHECKING, Literal

from agentroom_cli.hosts.adapter import Adapter
from agentroom_cli.hosts.claude_code.adapter import ClaudeCode
from agentroom_cli.hosts.codex.adapter import Codex
from agentroom_cli.hosts.other.adapter import Other

HOSTS: dict[str, Adapter] = {host.name: host for host in (ClaudeCode(), Codex(), Other())}

# Commands take it, so that `--help` lists the hosts and any other name is refused.
if TYPE_CHECKING:
    HostName = str
else:
    HostName = Literal[tuple(HOSTS)]
