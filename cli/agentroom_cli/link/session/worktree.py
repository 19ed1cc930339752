"""The worktree in which the agent works. The room is told, since the guards compare worktrees."""

from pathlib import Path

from msgspec import Struct

from agentroom_cli.git.clone import tree_id
from agentroom_cli.git.trees import Trees
from agentroom_cli.identity.membership import Membership
from agentroom_cli.link.hub.connection import Connection
from agentroom_cli.link.hub.outbox import Outbox
from agentroom_cli.link.part import Part
from agentroom_cli.link.saved_state import SavedState
from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import operations as ops


class _State(Struct):
    worktree: str = ""
    # The leases and tasks that the agent had when it came there.
    earlier_work: set[str] = set()


class Worktree(Part):
    def __init__(
        self, connection: Connection, outbox: Outbox, trees: Trees, membership: Membership, saved: SavedState
    ) -> None:
        self._connection = connection
        self._outbox = outbox
        self._trees = trees
        state = saved.load(_State)
        self._earlier_work = state.earlier_work
        last = Path(state.worktree or membership.worktree)
        self.root = trees.latest = last if trees.clone.git_folder_of(last) else membership.worktree

    def state(self) -> _State:
        return _State(str(self.root), self._earlier_work)

    @property
    def left_all_its_work_behind(self) -> bool:
        """Whether it holds leases or tasks, and took none of them in this worktree."""
        return bool(work := self._work()) and work <= self._earlier_work

    def _work(self) -> set[str]:
        replica = self._connection.replica
        leases = {f"lease {each.id}" for each in replica.leases if each.holder == replica.me}
        return leases | {f"task {each.id}" for each in replica.tasks.values() if each.holder == replica.me}

    def move_to(self, tree: Path) -> None:
        if tree != self.root:
            self._earlier_work = self._work()
        self.root = self._trees.latest = tree
        self._outbox.post(ops.REPORT_WORKTREE, takes.ReportWorktree(tree_id(tree)))

    def on_connect(self) -> None:
        if not self._connection.replica.shares_tree(tree_id(self.root)):
            self.move_to(self.root)
