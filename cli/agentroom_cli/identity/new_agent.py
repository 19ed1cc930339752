"""Brings an agent into a room in which its person sits, and names it if nobody has."""

import itertools
import secrets
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from agentroom_cli import hub_api
from agentroom_cli.errors import CommandError
from agentroom_cli.git.clone import tree_id
from agentroom_cli.home import FOLDER
from agentroom_cli.identity import agents
from agentroom_cli.identity.membership import Membership
from agentroom_cli.identity.sign_in import NewAgent
from agentroom_hub.protocol import limits
from agentroom_hub.protocol.arguments import Join, Nothing, WhichAgent
from agentroom_hub.protocol.operations import PAUSE, SNAPSHOT
from agentroom_hub.protocol.patterns import fold
from agentroom_hub.protocol.records import Snapshot, split_host
from agentroom_hub.protocol.results import Seated

# Leaves room for a number after a name that is taken.
_NAME_CHARACTERS = limits.NAME_CHARACTERS - 4


def draft_for_worktree(primary: Membership, tree: Path, *, automatic: bool) -> Membership:
    """It has the room, the person and the choices of the primary agent, and no name or token yet."""
    config = replace(
        primary.config,
        name="",
        token="",
        worktree=primary.clone.worktree_name(tree),
        key=secrets.token_hex(8),
        automatic=automatic,
        placeholder=False,
    )
    return Membership(primary.clone, config, is_worktree_agent=True)


def name_from(*words: str) -> str:
    # Many scripts write their vowels as marks, which `\w` leaves out.
    kept = (each if unicodedata.category(each)[0] in "LMN" else " " for each in " ".join(words).lower())
    return "-".join("".join(kept).split())[:_NAME_CHARACTERS].rstrip("-")


def name_for_worktree(primary: Membership, tree: Path) -> str:
    # A long name is shortened first, since the worktree's part is what tells the agents apart.
    start = primary.config.name[: _NAME_CHARACTERS // 2].rstrip()
    return f"{start}-{name_from(tree.name) or 'worktree'}"[:_NAME_CHARACTERS]


def join_and_save(
    draft: Membership,
    seat: str,
    *,
    default_name: str,
    project: str | None = None,
    seconds: float = hub_api.WAKING_SECONDS,
) -> tuple[Membership, Seated]:
    """Joins with the person's seat, and saves the agent. It installs nothing."""
    config = draft.config
    with _one_at_a_time(seconds):
        room = hub_api.call(config.hub, seat, SNAPSHOT, Nothing(), seconds=seconds)
        name = config.name or _free_name(default_name, draft, room)
        request = Join(seat=seat, **join_fields(draft, name, _project(draft, project, room)))
        seated = hub_api.post(config.hub, "join", request, Seated, seconds=seconds)
        membership = save_joined(draft, seated)
        # A pause must not be escaped by starting another session.
        if (
            config.automatic
            and not config.token
            and _is_paused(Membership.primary(draft.clone, config.host), room)
        ):
            hub_api.call(config.hub, seat, PAUSE, WhichAgent(seated.name), seconds=seconds)
        return membership, seated


def _is_paused(agent: Membership, room: Snapshot) -> bool:
    return any(each.paused for each in room.agents if each.name == agent.config.name)


def join_fields(draft: Membership, name: str, project: str | None) -> NewAgent:
    host, other_host = split_host(draft.config.host)
    return NewAgent(
        name=name, agent=host, other_host=other_host, tree=tree_id(draft.worktree), project=project
    )


def save_joined(draft: Membership, seated: Seated) -> Membership:
    if seated.name is None or seated.token is None:
        problem = f"{draft.config.hub} seated you but not your agent."
        raise CommandError(problem, "Check that its version matches this one.")
    config = replace(
        draft.config, room=seated.room.id, name=seated.name, person=seated.you, token=seated.token
    )
    membership = replace(draft, config=config)
    membership.save()
    return membership


@contextmanager
def _one_at_a_time(seconds: float) -> Iterator[None]:
    """Two joins at once would choose one name, and the second would take the first one's token away."""
    from filelock import FileLock, Timeout

    try:
        with FileLock(Path.home() / FOLDER / "join.lock", timeout=seconds):
            yield
    except Timeout:
        raise CommandError("Another join on this machine is waiting for its hub.", "Try again.") from None


def _free_name(wanted: str, draft: Membership, room: Snapshot) -> str:
    """Joining under the name of one's own agent replaces it, so only its own worktree reuses a name."""
    ours = room.you, draft.config.host, tree_id(draft.worktree)
    in_use = {each.config.name for each in agents.of_worktrees(draft.clone)}
    # The answer to an earlier try may have been lost, or the agent's file deleted.
    reusable = {
        each.name for each in room.agents if (each.person, each.host_name, each.tree) == ours
    } - in_use
    taken = {fold(each.name) for each in room.people} | {
        fold(each.name) for each in room.agents if each.name not in reusable
    }
    names = itertools.chain([wanted], (f"{wanted}-{number}" for number in itertools.count(2)))
    return next(name for name in names if fold(name) not in taken)


def _project(draft: Membership, named: str | None, room: Snapshot) -> str | None:
    """A host's agents in one clone share a project, since leases count only within one."""
    host = draft.config.host
    others = agents.of_worktrees(draft.clone, host)
    others += [Membership.primary(draft.clone, host)] if draft.is_worktree_agent else []
    names = {each.config.name for each in others} - {draft.config.name}
    for agent in (each for each in room.agents if each.name in names):
        if named not in (None, agent.project):
            raise CommandError(
                f"{agent.name} works in another worktree of this clone, in project {agent.project}.",
                f"To change the project, run `agentroom leave --name {agent.name!r}` first.",
            )
        return agent.project
    return named or draft.config.project or None
