"""Taking files over: keeps an agent from editing an old copy unawares."""

from msgspec import Struct

from agentroom_cli.git.checkout import Checkout
from agentroom_cli.git.clone import tree_id
from agentroom_cli.git.trees import TreePath
from agentroom_cli.hosts.events import Reply
from agentroom_cli.link.guards import verdicts
from agentroom_cli.link.hub.connection import Connection
from agentroom_cli.link.part import Part
from agentroom_cli.link.saved_state import SavedState
from agentroom_hub.protocol import limits
from agentroom_hub.protocol.patterns import fold
from agentroom_hub.protocol.records import Handover


class _State(Struct):
    checked: dict[str, int] = {}


class HandoverIn(Part):
    def __init__(self, connection: Connection, saved: SavedState) -> None:
        # For each path, the handover that has been checked. Each is checked, and so refused, only once.
        self.checked = saved.load(_State).checked
        self._connection = connection

    def state(self) -> _State:
        return _State(self.checked)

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
        missing = [handover for place, handover in fresh if not await _has_change(place, handover)]
        self.checked |= {fold(handover.path): handover.id for _, handover in fresh}
        pullable = [handover for handover in missing if handover.reach == "pushed"]
        elsewhere = [handover for handover in missing if handover.reach != "pushed"]
        notice = verdicts.describe_unreachable(elsewhere) if elsewhere else ""
        if pullable:
            return Reply(refusal=f"{verdicts.describe_old_copy(pullable)} {notice}".strip())
        return Reply(context=notice)


async def _has_change(place: TreePath, handover: Handover) -> bool:
    checkout = Checkout(place.tree)
    if (await checkout.blobs_at("HEAD", [handover.path])).get(handover.path, "") == handover.blob:
        return True
    if handover.reach != "uncommitted" and await checkout.has_commit(handover.commit):
        return True
    # A squash or a rebase keeps neither the commit nor, if others changed the file too, the blob.
    if await checkout.has_had(handover.path, handover.blob, handover.marks):
        return True
    # It is arriving at this moment, in a merge that has stopped for a conflict.
    return handover.path in await checkout.being_merged()
