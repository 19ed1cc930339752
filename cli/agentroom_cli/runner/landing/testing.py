"""Runs the base branch's `setup` and `test` on a commit."""

import asyncio
import secrets
from contextlib import suppress

from agentroom_cli import clock
from agentroom_cli.errors import CommandError
from agentroom_cli.runner.landing import logs
from agentroom_cli.runner.landing.context import Landing
from agentroom_cli.runner.landing.exchange import CALL_SECONDS, Overtaken
from agentroom_cli.runner.landing.worktree import QueueWorktree
from agentroom_cli.runner.machine import environment, ports
from agentroom_cli.runner.machine.processes import Processes, TimedOut
from agentroom_cli.runner.toml_files import ProjectSettings
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.changes import Run
from agentroom_hub.protocol.landing import ReportBase

_TOO_LONG = "did not finish within"
_TEARDOWN_SECONDS = 45
# While the runner is ending, and its agents wait to be parked.
_HURRIED_TEARDOWN_SECONDS = 5


def deserves_retry(run: Run) -> bool:
    """Once only, and never after a hang, which would hold the queue for as long again."""
    return not (run.passed or run.first_try or _TOO_LONG in run.summary)


class Tester:
    def __init__(self, landing: Landing, worktree: QueueWorktree) -> None:
        self._landing = landing
        self._worktree = worktree
        self._ports: list[int] = []
        self.stopping = asyncio.Event()

    async def run(self, commit: str, *, after: Run | None = None) -> Run:
        """`after` is the failed run of the same files, if this is a retry."""
        machine, project = self._landing.machine, self._landing.exchange.project
        # The commands may have changed since the caller looked.
        if not self._landing.exchange.can_test:
            raise Overtaken
        await self._worktree.ready_for_commands(commit)
        self._ports = self._ports or ports.reserve(machine.folder.path)
        variables = environment.for_tests() | ports.variables(self._ports)
        processes, output, began_at = Processes(f"{machine.mark}tests", variables), logs.Output(), clock.now()
        known = logs.known_secrets(variables, self._worktree.path)
        try:
            failure = await self._steps(project, processes, output)
        finally:
            await processes.end_all()
        key = secrets.token_hex(8)
        await asyncio.to_thread(logs.save, machine.folder, key, output.text, known)
        seconds, first_try = round(clock.now() - began_at, 1), after.key if after else None
        return Run(
            key=key, commit=commit, passed=not failure, summary=failure, seconds=seconds, first_try=first_try
        )

    async def _steps(self, project: ProjectSettings, processes: Processes, output: logs.Output) -> str:
        """How it failed. Empty if it passed."""

        async def step(key: str, minutes: float, log: logs.Output) -> str:
            if not (command := project.commands.get(key)):
                return ""
            log.add(f"$ {command}\n")
            try:
                status = await processes.run(
                    ["sh", "-c", command], self._worktree.path, seconds=minutes * 60, on_output=log.add
                )
            except TimedOut:
                return f"`{key}` {_TOO_LONG} {minutes:g} min"
            return f"`{key}` exited with status {status}" if status else ""

        try:
            return await step("setup", project.setup_minutes, output) or await step(
                "test", project.test_minutes, output
            )
        finally:
            # Its output would push the failure out of the log's end, and its own failure changes no result.
            seconds = _HURRIED_TEARDOWN_SECONDS if self.stopping.is_set() else _TEARDOWN_SECONDS
            with suppress(CommandError, OSError):
                await step("teardown", min(project.setup_minutes, seconds / 60), logs.Output())

    async def test_base(self, landing: Landing) -> Run:
        """The caller has the queue."""
        tip = landing.tip
        run = await self.run(tip)
        if deserves_retry(run):
            run = await self.run(tip, after=run)
        if landing.crew_branch:
            landing.crew_branch_run = run
            return run
        await landing.exchange.sync()
        await landing.machine.hub.call(ops.REPORT_BASE, ReportBase(run), CALL_SECONDS, run.key)
        landing.tip_is_tested = landing.tip == tip
        await landing.exchange.sync()
        return run
