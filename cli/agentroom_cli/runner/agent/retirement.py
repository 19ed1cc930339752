"""Ends a hired agent's worktree, and says where its work is."""

import asyncio
from contextlib import suppress
from pathlib import Path

from agentroom_cli.errors import CommandError
from agentroom_cli.git.async_process import NETWORK_SECONDS
from agentroom_cli.link.ipc.calls import StopAgent, Stopped
from agentroom_cli.link.ipc.client import ask_link_async, link_is_running
from agentroom_cli.runner.agent import following_base, setup
from agentroom_cli.runner.agent.context import AgentContext
from agentroom_cli.runner.allowed import command_rule
from agentroom_cli.runner.worktrees import making, retiring
from agentroom_hub.protocol.records import LEAD


async def release_link(agent: AgentContext) -> None:
    """The clone's link goes on serving its other agents."""
    if (membership := agent.membership()) and link_is_running(membership):
        with suppress(CommandError):
            await ask_link_async(membership, StopAgent(membership.config.key), Stopped)


async def tear_down(agent: AgentContext) -> None:
    """Runs the project's `teardown`, if this machine's person has accepted it. Its failure stops nothing."""
    try:
        project = await setup.project_settings(agent)
        if (
            project.teardown
            and agent.record.has_worktree
            and making.is_worktree(agent.machine.clone, agent.tree)
        ):
            await setup.accept(agent, command_rule("teardown", project.teardown))
            command = ["sh", "-c", project.teardown]
            await setup.run_step(agent, project.teardown, command, agent.tree, project.setup_minutes * 60)
    except CommandError as error:
        agent.machine.say(f"! The teardown of {agent.hire.name} did not run to its end. {error}")
    finally:
        await agent.processes.end_all()


async def drop_landed_commits(agent: AgentContext) -> None:
    """After a squash they would look like work that the base branch lacks."""
    if agent.record.is_set_up and making.is_worktree(agent.machine.clone, agent.tree):
        # A lead's own change is the one that goes to the project's base branch.
        branch = "" if agent.hire.role == LEAD else agent.record.crew_branch
        await following_base.catch_up(agent, branch, may_be_news=False)


async def delete_pushed_branch(agent: AgentContext) -> None:
    """Or a crew would leave a branch at the remote for each task. Only one that is merged whole goes."""
    git, ref = agent.machine.git, f"refs/heads/{agent.status.branch}"
    with suppress(CommandError):
        base = await asyncio.to_thread(agent.base)
        pushed = await git.commit_of(f"refs/remotes/{base.remote}/{agent.status.branch}")
        if base.remote and pushed and await git.is_in(pushed, await base.tip()):
            # The lease keeps a branch to which anyone has pushed since.
            options = ("--quiet", "--no-verify", f"--force-with-lease={ref}:{pushed}")
            await git.run("push", *options, "--", base.remote, f":{ref}", seconds=NETWORK_SECONDS)


async def settle_worktree(agent: AgentContext, *, removes: bool) -> str:
    """Says where the work is that the base branch lacks. Empty if there is none."""
    if not agent.status.worktree:
        return ""
    async with agent.machine.locks["git"]:
        return await asyncio.to_thread(_settle, agent, removes)


def _settle(agent: AgentContext, removes: bool) -> str:
    clone, tree, branch = agent.machine.clone, agent.tree, agent.status.branch
    ref, said = retiring.saved_ref(branch, agent.hire.key), []
    shown = (
        f"~/{tree.relative_to(Path.home().resolve())}" if tree.is_relative_to(Path.home().resolve()) else tree
    )
    try:
        base = agent.base()
        has_files = agent.record.has_worktree and making.is_worktree(clone, tree)
        if has_files:
            retiring.save(base, tree, ref)
        # An earlier try may have saved it and removed the worktree.
        if refs := retiring.saved_under(clone.root, ref):
            where = " and later as ".join(f"`{each}`" for each in refs)
            said.append(
                f"Its work is saved in the clone as {where}. `git switch -c NAME {refs[0]}` checks it out."
            )
        if not removes:
            raise CommandError("The agent was removed from the room, and not retired.")
        if has_files:
            retiring.check_all_is_saved(tree)
        retiring.remove(clone, tree)
        if not retiring.delete_branch_if_merged(base, branch):
            said.append(f"Its branch `{branch}` stays.")
    except (CommandError, OSError) as error:
        with suppress(CommandError):
            retiring.unlock(clone, tree)
        said.append(f"Its worktree is kept at `{shown}`. {getattr(error, 'problem', error)}")
    return " ".join(said)


async def forget_membership(agent: AgentContext) -> None:
    await release_link(agent)
    if membership := agent.membership():
        membership.delete()
        membership.state_file.unlink(missing_ok=True)
