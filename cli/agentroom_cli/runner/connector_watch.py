"""Tries this machine's connectors when their settings change or a person asks, and tells the hub."""

import asyncio
import logging
import subprocess
from pathlib import Path

import msgspec

from agentroom_cli.connectors import listing
from agentroom_cli.errors import CommandError
from agentroom_cli.link.hub.connection import Disconnected
from agentroom_cli.python import RUN_MODULE
from agentroom_cli.runner.agent.context import Machine
from agentroom_cli.runner.machine import environment
from agentroom_cli.runner.machine.processes import Processes
from agentroom_cli.waiting import is_set_within
from agentroom_hub.protocol import limits, quoting
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.connectors import Connector, ReportConnectors
from agentroom_hub.protocol.errors import Refusal
from agentroom_hub.protocol.hiring import RunnerWork

log = logging.getLogger(__name__)

_LOOK_SECONDS = 20
_CALL_SECONDS = 30


class ConnectorWatch:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._asked: int | None = None
        self._is_due = asyncio.Event()

    def adopt(self, work: RunnerWork) -> None:
        machine = self._machine
        if (work.connectors_asked, work.connectors_off) != (self._asked, machine.connectors_off):
            self._asked, machine.connectors_off = work.connectors_asked, work.connectors_off
            machine.folder.connectors_off.write(work.connectors_off)
            self._is_due.set()

    async def serve(self) -> None:
        machine, told = self._machine, None
        await self._is_due.wait()
        while True:
            self._is_due.clear()
            asked, tree = self._asked or 0, Path(machine.settings.tree)
            try:
                found = await asyncio.to_thread(listing.of_clone, machine.clone, tree, machine.connectors_off)
                if told != (asked, found):
                    report = await self._report(found, asked)
                    await machine.hub.call(ops.REPORT_CONNECTORS, report, _CALL_SECONDS)
                    told = asked, found
            except (Disconnected, Refusal, CommandError, OSError) as error:
                log.info("The connectors were not reported: %s", error)
            except Exception:
                # Anyone can push a settings file, and none may end the runner.
                log.exception("The runner failed at its connectors.")
            await is_set_within(self._is_due, _LOOK_SECONDS)

    async def _report(self, found: listing.Listing, asked: int) -> ReportConnectors:
        problems = [quoting.shorten(each, limits.DECISION_CHARACTERS) for each in found.problems]
        if len(found.servers) > limits.CONNECTORS:
            problems.append(
                f"Only the first {limits.CONNECTORS} are shown. `agentroom connectors` lists all."
            )
        if not found.servers:
            return ReportConnectors([], problems, asked)
        processes = Processes(f"{self._machine.mark}connectors", environment.inherited())
        try:
            child = await asyncio.create_subprocess_exec(
                *RUN_MODULE,
                "agentroom_cli.connectors",
                env=processes.environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            wanted = listing.Listing(found.tree, found.servers[: limits.CONNECTORS])
            output, _ = await child.communicate(msgspec.json.encode(wanted))
        finally:
            await processes.end_all()
        if child.returncode != 0:
            return ReportConnectors(
                [], [*problems, "They could not be tried. Run `agentroom connectors`."], asked
            )
        return ReportConnectors(msgspec.json.decode(output, type=list[Connector]), problems, asked)
