"""Which agent a `join` is for: one that the clone has, or a new one for the clone or for this worktree."""

import shutil
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from agentroom_cli.errors import CommandError, NeedsJoin
from agentroom_cli.git.clone import Clone
from agentroom_cli.hosts.adapter import Adapter
from agentroom_cli.hosts.registry import HOSTS
from agentroom_cli.identity import agents, new_agent
from agentroom_cli.identity.membership import AgentConfig, Membership
from agentroom_cli.identity.select import same_name


def primary_of(clone: Clone, host: str) -> Membership | None:
    """None if its file is missing or damaged. Joining is the cure for both."""
    with suppress(NeedsJoin):
        return Membership.primary(clone, host)
    return None


def default_host(clone: Clone, name: str | None) -> Adapter:
    joined = [*filter(None, (primary_of(clone, host) for host in HOSTS)), *agents.of_worktrees(clone)]
    named = {each.config.host for each in joined if name and same_name(each.config.name, name)}
    installed = {host.name for host in HOSTS.values() if host.program and shutil.which(host.program)}
    usual = {name for name in installed if HOSTS[name].is_usual}
    here = {each.config.host for each in joined}
    # A clone that has joined only with a less usual host means that one, whatever else is installed.
    unusual = here if all(HOSTS[each].program and not HOSTS[each].is_usual for each in here) else set()
    for hosts in (named, unusual, usual, here, installed):
        if len(hosts) == 1:
            return HOSTS[hosts.pop()]
    programs = [f"`{host.program}`" for host in HOSTS.values() if host.name in installed]
    problem = (
        f"Several hosts are installed: {', '.join(programs)}." if installed else "No host is on your PATH."
    )
    raise CommandError(problem, f"Say which one the agent runs in: --agent {'|'.join(HOSTS)}.")


def agent_to_join(
    clone: Clone, tree: Path, host: str, name: str | None, *, is_copy: bool = False
) -> Membership:
    """A new one has no token yet, and no name unless one is given."""
    primary, own = primary_of(clone, host), agents.own_agent(clone, tree, host)
    if primary and is_copy:
        # A new agent in the same room. Joining as the original's would take that one's token away.
        return Membership(
            clone, replace(primary.config, name=name or "", token="", key="", worktree="", placeholder=False)
        )
    if primary and primary.config.placeholder and not own:
        seated = replace(primary.config, name=name or "", placeholder=False, briefs_protocol=False)
        return Membership(clone, replace(seated, worktree=clone.worktree_name(tree)))
    if primary is None:
        if own and tree != clone.root:
            problem = (
                f"The hooks of {own.config.name} need the clone's primary {host} agent, whose file is lost."
            )
            raise CommandError(problem, f"Run `agentroom join` in {clone.root}.")
        blank = AgentConfig(hub="", room="", name=name or "", person="", host=host, token="")
        return Membership(clone, replace(blank, worktree=clone.worktree_name(tree)))
    for agent in agents.seated([primary, *agents.of_worktrees(clone, host)]):
        if name and same_name(agent.config.name, name):
            return _not_hired(agent)
    if resident := primary if primary.worktree == tree and not primary.config.placeholder else own:
        _not_hired(resident)
        if name:
            raise occupied(resident.config)
        return replace(resident, config=replace(resident.config, automatic=False))
    draft = new_agent.draft_for_worktree(primary, tree, automatic=False)
    return replace(draft, config=replace(draft.config, name=name or ""))


def _not_hired(agent: Membership) -> Membership:
    if agent.config.hired:
        raise CommandError(f"{agent.config.name} is a hired agent, and is already in the room.")
    return agent


def occupied(config: AgentConfig) -> CommandError:
    return CommandError(
        f"This worktree's {config.host} agent is already in a room, as {config.name}.",
        f"To change its name or room, run `agentroom leave --name {config.name!r}` first. "
        "For a second agent, run `agentroom join` in another worktree.",
    )
