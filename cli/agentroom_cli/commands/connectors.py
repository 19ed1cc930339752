"""`agentroom connectors`."""

import asyncio
import sys
from pathlib import Path

from agentroom_cli.connectors import listing, trying
from agentroom_cli.git.clone import Clone, working_tree
from agentroom_cli.runner.folder import RunnerFolder
from agentroom_cli.terminal.output import AsJson, printable, show, table
from agentroom_hub.protocol.connectors import CONNECTED

_NONE = "No host's settings name an MCP server, agentroom's aside. Add one, such as with `claude mcp add`."


def connectors(*, json: AsJson = False) -> None:
    clone = Clone.around(Path())
    found = listing.of_clone(clone, working_tree(Path()), RunnerFolder.of(clone).connectors_off.read())
    tried = asyncio.run(trying.try_all(found))
    rows = [[each.name, each.status, each.host, each.scope, _remark(each)] for each in tried]
    text = table(rows) or _NONE * (not found.problems)
    show({"connectors": tried, "problems": found.problems}, text, as_json=json)
    if found.problems:
        sys.exit(printable("\n".join(found.problems)))


def _remark(tried: trying.Tried) -> str:
    if tried.status != CONNECTED:
        return f"{tried.cure.removesuffix(trying.SEE_WHY)} {tried.detail}"
    read_only, destructive = (
        sum(getattr(each, mark) for each in tried.tools) for mark in ("read_only", "destructive")
    )
    return f"tools: {tried.tool_count} ({read_only} read-only, {destructive} destructive)"
