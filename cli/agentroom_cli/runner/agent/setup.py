"""Takes a hire to where its adapter can start. Each step is saved, and can be run again after a crash."""

import asyncio
import shutil
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

from msgspec.structs import replace

from agentroom_cli.changes import uncommitted
from agentroom_cli.errors import CommandError
from agentroom_cli.git.clone import tree_id
from agentroom_cli.hosts.registry import HOSTS
from agentroom_cli.identity.membership import Membership
from agentroom_cli.install import installer
from agentroom_cli.install.target import Target
from agentroom_cli.runner import toml_files
from agentroom_cli.runner.agent import asking
from agentroom_cli.runner.agent.context import HUB_SECONDS, AgentContext
from agentroom_cli.runner.agent.record import Record
from agentroom_cli.runner.allowed import Rule, command_rule
from agentroom_cli.runner.browser import playwright
from agentroom_cli.runner.machine import ports
from agentroom_cli.runner.machine.packages import Package
from agentroom_cli.runner.machine.processes import Processes
from agentroom_cli.runner.toml_files import PROJECT_FILE, ProjectSettings
from agentroom_cli.runner.worktrees import making
from agentroom_cli.waiting import until_one_ends
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import quoting
from agentroom_hub.protocol.conversations import Entry
from agentroom_hub.protocol.hiring import SeatHire
from agentroom_hub.protocol.records import PLAYBOOK

_DOWNLOAD_SECONDS = 1800
_NEVER_ASKING = {"GIT_TERMINAL_PROMPT": "0"}
_POINTERS = "- Git LFS files are only pointers here. `git lfs pull --include PATH` fetches one.\n"


class StepFailed(CommandError):
    def __init__(self, title: str, cause: CommandError, output: str) -> None:
        super().__init__(f"`{quoting.shorten(title, 100)}` failed. {cause}")
        # It has none of the output.
        self.summary = f"`{quoting.shorten(title, 300)}` failed. {cause.problem}"
        self.output = output


async def prepare(agent: AgentContext) -> Membership:
    machine, record, host = agent.machine, agent.record, agent.host
    if not record.has_worktree:
        await _make_worktree(agent)
    elif not record.is_set_up:
        # A retry should find the command that was mended meanwhile.
        agent.show("setting up")
        await _fetch(agent)
    await asyncio.to_thread(making.check, machine.clone, agent.tree, agent.status.branch)
    membership = agent.membership() or await _seat(agent)
    async with machine.locks["install"]:
        target = Target(machine.clone, HOSTS[host.adapter], agent.tree)
        await asyncio.to_thread(installer.prepare_worktree, target, agent.tree)
    if not record.is_set_up:
        await _set_up(agent)
    if host.npm_package:
        await _install(agent, host.npm_package, f"the adapter for {host.name}")
    if agent.hire.browser:
        await _install(agent, playwright.PACKAGE, "Playwright's MCP server")
    return membership


async def run_step(
    agent: AgentContext,
    title: str,
    command: Sequence[str],
    folder: Path,
    seconds: float,
    *,
    quiet: bool = False,
    processes: Processes | None = None,
) -> None:
    """Shows its output in the conversation as it comes. A `quiet` step shows only if it fails."""
    entry = Entry(kind="setup", title=title, status="running")

    def show(output: str) -> None:
        entry.text += output
        if not quiet:
            agent.log.save(entry)

    if not quiet:
        agent.log.add(entry)
    try:
        status = await (processes or agent.processes).run(
            command, folder, seconds=seconds, on_output=show, environment=_NEVER_ASKING
        )
        if status != 0:
            last = entry.text.strip().rpartition("\n")[2]
            raise CommandError(f"It exited with status {status}.", quoting.shorten(last, 200))
        entry.status = "done"
    except CommandError as error:
        entry.status = "failed"
        if quiet:
            agent.log.add(entry)
        raise StepFailed(title, error, entry.text) from None
    finally:
        if not quiet:
            agent.log.save(entry)


async def project_settings(agent: AgentContext) -> ProjectSettings:
    def read() -> ProjectSettings:
        return toml_files.read_project(agent.machine.clone.root, agent.machine.base().tips()[0])

    return await asyncio.to_thread(read)


async def _fetch(agent: AgentContext) -> None:
    """A remote that is away only costs freshness."""
    try:
        await agent.machine.fetch_base(agent.record.crew_branch)
    except CommandError as error:
        branch = agent.record.crew_branch or agent.machine.base_branch
        agent.log.note(f"{branch} could not be fetched, so it is taken as this clone last saw it. {error}")


