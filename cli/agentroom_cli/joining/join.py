"""Seats an agent in a room, installs its hooks and tools, and starts its link."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct, structs

from agentroom_cli import hub_api, project_card
from agentroom_cli.errors import CommandError
from agentroom_cli.git.clone import Clone, working_tree
from agentroom_cli.hosts import versions
from agentroom_cli.hosts.adapter import Adapter
from agentroom_cli.identity import new_agent
from agentroom_cli.identity.membership import Membership, Wake
from agentroom_cli.identity.sign_in import NewAgent
from agentroom_cli.install import commit_hook, installer
from agentroom_cli.install.target import Outcome, Target
from agentroom_cli.joining import choose_agent, copied_clone
from agentroom_cli.joining.credentials import Credentials
from agentroom_cli.joining.leave import leave
from agentroom_cli.link.hub.connection import ConnectionState
from agentroom_cli.link.ipc.client import link_status, stop_agent
from agentroom_cli.link.saved_state import SavedState
from agentroom_hub.protocol.operations import REPORT_PROJECT
from agentroom_hub.protocol.records import Room
from agentroom_hub.protocol.results import Kinship, Seated


class Choices(Struct, kw_only=True):
    """Fields of `AgentConfig`. None leaves one as it was."""

    wake: Wake | None = None
    about: str | None = None
    activity: bool | None = None
    remote_approvals: bool | None = None
    approval_seconds: int | None = None


@dataclass(frozen=True)
class Joined:
    membership: Membership
    target: Target
    room: Room
    installed: Outcome
    checks_commits: bool
    kinship: Kinship
    # Whether the link has reached the hub. If not, it keeps trying.
    connected: bool
    # Why the host may not run the hooks that are installed.
    problems: list[CommandError]


def join(
    folder: Path,
    credentials: Credentials,
    choices: Choices,
    *,
    host: Adapter | None = None,
    name: str | None = None,
    project: str | None = None,
) -> Joined:
    """Joins from the worktree around `folder`. Faults in local files show before the hub is asked."""
    clone, tree = Clone.around(folder), working_tree(folder)
    with one_at_a_time(clone):
        return _join(clone, tree, credentials, choices, host, name, project)


@contextmanager
def one_at_a_time(clone: Clone) -> Iterator[None]:
    """Two joins at once would each take the clone or the worktree to have no agent yet."""
    folder = os.open(clone.git_folder, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)


def _join(
    clone: Clone,
    tree: Path,
    credentials: Credentials,
    choices: Choices,
    host: Adapter | None,
    name: str | None,
    project: str | None,
) -> Joined:
    installer.follow_move(clone)
    host = host or choose_agent.default_host(clone, name)
    is_copy = copied_clone.original_of(Target(clone, host)) is not None
    draft = choose_agent.agent_to_join(clone, tree, host.name, name, is_copy=is_copy)
    target = Target(clone, host, tree)
    given = {field: value for field, value in structs.asdict(choices).items() if value is not None}
    hub = credentials.address(draft.config if draft.config.room else None)
    draft = structs.replace(draft, config=structs.replace(draft.config, hub=hub, **given))
    installer.dry_run(target, draft)

    if is_copy:
        copied_clone.forget_worktree_agents(draft)
    membership, seated = _seat(draft, host, credentials, project)
    # Only now that the new token is saved, or a running session could start the agent with the old one.
    stop_agent(membership)
    if SavedState(membership).load(ConnectionState).dismissed:
        # What the link remembers is about a token that the hub has refused.
        membership.state_file.unlink()
    try:
        installed = installer.install(target, membership)
    except (CommandError, OSError):
        # Half an install would show in the room as an agent, and guard nothing.
        if not draft.config.token:
            leave(membership)
        raise
    checks_commits, kinship = commit_hook.is_installed(clone), _report_project(membership)
    connected = link_status(membership).connected
    too_old = versions.problem(host, versions.installed(host))
    problems = [*host.settings_problems(target), *filter(None, [too_old])]
    return Joined(membership, target, seated.room, installed, checks_commits, kinship, connected, problems)


def _seat(
    draft: Membership, host: Adapter, credentials: Credentials, project: str | None
) -> tuple[Membership, Seated]:
    config = draft.config
    if config.name and not config.room:
        # In one step, so that a waiting room can show its owner which agent would come too.
        seated = credentials.take_seat(new_agent.join_fields(draft, config.name, project), None)
        return new_agent.save_joined(draft, seated), seated
    person = credentials.take_seat(NewAgent(), config if config.room else None)
    primary = Membership.primary(draft.clone, host.name) if draft.is_worktree_agent else None
    # Only the hub knows which room a code is for, and an agent that is here must not be stranded in another.
    if config.room not in ("", person.room.id):
        raise _another_room(primary) if primary else choose_agent.occupied(config)
    # A resumed wait may have brought the agent that its first try named.
    default_name = person.name or (
        new_agent.name_for_worktree(primary, draft.worktree)
        if primary
        else new_agent.name_from(person.you, host.program or "agent")
    )
    return new_agent.join_and_save(draft, person.seat, default_name=default_name, project=project)


def _another_room(primary: Membership) -> CommandError:
    return CommandError(
        f"That is not the room of {primary.config.name}, and a clone's worktrees share one room.",
        "Leave the code out, or use another clone.",
    )


def _report_project(agent: Membership) -> Kinship:
    card = project_card.describe(
        agent.project_folder, agent.config.about, project_card.first_commits(agent.project_folder)
    )
    return hub_api.call(agent.config.hub, agent.config.token, REPORT_PROJECT, card)
