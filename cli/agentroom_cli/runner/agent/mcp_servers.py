"""The MCP servers that a hired agent's session is given, and the connectors that it is denied."""

from pathlib import Path

from agentroom_cli.connectors import listing
from agentroom_cli.hosts.connectors import SessionOptions, SessionServers
from agentroom_cli.hosts.registry import HOSTS
from agentroom_cli.identity.membership import Membership
from agentroom_cli.install.target import SERVER
from agentroom_cli.python import RUN_MODULE
from agentroom_cli.runner.acp.session import Json
from agentroom_cli.runner.agent.context import AgentContext
from agentroom_cli.runner.browser import playwright


def for_session(agent: AgentContext, membership: Membership, added: dict[str, list[str]]) -> list[Json]:
    # A host that has hooks finds the room's tools in its own settings.
    if not agent.host.has_tool_hooks:
        which = [f"--clone={membership.root}", f"--host={agent.host.adapter}", f"--name={agent.record.name}"]
        added = {SERVER: [*RUN_MODULE, "agentroom_cli", "mcp", *which], **added}
    home = [{"name": "HOME", "value": str(Path.home())}]
    return [
        {"name": name, "command": words[0], "args": words[1:], "env": home} for name, words in added.items()
    ]


def options(agent: AgentContext, added: dict[str, list[str]], switched_off: list[str]) -> SessionOptions:
    """Settings that cannot be read stop the start, since nothing could then be kept off."""
    host = HOSTS[agent.host.adapter]
    if host.connectors is None:
        return SessionOptions([], {}, {})
    listed = listing.of_host(agent.machine.clone, host, agent.tree, switched_off)
    kept = [SERVER, *added, *(each.server.name for each in listed if each.is_on)]
    left_out = [each.server for each in listed if not each.is_on]
    free_tools = playwright.PAGE_TOOLS if agent.allow != "ask" else []
    return host.connectors.options(
        SessionServers(kept, left_out, added, free_tools, agent.tree, agent.folder), agent.host.environment
    )
