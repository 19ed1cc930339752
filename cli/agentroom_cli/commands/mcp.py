"""`agentroom mcp`."""

from pathlib import Path

from agentroom_cli.git.clone import Clone
from agentroom_cli.identity.membership import Membership
from agentroom_cli.identity.select import only_agent
from agentroom_hub.protocol.records import Host


def mcp(*, clone: Path = Path(), host: Host | None = None, name: str | None = None) -> None:
    """
    Args:
        clone: A folder of the clone that joined.
        host: Which host's agent to serve, where the clone has several.
        name: Which agent to serve, where the clone has several.
    """
    agents = Membership.all_in(Clone.around(clone).root)
    membership = only_agent([each for each in agents if host in (None, each.config.host)], name)

    from agentroom_cli.mcp_server import serve

    serve(membership)
