"""Taking files over: keeps an agent from editing an old copy unawares."""

import shlex
from collections import defaultdict

from msgspec import Struct

from agentroom_cli.git.checkout import Checkout
from agentroom_cli.git.clone import tree_id
from agentroom_cli.git.trees import TreePath
from agentroom_cli.hosts.events import Reply
from agentroom_cli.link.hub.connection import Connection
from agentroom_cli.link.part import Part
from agentroom_cli.link.saved_state import SavedState
from agentroom_hub.protocol import limits
from agentroom_hub.protocol.patterns import fold
from agentroom_hub.protocol.quoting import code, defuse, listed
from agentroom_hub.protocol.records import Handover

# It works whatever the remotes are called, and whether or not the branch still exists.
_FETCH = "git fetch --all"


class _State(Struct):
    checked: dict[str, int] = {}
    sent_to_fetch: dict[str, int] = {}


class HandoverIn(Part):
    def __init__(self, connection: Connection, saved: SavedState) -> None:
        # For each path, the handover that has been checked. Its edits are not refused again.
        self.checked = saved.load(_State).checked
        # Likewise, the one for which the agent was told to fetch. That is asked of it only once.
        self._sent_to_fetch = saved.load(_State).sent_to_fetch
        self._connection = connection

    def state(self) -> _State:
        return _State(self.checked, self._sent_to_fetch)

    def unchecked(self, place: TreePath) -> Handover | None:
        replica = self._connection.replica
        left = replica.handovers.get(fold(place.path))
        if left is None or left.agent == replica.me or self.checked.get(fold(place.path)) == left.id:
            return None
        # In a shared tree, work that is not committed is there on the disk.
        return None if left.reach == "uncommitted" and left.tree == tree_id(place.tree) else left

    async def check(self, places: list[TreePath]) -> Reply:
        fresh = [(place, handover) for place in places if (handover := self.unchecked(place))]
        del fresh[limits.FILES_LEASED_BY_A_COMMAND :]
        by_cure: defaultdict[str, list[Handover]] = defaultdict(list)
        for place, handover in fresh:
            if not await _is_here(Checkout(place.tree), handover):
                by_cure[await self._cure(Checkout(place.tree), handover)].append(handover)
        to_fetch = {fold(each.path): each.id for each in by_cure.get(_FETCH, [])}
        self._sent_to_fetch |= to_fetch
        if to_fetch:
            return Reply(
                refusal=f"Nothing was changed. Your copy is out of date: {_changed(by_cure[_FETCH])}. "
                f"Run `{_FETCH}` and try again, to be told how to bring that in."
            )
        self.checked |= {fold(handover.path): handover.id for _, handover in fresh}
        beyond_reach = by_cure.pop("", [])
        notice = self._describe_beyond_reach(beyond_reach) if beyond_reach else ""
        if not by_cure:
            return Reply(context=notice)
        steps = " ".join(f"{_changed(theirs)}. {cure}" for cure, theirs in list(by_cure.items())[:4])
        return Reply(
            refusal=f"Nothing was changed. Your copy is out of date: {steps} "
            f"If you mean to edit your older copy, try again: this is refused only once. {notice}".strip()
        )

    async def _cure(self, checkout: Checkout, handover: Handover) -> str:
        """What brings the change in, without the rest of an unmerged branch. Empty if nothing can."""
        if handover.reach == "uncommitted" or not handover.commit:
            return ""
        for base in await checkout.base_branches(self._connection.replica.agent.crew_branch):
            if await _has_change(checkout, handover, base):
                merge = _command(f"git merge --ff --no-edit {shlex.quote(base)}")
                return f"That has reached {code(base)}: commit what you have, and run {merge}."
        # Worktrees of one clone share their commits, pushed or not.
        if await checkout.knows(handover.commit) and not self._connection.replica.submits:
            change = f"git diff-tree -p --binary --merge-base HEAD {handover.commit[:12]}"
            take = _command(f"{change} -- {shlex.quote(handover.path)} | git apply --3way")
            return (
                "At your last fetch that branch was not merged, so keep it out of yours. To take its change "
                f"to this file alone, run {take} in the repository's root."
            )
        was_sent = self._sent_to_fetch.get(fold(handover.path)) == handover.id
        return _FETCH if handover.reach == "pushed" and not was_sent else ""

    def _describe_beyond_reach(self, missing: list[Handover]) -> str:
        where = "your clone lacks" if any(each.reach == "pushed" for each in missing) else "is not pushed yet"
        where = "has not landed yet" if self._connection.replica.submits else where
        return f"There is a newer copy, which {where}: {_changed(missing)}. Expect to merge."


def _command(line: str) -> str:
    """Unlike `code`, it never shortens."""
    return f"`{defuse(' '.join(line.splitlines()))}`"


def _changed(handovers: list[Handover]) -> str:
    return listed(
        (f"{each.agent} changed {code(each.path)} on branch {code(each.branch)}" for each in handovers), 4
    )


async def _is_here(checkout: Checkout, handover: Handover) -> bool:
    if await _has_change(checkout, handover, "HEAD"):
        return True
    # It has been applied and not committed, or is arriving in a merge that has stopped for a conflict.
    on_disk = await checkout.blobs_on_disk([handover.path])
    return on_disk[handover.path] == handover.blob or handover.path in await checkout.being_merged()


async def _has_change(checkout: Checkout, handover: Handover, tip: str) -> bool:
    if (await checkout.blobs_at(tip, [handover.path])).get(handover.path, "") == handover.blob:
        return True
    if handover.reach != "uncommitted" and await checkout.has_commit(handover.commit, tip):
        return True
    # A squash or a rebase keeps neither the commit nor, if others changed the file too, the blob.
    return await checkout.has_had(handover.path, handover.blob, handover.marks, tip)
