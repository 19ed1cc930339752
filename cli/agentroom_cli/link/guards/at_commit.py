"""The third guard: which of the staged files may not be committed."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from agentroom_cli.git.checkout import Checkout
from agentroom_cli.git.process import GitFailed
from agentroom_cli.git.trees import TreePath
from agentroom_cli.hosts.events import Reply
from agentroom_cli.link.guards import verdicts
from agentroom_cli.link.guards.after_call import AfterCall
from agentroom_cli.link.guards.handover_out import HandoverOut
from agentroom_cli.link.hub.connection import HOOK_WAIT_SECONDS, Connection
from agentroom_cli.link.ipc.calls import CommitVerdict
from agentroom_hub.protocol.quoting import code, listed


@dataclass
class AtCommit:
    connection: Connection
    after_call: AfterCall
    handover_out: HandoverOut

    def has_worked_in(self, tree: Path) -> bool:
        """Whether the agent or its subagent has written there in this session, or has unpushed work there."""
        bases = self.handover_out.bases.files.values()
        return self.after_call.tracks(tree) or any(base.tree == str(tree) for base in bases)

    async def check_before(self, tree: Path) -> Reply:
        """For a host that skips git's hooks. Nothing is staged yet, so every changed file counts."""
        if not self.connection.is_current:
            return Reply(warning="agentroom: this commit goes ahead unchecked, as the hub cannot be reached.")
        checkout = Checkout(tree)
        places = (place for path in await checkout.dirty() if (place := TreePath(tree, path)).is_leasable)
        held = [place.path for place in verdicts.held_elsewhere(self.connection.replica, places)]
        leased = (await self.check(tree, await checkout.blobs_on_disk(held))).leased if held else {}
        if not leased:
            return Reply()
        files = listed(f"{code(path)} ({holder})" for path, holder in sorted(leased.items()))
        return Reply(
            refusal=f"agentroom stopped this commit, as others hold files that changed here: {files}. "
            "If that was you, restore them or ask for them first. If it was your user, ask them to commit."
        )

    async def check(self, tree: Path, staged: dict[str, str]) -> CommitVerdict:
        current = await self.connection.current(HOOK_WAIT_SECONDS)
        places = (place for path in staged if (place := TreePath(tree, path)).is_leasable)
        held = {} if self.connection.dismissed else verdicts.held_elsewhere(self.connection.replica, places)
        holders = {place.path: holder for place, holder in held.items()}
        blobs = {path: staged[path] for path in holders}
        own = list(blobs)
        # If git cannot say what a merge brought in, every held file stops the commit.
        with suppress(GitFailed):
            own = await self.after_call.not_brought_in(tree, blobs) if blobs else []
        verdict = CommitVerdict({path: holders[path] for path in own}, current)
        verdict.unchecked = "" if current else self.connection.problem
        return verdict
