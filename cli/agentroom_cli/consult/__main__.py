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

from agentroom_cli import network
from agentroom_cli.consult.run import ConsultRequest, consult
from agentroom_cli.consult.tool import PanelUpdate, ToolArguments
from agentroom_cli.errors import CommandError
from agentroom_cli.git.trees import Trees, real
from agentroom_cli.identity import agents
from agentroom_cli.identity.membership import Membership
from agentroom_hub.protocol import limits
from agentroom_hub.protocol.errors import Refusal


def _send_update(update: PanelUpdate) -> None:
    with suppress(BrokenPipeError), open(1, "wb", closefd=False) as server:
        server.write(msgspec.json.encode(update) + b"\n")


def _end_with_the_server() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)


def _caller(clone_folder: str, key: str = "", cwd: str = ".") -> tuple[Membership, Path]:
    """The agent, and the worktree that its advisors read. The first release passes only the folder."""
    first = Membership.read(Path(clone_folder))
    agent = next((each for each in agents.of_worktrees(first.clone) if each.config.key == key), first)
    place = Trees(first.clone).place(real(cwd))
    return agent, place.tree if place else agent.worktree


def main() -> None:
    given = msgspec.json.decode(sys.stdin.buffer.readline(), type=ToolArguments)
    threading.Thread(target=_end_with_the_server, daemon=True).start()
    try:
        agent, tree = _caller(*sys.argv[1:])
        network.recall(agent.link_folder)
        request = ConsultRequest(
            task=given.task,
            root=agent.root,
            tree=tree,
            callers=[agent.config],
            profile=given.profile,
            force=given.force,
            share=given.share,
        )
        result = consult(request, [], lambda folder: _send_update(PanelUpdate(folder=folder.name)))
        _send_update(
            PanelUpdate(result.brief(limits.PAGE_BYTES), failed=result.status in ("failed", "cancelled"))
        )
    except (CommandError, Refusal, OSError) as error:
        _send_update(PanelUpdate(str(error), failed=True))


main()
