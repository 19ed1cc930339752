"""Takes an agent out of its room, and undoes the install once a host's last agent has left the clone."""

import shlex
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from agentroom_cli import hub_api
from agentroom_cli.errors import CommandError
from agentroom_cli.git.clone import Clone
from agentroom_cli.hosts.registry import HOSTS
from agentroom_cli.hub_api import HubAway
from agentroom_cli.identity import agents
from agentroom_cli.identity.membership import AgentConfig, Membership, key_file
from agentroom_cli.install import installer
from agentroom_cli.install.target import Target
from agentroom_cli.joining import copied_clone
from agentroom_cli.joining.choose_agent import primary_of
from agentroom_cli.link.ipc.client import stop_agent, stop_link
from agentroom_cli.sharing import rules
from agentroom_hub.protocol.arguments import Nothing
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.operations import LEAVE

_CURE = "Its leases stand until it is removed on the room's page, or they are taken over."


@dataclass
class Left:
    # Each agent that left, by name, with why the hub was not told. That is empty if it was.
    problems: dict[str, str]
    # The host's agents that stay in the clone, and for which the hooks and tools stay too.
    staying: list[Membership]
    restored_files: list[Path] = field(default_factory=list)


def agents_that_can_leave(clone: Clone) -> list[Membership]:
    """A primary agent whose file is lost, as after `git clean -x`, goes by the name of its host."""
    found = []
    for name, host in HOSTS.items():
        if agent := primary_of(clone, name):
            found.append(agent)
        elif installer.is_installed(Target(clone, host)):
            found.append(
                Membership(clone, AgentConfig(hub="", room="", name=name, person="", host=name, token=""))
            )
    return [*found, *agents.of_worktrees(clone)]


def leave(agent: Membership) -> Left:
    clone, host = agent.clone, agent.config.host
    others = [each for each in agents_that_can_leave(clone) if each.config.host == host and each != agent]
    if agent.config.hired:
        name = shlex.quote(agent.config.name)
        raise CommandError(f"{agent.config.name} is a hired agent.", f"Run `agentroom agent retire {name}`.")
    if agent.is_worktree_agent:
        return Left({agent.config.name: _remove_worktree_agent(agent)}, others)

    if original := copied_clone.original_of(Target(clone, HOSTS[host])):
        # The agents in the room are the original's.
        copied_clone.forget_worktree_agents(agent)
        others = []
    # The hooks stay for agents that were joined by hand. Without the hooks, the others cannot stay either.
    by_hand = [each for each in others if not (each.config.automatic or each.config.hired)]
    for_hires = not agent.config.placeholder and any(each.config.hired for each in others)
    staying = others if by_hand or for_hires else []
    going = [] if staying else [*others, *agents.of_worktrees(clone, host, removed=True)]
    target = Target(clone, HOSTS[host])
    if not staying:
        installer.dry_run_uninstall(target)
    left = Left({}, staying)
    if original:
        left.problems[agent.config.name] = f"This was a copy. The agent stays in {original}."
    elif not agent.config.placeholder:
        left.problems[agent.config.name] = _notify_hub(agent.config)
    if by_hand:
        _make_primary(by_hand[0])
    elif for_hires:
        replace(agent, config=replace(agent.config, token="", key="", placeholder=True)).save()
    else:
        # Before the link stops, or the next hook of a running session would start another.
        agent.delete()
    stop_link(agent)
    agent.state_file.unlink(missing_ok=True)
    left.problems |= {each.config.name: _remove_worktree_agent(each) for each in going}
    if not staying:
        # Again, in case the link put the worktree's copy back as it stopped.
        agent.delete()
        left.restored_files = installer.uninstall(target)
        for file in clone.git_folder.glob(f"worktrees/*/agentroom-{host}"):
            file.unlink()
        key_file(clone, "", host).unlink(missing_ok=True)
        shutil.rmtree(agent.link_folder, ignore_errors=True)
        _stop_sharing(agent)
    return left


def _remove_worktree_agent(agent: Membership) -> str:
    problem = _notify_hub(agent.config)
    agent.delete()
    stop_agent(agent)
    agent.state_file.unlink(missing_ok=True)
    return problem


def _make_primary(agent: Membership) -> None:
    """The hooks run only while the clone has a primary agent."""
    replace(agent, is_worktree_agent=False).save()
    agent.delete()


def _notify_hub(config: AgentConfig) -> str:
    """Why the hub was not told, if it was not."""
    if not config.token:
        return f"The agent's token is lost, so the hub was not told. {_CURE}"
    try:
        hub_api.call(config.hub, config.token, LEAVE, Nothing(), seconds=10)
    except HubAway:
        return f"The hub at {config.hub} does not answer, so {config.name} is still in the room. {_CURE}"
    except Refusal as refusal:
        if refusal.code == Code.UNAUTHORIZED:
            return f"The hub no longer knows this token: {config.name} was removed, or joined elsewhere."
        return f"The hub refused: {refusal.message} {config.name} is still in the room. {_CURE}"
    return ""


def _stop_sharing(left: Membership) -> None:
    rooms = {each.config.room for each in agents_that_can_leave(left.clone)}
    if rules.rules_of(left).shared and left.config.room not in rooms:
        with rules.changing(left) as ours:
            ours.shared = []
