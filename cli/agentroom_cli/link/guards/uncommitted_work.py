"""Keeps an agent from throwing away what another agent has changed and not yet committed.

Anyone may restore a file to HEAD, so that no agent is trapped. That is harmless except in the very worktree
in which the file's holder works.
"""

from agentroom_cli.git.clone import tree_id
from agentroom_cli.git.trees import TreePath, by_tree
from agentroom_cli.link.guards.write_targets import held_among
from agentroom_cli.link.hub.replica import Replica
from agentroom_hub.protocol.patterns import fold
from agentroom_hub.protocol.quoting import code, listed


async def refusal(replica: Replica, discarded: list[TreePath]) -> str:
    """Empty if no other agent's work lies at or under these paths."""
    for checkout, paths in by_tree(discarded).items():
        here = tree_id(checkout.root)
        neighbours = {name for name, agent in replica.agents.items() if agent.tree == here} - {replica.me}
        if not (leases := [lease for lease in replica.leases if lease.holder in neighbours]):
            continue
        folders = tuple("" if path == "." else f"{fold(path)}/" for path in paths)
        # A conflict is nobody's work, and has to be undone by whoever pulled.
        changed = await checkout.dirty() - await checkout.unmerged()
        lost = held_among(
            checkout.root, [each for each in changed if f"{fold(each)}/".startswith(folders)], leases
        )
        if lost:
            holders = listed(sorted({lease.holder for lease in leases}))
            return (
                f"Nothing was changed. That would throw away uncommitted work of {holders} in this worktree: "
                f"{listed(map(code, lost))}. Name only your own files, or ask them to commit first."
            )
    return ""
