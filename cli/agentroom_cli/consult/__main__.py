"""A consult for the `consult` tool, in a process of its own so that the MCP server stays small.

It reads its arguments from one line, prints a line with the folder when the panel sits and one with the
result at the end, and is cancelled when its input closes, however the server has ended.
"""

import os
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path

import msgspec

from agentroom_cli.consult.run import Order, consult
from agentroom_cli.consult.tool import Report, Wish
from agentroom_cli.errors import Trouble
from agentroom_cli.git.clone import Clone, NotAClone, working_tree
from agentroom_cli.identity.membership import Membership
from agentroom_hub.protocol import limits
from agentroom_hub.protocol.errors import Refusal


def _tell(report: Report) -> None:
    with suppress(BrokenPipeError), open(1, "wb", closefd=False) as server:
        server.write(msgspec.json.encode(report) + b"\n")


def _end_with_the_server() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)


def _tree(root: Path) -> Path:
    """The host may have been started in a linked worktree, or outside the clone."""
    with suppress(NotAClone):
        if Clone.around(Path()).root == root:
            return working_tree(Path())
    return root


def main() -> None:
    wish = msgspec.json.decode(sys.stdin.buffer.readline(), type=Wish)
    threading.Thread(target=_end_with_the_server, daemon=True).start()
    try:
        agent = Membership.read(Path(sys.argv[1]))
        order = Order(
            task=wish.task,
            root=agent.root,
            tree=_tree(agent.root),
            callers=[agent.card],
            profile=wish.profile,
            force=wish.force,
            share=wish.share,
        )
        result = consult(order, [], lambda folder: _tell(Report(folder=folder.name)))
        _tell(Report(result.brief(limits.PAGE_BYTES), failed=result.status in ("failed", "cancelled")))
    except (Trouble, Refusal, OSError) as trouble:
        _tell(Report(str(trouble), failed=True))


main()
