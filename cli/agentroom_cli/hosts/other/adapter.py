"""What `join` installs for a client that it does not know, and how to connect that client."""

import shlex

from agentroom_cli.hosts.adapter import Adapter
from agentroom_cli.identity.membership import Membership
from agentroom_cli.install.instructions import protocol_step
from agentroom_cli.install.target import SERVER, Outcome, Step, Target


class Other(Adapter):
    name = "other"

    def steps(self, target: Target) -> list[Step]:
        return [protocol_step(target.project_folder / "AGENTS.md")]

    def follow_up(self, target: Target, membership: Membership) -> Outcome:
        config = membership.config
        connect = (
            f"Add an MCP server called {SERVER} to your client, in either way:\n"
            f"    stdio  {shlex.quote(str(target.launcher('mcp')))}\n"
            f"    HTTP   {config.hub}/mcp\n"
            f"           Authorization: Bearer {config.token}"
        )
        limit = "With no hooks its edits are not checked, and interrupts reach it only with a tool's result."
        return Outcome([], [connect, limit])
