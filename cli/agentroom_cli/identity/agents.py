"""Finds a clone's agents."""

from contextlib import suppress
from pathlib import Path

from agentroom_cli.errors import NeedsJoin
from agentroom_cli.git.clone import Clone
from agentroom_cli.identity.membership import (
    CONFIG_FILE,
    AgentConfig,
    Membership,
    joined_hosts,
    key_file,
    worktree_agents_folder,
)


def primaries_of(clone: Clone) -> list[Membership]:
    """One for each host that has joined."""
    return [Membership.primary(clone, host) for host in joined_hosts(clone)]


def of_worktrees(clone: Clone, host: str | None = None, *, removed: bool = False) -> list[Membership]:
    """The agents that worktrees have of their own. With `removed`, those whose worktree is gone instead."""
    found = filter(None, (_read(clone, folder) for folder in worktree_agents_folder(clone).glob("*")))
    wanted = (
        each for each in found if host in (None, each.config.host) and each.lost_its_worktree == removed
    )
    return sorted(wanted, key=lambda each: each.config.name)


def own_agent(clone: Clone, tree: Path, host: str) -> Membership | None:
    with suppress(FileNotFoundError):
        key = key_file(clone, clone.worktree_name(tree), host).read_text()
        return _read(clone, worktree_agents_folder(clone) / key)
    return None


def all_in(clone: Clone) -> list[Membership]:
    return [*primaries_of(clone), *of_worktrees(clone)]


def seated(among: list[Membership]) -> list[Membership]:
    return [each for each in among if not each.config.placeholder]


def serving(clone: Clone, tree: Path) -> list[Membership]:
    """For each host, the worktree's own agent, or else the primary agent."""
    return [own_agent(clone, tree, each.config.host) or each for each in primaries_of(clone)]


def _read(clone: Clone, folder: Path) -> Membership | None:
    """A worktree whose agent's file is damaged gets an agent anew, under the same name."""
    with suppress(NeedsJoin):
        return Membership(clone, AgentConfig.read(folder / CONFIG_FILE), is_worktree_agent=True)
    return None
