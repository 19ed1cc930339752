"""A host that reads its settings from the worktree in which it starts, so that each needs a copy."""

from abc import abstractmethod
from pathlib import Path

from agentroom_cli.hosts.adapter import Adapter
from agentroom_cli.install.instructions import protocol_step
from agentroom_cli.install.ledger import FileEdit
from agentroom_cli.install.target import Step, Target


class PerWorktreeAdapter(Adapter):
    """A team may track these files, so nothing in them is about this machine."""

    has_hooks = True

    @abstractmethod
    def hook_edits(self, target: Target, tree: Path) -> list[FileEdit]: ...

    @abstractmethod
    def server_edits(self, target: Target, tree: Path) -> list[FileEdit]: ...

    def protocol_file(self, root: Path) -> Path:
        return root / self.instructions_file

    def steps(self, target: Target) -> list[Step]:
        return [
            protocol_step(self.protocol_file(target.project_folder)),
            Step("Hooks", [each for tree in target.trees for each in self.hook_edits(target, tree)]),
            Step("Tools", [each for tree in target.trees for each in self.server_edits(target, tree)]),
        ]

    def worktree_edits(self, target: Target, tree: Path) -> list[FileEdit]:
        return [*self.hook_edits(target, tree), *self.server_edits(target, tree)]
