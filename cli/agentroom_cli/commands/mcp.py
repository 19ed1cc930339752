"""`agentroom mcp`."""

from pathlib import Path

from agentroom_cli.git.clone import Clone
from agentroom_cli.hosts.registry import host_named
from agentroom_cli.identity.membership import Membership
from agentroom_cli.identity.select import only_agent


def mcp(*, clone: Path = Path(), host: str | None = None, name: str | None = None) -> None:
    """
    Args:
        clone: A folder of the clone that joined.
        host: Which host's agent to serve, where the clone has several.
        name: Which agent to serve, where the clone has several.
    """
    agents = Membership.all_in(Clone.around(clone).root)
    if host is not None:
        agents = [each for each in agents if each.config.host == host_named(host).name]
    membership = only_agent(agents, name)

    from agentroom_cli.mcp_server import serve

    serve(membership)
