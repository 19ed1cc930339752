"""The third guard: which of the staged files may not be committed."""

from pathlib import Path

from agentroom_cli.git.trees import TreePath, real
from agentroom_cli.link.guards import verdicts
from agentroom_cli.link.guards.after_call import AfterCall
from agentroom_cli.link.hub.connection import HOOK_WAIT_SECONDS, Connection
from agentroom_cli.link.ipc.calls import AgentCall, CheckCommit, CommitVerdict
from agentroom_cli.link.part import Answer, Part


class AtCommit(Part):
    def __init__(self, connection: Connection, after_call: AfterCall) -> None:
        self._connection = connection
        self._after_call = after_call

    async def answer_call(self, call: AgentCall) -> Answer | None:
        if not isinstance(call, CheckCommit):
            return None
        current = await self._connection.current(HOOK_WAIT_SECONDS)
        leased = {} if self._connection.dismissed else await self._leased(real(call.tree), call.staged)
        return Answer(CommitVerdict(leased, current))

    async def _leased(self, tree: Path, staged: dict[str, str]) -> dict[str, str]:
        places = (place for path in staged if (place := TreePath(tree, path)).is_leasable)
        held = verdicts.held_elsewhere(self._connection.replica, places)
        holders = {place.path: holder for place, holder in held.items()}
        if not holders:
            return {}
        own = await self._after_call.not_brought_in(tree, {path: staged[path] for path in holders})
        return {path: holders[path] for path in own}
