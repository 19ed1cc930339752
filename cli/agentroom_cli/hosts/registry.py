"""One adapter for each program that can host an agent."""

from agentroom_cli.hosts.adapter import Adapter
from agentroom_cli.hosts.claude_code.adapter import ClaudeCode
from agentroom_cli.hosts.codex.adapter import Codex
from agentroom_cli.hosts.other.adapter import Other
from agentroom_hub.protocol.records import Host

HOSTS: dict[Host, Adapter] = {"claude-code": ClaudeCode(), "codex": Codex(), "other": Other()}
