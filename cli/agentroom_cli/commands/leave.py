"""`agentroom leave`."""

from pathlib import Path

from agentroom_cli.errors import CommandError
from agentroom_cli.git.clone import Clone, working_tree
from agentroom_cli.hosts.registry import HOSTS
from agentroom_cli.identity.agents import of_worktrees, seated
from agentroom_cli.identity.membership import Membership, key_file
from agentroom_cli.identity.select import only_agent
from agentroom_cli.install import installer
from agentroom_cli.install.target import Target
from agentroom_cli.joining import leave as leaving
from agentroom_cli.runner.folder import RunnerFolder
from agentroom_cli.terminal.output import AsJson, show
from agentroom_hub.protocol.quoting import listed


def leave(*, name: str | None = None, json: AsJson = False) -> None:
    """
    Args:
        name: The agent that leaves. Without it, the agent of this worktree.
    """
    clone = Clone.around(Path())
    installer.follow_move(clone)
    agents = leaving.agents_that_can_leave(clone)
    tree = working_tree(Path())
    placeholders = [each for each in agents if each.config.placeholder]
    if name is None and placeholders and all(each.worktree != tree for each in seated(agents)):
        _undo_up(clone, placeholders, as_json=json)
        return
    agent = only_agent(seated(agents), name) if name is not None else _agent_here(seated(agents), tree)
    left = leaving.leave(agent)

    target = Target(clone, HOSTS[agent.config.host])
    launchers = target.launcher("mcp").parent
    restored = (launchers if launchers in file.parents else file for file in left.restored_files)
    files = [*dict.fromkeys(map(target.shown, restored))]
    staying = [each.config.name for each in seated(left.staying)]
    lines = [
        f"! {problem}" if problem else f"✓ {each} has left the room, and its leases and tasks are free"
        for each, problem in left.problems.items()
    ]
    lines.append(
        f"The hooks and tools stay, for {listed(staying) or 'hiring'}." if left.staying else "✓ Link stopped"
    )
    lines += (f"✓ Undone: {file}" for file in files)
    data = {"name": agent.config.name, "hub_told": not left.problems[agent.config.name], "files": files}
    show(data | {"left": [*left.problems], "staying": staying}, "\n".join(lines), as_json=json)


def _undo_up(clone: Clone, placeholders: list[Membership], *, as_json: bool) -> None:
    if RunnerFolder.of(clone).running_pid():
        raise CommandError("This clone's runner is running.", "Stop it with `agentroom down` first.")
    hired = [each for each in of_worktrees(clone) if each.config.hired and each.worktree.exists()]
    problems = {name: why for each in placeholders for name, why in leaving.leave(each).problems.items()}
    lines = [f"! {why}" if why else f"✓ {name} has left the room" for name, why in problems.items()]
    lines += (f"The work of {each.config.name} stays in {each.worktree}." for each in hired)
    lines.append("✓ The hooks and tools that `agentroom up` installed are gone")
    show({"left": [*problems], "hub_told": not any(problems.values())}, "\n".join(lines), as_json=as_json)


def _agent_here(agents: list[Membership], tree: Path) -> Membership:
    # For each host: the primary agent if it joined here, or else the worktree's own.
    here = {each.config.host: each for each in reversed(agents) if each.worktree == tree}
    if here:
        return only_agent(sorted(here.values(), key=lambda each: each.config.name), None)
    agent = only_agent([each for each in agents if not each.is_worktree_agent], None)
    # A second `leave` in a worktree must not take out the agent next door.
    if key_file(agent.clone, agent.clone.worktree_name(tree), agent.config.host).exists():
        raise CommandError(
            "This worktree's agent has already left.",
            f"For the clone's other agent, run `agentroom leave --name {agent.config.name!r}`.",
        )
    return agent
