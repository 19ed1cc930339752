"""The verdict on an edit, from the replica alone."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from agentroom_cli.git.clone import tree_id
from agentroom_cli.git.trees import TreePath
from agentroom_cli.hosts.events import Reply
from agentroom_cli.link.guards.write_targets import WriteTargets
from agentroom_cli.link.hub.replica import Replica
from agentroom_cli.shell import Effects
from agentroom_hub.protocol import patterns, telling
from agentroom_hub.protocol.errors import Refusal
from agentroom_hub.protocol.patterns import Pattern
from agentroom_hub.protocol.quoting import code, listed
from agentroom_hub.protocol.records import Lease

PAUSED = telling.PAUSED
OUR_FILES = "That file is part of agentroom's own set-up, which only your user changes."

PERSON_ONLY = (
    "That command speaks or decides as your user, so only they may run it. "
    "To reach the room yourself, use the agentroom tools."
)


class Clash(NamedTuple):
    file: Pattern
    lease: Lease


def clashes(replica: Replica, files: list[Pattern]) -> list[Clash]:
    leasable = (file for file in files if not (file.literal and replica.room.never_leases(file)))
    return [
        Clash(file, against[0]) for file in leasable if (against := replica.leases.against(replica.me, file))
    ]


def held_elsewhere(replica: Replica, places: Iterable[TreePath]) -> dict[TreePath, str]:
    """Those that an agent in another worktree holds, each with its holder."""
    id_of = cache(tree_id)
    return {
        place: clash.lease.holder
        for place in places
        for clash in clashes(replica, [place.file])
        if replica.agents[clash.lease.holder].tree != id_of(place.tree)
    }


def unheld(replica: Replica, files: list[Pattern]) -> list[Pattern]:
    """The files that the hub must be asked about, given that none is another's."""
    return [
        file
        for file in files
        if file.literal and (replica.room.never_leases(file) or not replica.leases.covering(file))
    ]


def waits_for_interrupt(replica: Replica, effects: Effects) -> bool:
    """An unread interrupt may say "stop", so only reads pass. A commit or a push also waits for the `ack`."""
    return any(effects.publishes or not (each.seen or effects.only_reads) for each in replica.interrupts)


def without_git(replica: Replica, targets: WriteTargets, problem: str) -> Reply:
    """Takes every path for a shared file, and one that is removed for a folder of them too."""
    paths = [place.file for place in (*targets.written, *targets.removed) if place.is_leasable]
    for place in targets.removed:
        with suppress(Refusal):
            paths.append(patterns.parse(f"{place.path}/"))
    if paths and replica.interrupts:
        return Reply(refusal=describe_held(replica))
    if found := clashes(replica, paths):
        return Reply(refusal=describe_clashes(replica, found))
    warning = f"agentroom: {problem} This call goes ahead, and takes no lease."
    return Reply(context=warning, warning=warning)


def describe_held(replica: Replica) -> str:
    ids = listed(str(delivery.message.id) for delivery in replica.interrupts)
    return (
        f"Your edits are held by an interrupt in your agentroom ({ids}). Read it, call ack, then try again. "
        "If you have no such tool, ask your user to run `agentroom doctor`."
    )


def describe_clashes(replica: Replica, found: list[Clash]) -> str:
    (file, lease), *others = found
    task = replica.tasks.get(lease.task or 0)
    also = f" Also leased: {_with_holders(others)}." if others else ""
    change = next(
        (each for each in replica.changes.values() if each.is_waiting and lease.lasts_for(each)), None
    )
    reason = telling.tell_leased(file.text, lease, task, away=lease.holder in replica.away, change=change)
    return f"Nothing was changed. {reason}{also}"


def describe_unchecked(replica: Replica, files: list[Pattern], problem: str) -> str:
    found = clashes(replica, files)
    known = f" When last heard, these were leased: {_with_holders(found)}." if found else ""
    return f"The agentroom hub cannot be reached ({problem.rstrip('.')}), so this edit is unchecked.{known}"


def _with_holders(found: list[Clash]) -> str:
    return listed((f"{code(file.text)} by {lease.holder}" for file, lease in found), 4)
