"""The runner's process, from its start to the end of all that it has started."""

import asyncio
import logging
import os
import secrets
import signal
from collections.abc import Callable
from pathlib import Path

from agentroom_cli.git.clone import Clone
from agentroom_cli.identity import agents
from agentroom_cli.link.hub.connection import Connection
from agentroom_cli.link.hub.replica import Replica
from agentroom_cli.link.ipc.client import stop_link
from agentroom_cli.runner import toml_files
from agentroom_cli.runner.agent.context import Machine
from agentroom_cli.runner.browser import profiles
from agentroom_cli.runner.folder import RunnerFolder
from agentroom_cli.runner.machine import processes
from agentroom_cli.runner.runner import Runner
from agentroom_cli.runner.settings import RunnerSettings
from agentroom_cli.terminal.output import say


def run(folder: RunnerFolder, on_ready: Callable[[], None]) -> None:
    """The caller holds the folder's lock."""
    settings = RunnerSettings.read(folder)
    clone = Clone.around(Path(settings.tree))
    logging.basicConfig(level=logging.ERROR, format="%(asctime)s %(levelname)s %(message)s")
    os.chdir("/")
    # An earlier run's watchdog may have been killed with it. That of this run ends only this run's.
    processes.end(lambda: processes.marked(f"{folder.id}/"))
    profiles.delete_copies(folder)
    mark = f"{folder.id}/{secrets.token_hex(4)}/"
    with processes.watchdog(mark):
        try:
            asyncio.run(_serve(folder, settings, clone, mark, on_ready))
        finally:
            # A session in a terminal starts its link again within seconds.
            for primary in agents.primaries_of(clone):
                if (
                    any(each.config.hired for each in agents.of_worktrees(clone, primary.config.host))
                    or primary.config.placeholder
                ):
                    stop_link(primary)


async def _serve(
    folder: RunnerFolder, settings: RunnerSettings, clone: Clone, mark: str, on_ready: Callable[[], None]
) -> None:
    stopping = asyncio.Event()

    def stop() -> None:
        if not stopping.is_set():
            say("Parking the agents…")
        folder.note_serving(is_serving=False)
        stopping.set()

    def start_serving() -> None:
        folder.note_serving(is_serving=True)
        on_ready()

    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(ending, stop)
    hub = Connection(settings.hub, settings.token, Replica.blank(settings.room, settings.person))
    machine = Machine(settings, toml_files.read_machine().runner, folder, clone, hub, mark, say)
    machine.base_branch = settings.base
    await Runner(machine).serve(stopping, start_serving)