async def _make_worktree(agent: AgentContext) -> None:
    machine, status = agent.machine, agent.status
    agent.show("setting up", "Making its worktree.")
    base, root = await asyncio.to_thread(agent.base), machine.clone.root
    await _fetch(agent)
    async with machine.locks["git"]:
        commit = await base.tip()
        project = await asyncio.to_thread(toml_files.read_project, root, commit)
        uses_lfs = await asyncio.to_thread(making.uses_lfs, root, commit)
        if uses_lfs and project.lfs and not shutil.which("git-lfs"):
            cure = f"Install git-lfs, or put `lfs = false` in {PROJECT_FILE}."
            raise CommandError("This project keeps files in Git LFS, which this machine lacks.", cure)
        if status.worktree:
            # An interrupted try left it, and no agent has run in it.
            await asyncio.to_thread(making.remove_if_listed, machine.clone, agent.tree)
        else:
            promised = {
                each.status.branch for each in map(Record.read, machine.folder.agents.iterdir()) if each
            }
            tree, status.branch = await asyncio.to_thread(
                making.choose_place, machine.clone, machine.folder.id, agent.hire.name, promised
            )
            status.worktree, status.ports = str(tree), ports.reserve(agent.folder)
        agent.record.has_only_lfs_pointers = skips_lfs = uses_lfs and not project.lfs
        agent.save()
        command = ["git", *making.add_arguments(agent.tree, status.branch, commit, skips_lfs=skips_lfs)]
        await run_step(agent, "git worktree add", command, root, _DOWNLOAD_SECONDS, quiet=True)
    agent.record.has_worktree = True
    agent.save()
    agent.log.note(f"Its worktree is on {status.branch}, from {base.branch} at {commit[:8]}.")
    if unpushed := await asyncio.to_thread(base.unpushed):
        agent.log.note(f"It lacks what this clone's {base.branch} has not pushed: {unpushed} of its commits.")


async def _instructions(agent: AgentContext) -> str:
    status, test = agent.status, (await project_settings(agent)).test
    names = ("worktree.md", "hired.md" if agent.hire.role in ("", PLAYBOOK) else "in_crew.md")
    text = "".join(files(__package__).joinpath(each).read_text("utf-8") for each in names).format(
        tree=agent.tree,
        branch=status.branch,
        base=agent.record.crew_branch or agent.machine.base_branch,
        ports=f"{status.ports[0]} to {status.ports[-1]}",
    )
    return (
        text
        + f"- Each change must pass `test` in {PROJECT_FILE}: {quoting.code(test)}\n" * bool(test)
        + playwright.instructions(agent.hire.key, agent.hire.profiles) * agent.hire.browser
        + _POINTERS * agent.record.has_only_lfs_pointers
        + "- If your briefing is below, do not call for it.\n" * agent.host.has_tool_hooks
    )


async def _seat(agent: AgentContext) -> Membership:
    machine = agent.machine
    instructions = await _instructions(agent)
    primary = Membership.primary(machine.clone, agent.host.adapter)
    asking_for = SeatHire(agent.hire.key, tree_id(agent.tree))
    seated = await machine.hub.call(ops.SEAT_HIRE, asking_for, HUB_SECONDS, agent.hire.key)
    config = replace(
        primary.config,
        name=agent.hire.name,
        token=seated.token,
        worktree=machine.clone.worktree_name(agent.tree),
        key=agent.hire.key,
        automatic=False,
        placeholder=False,
        remote_approvals=False,
        hired=True,
        role=agent.hire.role,
        briefs_protocol=True,
        instructions=instructions,
    )
    membership = Membership(machine.clone, config, is_worktree_agent=True)
    membership.save()
    return membership


async def _set_up(agent: AgentContext) -> None:
    machine = agent.machine
    project = await project_settings(agent)
    if (agent.tree / ".gitmodules").exists():
        command = ["git", "submodule", "update", "--init", "--recursive"]
        async with machine.locks["git"]:
            await run_step(agent, " ".join(command), command, agent.tree, _DOWNLOAD_SECONDS)
    if left_out := await asyncio.to_thread(making.copy_included, Path(machine.settings.tree), agent.tree):
        agent.log.note(
            f"It does not get {quoting.listed(left_out)}. To copy such a file, list it in .worktreeinclude."
        )
    if project.setup:
        await accept(agent, command_rule("setup", project.setup))
        agent.show("setting up", "Running the project's set-up.")
        await run_step(
            agent, project.setup, ["sh", "-c", project.setup], agent.tree, project.setup_minutes * 60
        )
    await uncommitted.note_leftovers(machine.git.at(agent.tree))
    agent.record.is_set_up = True
    agent.save()


async def accept(agent: AgentContext, rule: Rule) -> None:
    """Anyone who can push to the base branch can change the command, and it runs on this machine."""
    allowed = agent.machine.allowed

    async def ask() -> None:
        if (await asking.ask(agent, rule.tool, rule.detail)).state != "allowed":
            raise CommandError(
                "A command of the project's was not accepted.", "Retry, and you are asked again."
            )
        allowed.add(rule)

    async def notice_acceptance() -> None:
        """`up --accept-commands` may be run meanwhile."""
        while rule not in allowed.rules():  # noqa: ASYNC110
            await asyncio.sleep(1)

    async with agent.machine.locks["accepting"]:
        if rule not in allowed.rules():
            agent.show("needs you", "A command of the project's must be accepted on the page first.")
            await until_one_ends(ask(), notice_acceptance())
            agent.show("setting up")


async def _install(agent: AgentContext, package: Package, title: str) -> None:
    if package.folder.exists():
        return
    what = f"Installing {title}, which is needed once."
    agent.show("setting up", what)

    async def run(command: list[str], folder: Path) -> None:
        await run_step(agent, f"npm install {command[-1]}", command, folder, _DOWNLOAD_SECONDS)

    async with agent.machine.locks[f"install {package.name}"]:
        if not package.folder.exists():
            agent.machine.say(what)
            await package.install(run)
