"""The hosts that this client supports. A new one is a package beside this file, and a line here."""

from typing import TYPE_CHECKING, Literal

from agentroom_cli.hosts.adapter import Adapter
from agentroom_cli.hosts.antigravity.adapter import Antigravity
from agentroom_cli.hosts.claude_code.adapter import ClaudeCode
from agentroom_cli.hosts.codex.adapter import Codex
from agentroom_cli.hosts.copilot.adapter import Copilot
from agentroom_cli.hosts.cursor.adapter import Cursor
from agentroom_cli.hosts.gemini.adapter import Gemini
from agentroom_cli.hosts.opencode.adapter import OpenCode
from agentroom_cli.hosts.other.adapter import Other

_ALL = (ClaudeCode(), Codex(), OpenCode(), Copilot(), Gemini(), Cursor(), Antigravity(), Other())
HOSTS: dict[str, Adapter] = {host.name: host for host in _ALL}

# Commands take it, so that `--help` lists the hosts and any other name is refused.
if TYPE_CHECKING:
    HostName = str
else:
    HostName = Literal[tuple(HOSTS)]
