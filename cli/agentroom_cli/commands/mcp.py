"""`agentroom mcp`."""

from pathlib import Path

from agentroom_cli.git.clone import Clone
from agentroom_cli.git.trees import Trees
from agentroom_cli.hosts.registry import HostName
from agentroom_cli.identity import agents
from agentroom_cli.identity.select import only_agent
from agentroom_cli.link.ipc.calls import Address


def mcp(*, clone: Path = Path(), host: HostName | None = None, name: str | None = None) -> None:
    """
    Args:
        clone: A folder of the clone that joined.
        host: Which host's agent to serve, where the clone has several.
        name: Which agent to serve. Without it, the agent of the session that calls.
    """
    found = Clone.at(clone)
    among = agents.primaries_of(found) if name is None else agents.all_in(found)
    if host is not None:
        among = [each for each in among if each.config.host == host]
    agent = only_agent(among, name)

    from agentroom_cli.mcp_server import serve

    # A host starts its servers in the session's folder, which tells the link whose worktree that is.
    # One that starts it outside any joined clone, as a desktop program may, means the agent's worktree.
    here = Path.cwd()
    if not (
        Trees(found).place(here) or any((each / ".git/agentroom").is_dir() for each in (here, *here.parents))
    ):
        here = agent.worktree if found.is_bare else clone.resolve()
    own = agents.own_agent(found, Trees(found).around(str(here)), agent.config.host) if name is None else None
    serve(
        agent,
        Address(key=None if name is None else agent.config.key, cwd=str(here)),
        (own or agent).config.role,
    )
