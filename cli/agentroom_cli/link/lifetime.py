"""When a link should end. Whoever needs one next starts another."""

import asyncio
from contextlib import suppress
from pathlib import Path

from agentroom_cli import clock
from agentroom_cli.link.agent_link import AgentLink

# How long a link stays with no session open and nothing asked of it.
_LINGER_SECONDS = 600


async def wait_for_end(link: AgentLink) -> None:
    # These change with a join or a leave, an upgrade of the package, and the loss of the link's folder.
    watched = [link.membership.file, Path(__file__), link.membership.link_folder / "pid"]
    started_on = _inodes(watched)
    while _inodes(watched) == started_on and is_wanted(link):  # noqa: ASYNC110
        await asyncio.sleep(1)


def is_wanted(link: AgentLink) -> bool:
    return bool(link.sessions) or clock.now() - link.status.used_at < _LINGER_SECONDS


def _inodes(files: list[Path]) -> list[int] | None:
    with suppress(OSError):
        return [file.stat().st_ino for file in files]
    return None
