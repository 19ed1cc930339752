"""A panel's progress in the terminal, on stderr."""

from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TaskID, TextColumn, TimeElapsedColumn

from agentroom_cli.consult.panel import AdvisorReply
from agentroom_cli.consult.profiles import Advisor
from agentroom_cli.terminal.output import printable


class TerminalProgress(Progress):
    """A line for each finished turn, and in a terminal a running clock for each that is under way."""

    def __init__(self) -> None:
        columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
        console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
        super().__init__(*columns, console=console, transient=True, disable=not console.is_terminal)
        self._under_way: dict[str, TaskID] = {}

    def asked(self, advisor: Advisor, stage: str) -> None:
        self._under_way[advisor.name] = self.add_task(f"{advisor.label}: {stage}", total=None)

    def heard(self, turn: AdvisorReply) -> None:
        self.remove_task(self._under_way.pop(turn.advisor))
        done = f"✓ {turn.advisor} ({turn.runtime}): {turn.stage}, {turn.seconds:g} s"
        self.console.print(printable(done if turn.error is None else f"✕ {turn.failure}"))
