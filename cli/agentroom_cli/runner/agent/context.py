"""What the parts of a hired agent share, and what all of a runner's agents share."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from agentroom_cli import clock
from agentroom_cli.conversations.entries import sendable
from agentroom_cli.conversations.log import ConversationLog
from agentroom_cli.errors import CommandError
from agentroom_cli.git.async_process import Git
from agentroom_cli.git.base import Base
from agentroom_cli.git.clone import Clone
from agentroom_cli.home import RUNNER_MARK
from agentroom_cli.identity import agents
from agentroom_cli.identity.membership import Membership
from agentroom_cli.link.hub.connection import Connection
from agentroom_cli.runner.acp.failures import LoginProblem
from agentroom_cli.runner.agent.record import Record
from agentroom_cli.runner.allowed import Allowed
from agentroom_cli.runner.browser.servers import Browsers
from agentroom_cli.runner.folder import RunnerFolder
from agentroom_cli.runner.machine import environment, ports
from agentroom_cli.runner.machine.hosts import Host
from agentroom_cli.runner.machine.processes import Processes
from agentroom_cli.runner.settings import RunnerSettings
from agentroom_cli.runner.toml_files import Timings
from agentroom_cli.waiting import Signal
from agentroom_hub.protocol import limits, quoting
from agentroom_hub.protocol.hiring import Allow, Hire, HireState, HireStatus, stricter
from agentroom_hub.protocol.playbooks import RunWork

# A call of the hub outlasts an outage this long. The step that made it can then be retried.
HUB_SECONDS = 600


@dataclass
class Machine:
    settings: RunnerSettings
    timings: Timings
    folder: RunnerFolder
    clone: Clone
    hub: Connection
    # What this run's processes are marked with.
    mark: str
    # Tells the person at the terminal.
    say: Callable[[str], None]
    # Something has changed that the hub should hear of.
    has_news: asyncio.Event = field(default_factory=asyncio.Event)
    # The hub may have an answer to a prompt.
    needs_changed: Signal = field(default_factory=Signal)
    base_branch: str = ""
    # By crew's branch, and under "" for the base branch.
    fetched_at: dict[str, float] = field(default_factory=dict)
    # By what they guard. Git's own locks fail whoever comes second, and these make them wait.
    locks: defaultdict[str, asyncio.Lock] = field(default_factory=lambda: defaultdict(asyncio.Lock))
    # By host.
    login_problems: dict[str, LoginProblem] = field(default_factory=dict)
    # When each agent last did something, by its name. A parked one is left out.
    acted_at: dict[str, float] = field(default_factory=dict)
    # The keys of the connectors that its agents do not get.
    connectors_off: list[str] = field(default_factory=list)

    @property
    def git(self) -> Git:
        """Its processes have the mark, and so end with the runner."""
        return Git(self.clone.root, {RUNNER_MARK: f"{self.mark}git"})

    @property
    def allowed(self) -> Allowed:
        return Allowed(self.folder)

    def base(self, crew_branch: str = "") -> Base:
        return Base.named(self.clone.root, self.base_branch).for_crew(crew_branch)

    async def fetch_base(self, crew_branch: str = "") -> Base:
        """Those who ask together share a fetch, which has begun after each of them asked."""
        asked_at, base = clock.now(), await asyncio.to_thread(self.base, crew_branch)
        async with self.locks["fetch"]:
            if self.fetched_at.get(crew_branch, asked_at) <= asked_at:
                began_at = clock.now()
                await base.fetch(self.git)
                self.fetched_at[crew_branch] = began_at
        return base


class AgentContext:
    def __init__(self, machine: Machine, hire: Hire) -> None:
        self.machine = machine
        self.hire = hire
        self.folder = machine.folder.agents / hire.key
        self.folder.mkdir(mode=0o700, exist_ok=True)
        self.record = Record.read(self.folder) or Record(name=hire.name, status=HireStatus())
        self.record.crew_branch = self.record.crew_branch or hire.crew_branch
        self.status = self.record.status
        # The run of a playbook that it was hired for, until that ends.
        self.run: RunWork | None = None
        # The run's `checks` that were last reported. An answer that was under way may still ask for them.
        self.checked = 0
        self.status.allow = self.allow
        self.log = ConversationLog(self.folder / "conversation.sqlite")
        # An order has come, or something else that its turn may have to act on.
        self.changed = Signal()
        # While it has a process, if it was hired with a browser.
        self.browsers: Browsers | None = None

    @property
    def allow(self) -> Allow:
        return stricter(self.hire.allow, self.machine.settings.access.allow)

    @property
    def host(self) -> Host:
        for host in self.machine.settings.hosts:
            if host.name == self.hire.host:
                if host.offer.problem:
                    raise CommandError(host.offer.problem)
                return host
        raise CommandError(f"This machine no longer has the host {self.hire.host}.")

    @property
    def tree(self) -> Path:
        return Path(self.status.worktree)

    @property
    def port_variables(self) -> dict[str, str]:
        return ports.variables(self.status.ports) if self.status.ports else {}

    @property
    def processes(self) -> Processes:
        return Processes(f"{self.machine.mark}{self.hire.key}", environment.inherited() | self.port_variables)

    def base(self) -> Base:
        """From which its work starts, and on which that lands."""
        return self.machine.base(self.record.crew_branch)

    def membership(self) -> Membership | None:
        found = agents.of_worktrees(self.machine.clone) + agents.of_worktrees(
            self.machine.clone, removed=True
        )
        return next((each for each in found if each.config.key == self.hire.key), None)

    def save(self) -> None:
        self.record.save(self.folder)
        self.machine.has_news.set()

    def show(self, state: HireState, detail: str = "") -> None:
        if state == "parked":
            self.machine.acted_at.pop(self.hire.name, None)
        elif self.status.state == "working" and state != "working":
            self.machine.acted_at[self.hire.name] = clock.now()
        detail = quoting.shorten(" ".join(sendable(detail).split()), limits.DECISION_CHARACTERS)
        if (state, detail) != (self.status.state, self.status.detail):
            self.status.state, self.status.detail = state, detail
            self.save()
