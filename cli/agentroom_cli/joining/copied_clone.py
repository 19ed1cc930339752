"""A copy of a clone has the original's hooks and tokens, but is not that clone's agent."""

import shutil
from pathlib import Path

from agentroom_cli.git.clone import is_clone_root
from agentroom_cli.identity import agents
from agentroom_cli.identity.membership import Membership, worktree_agents_folder
from agentroom_cli.install.launchers import joined_at
from agentroom_cli.install.target import Target


def original_of(target: Target) -> Path | None:
    """The clone that this one was copied from, if its hooks for this host still belong to that one."""
    joined = joined_at(target.launcher("mcp"))
    return joined if joined and joined != target.clone.root and is_clone_root(joined) else None


def forget_worktree_agents(primary: Membership) -> None:
    """They are the original's, and stay in the room."""
    for agent in agents.of_worktrees(primary.clone, primary.config.host):
        agent.key_file.unlink()
        shutil.rmtree(worktree_agents_folder(primary.clone) / agent.config.key)
