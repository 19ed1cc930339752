"""The hosts that can be hired on this machine, what pays for each, and what is missing."""

import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from agentroom_cli.errors import CommandError
from agentroom_cli.git.clone import Clone
from agentroom_cli.hosts import versions
from agentroom_cli.hosts.acp_setup import AcpSetup, NpmAdapter
from agentroom_cli.hosts.adapter import Adapter
from agentroom_cli.hosts.registry import HOSTS
from agentroom_cli.install.target import Target
from agentroom_cli.runner.machine.packages import Package, lack_of_node
from agentroom_cli.runner.toml_files import AgentCommand
from agentroom_hub.protocol import limits, quoting
from agentroom_hub.protocol.hiring import Allow, HostOffer

_AGAIN = "then stop `agentroom up` and start it again."


class Host(Struct, kw_only=True):
    offer: HostOffer
    # The host whose hooks and link serve it: itself, or "other" for an agent that only agents.toml knows.
    adapter: str
    # Empty where the runner installs `package`, at `version`, and runs that.
    command: list[str] = []
    package: str = ""
    version: str = ""
    environment: dict[str, str] = {}
    modes: dict[Allow, str] = {}
    sign_in: str = ""
    # Its hooks run in a terminal, but not when it is hired.
    skips_tool_hooks: bool = False
    reports_total_usage: bool = False

    @property
    def has_tool_hooks(self) -> bool:
        return HOSTS[self.adapter].has_hooks and not self.skips_tool_hooks

    @property
    def name(self) -> str:
        return self.offer.name

    @property
    def npm_package(self) -> Package | None:
        return None if self.command else Package(self.package, self.version)

    @property
    def start_command(self) -> list[str]:
        return self.npm_package.command("dist/index.js") if self.npm_package else self.command

    def refuse(self, problem: CommandError) -> None:
        self.offer.problem = quoting.shorten(
            f"{self.name} cannot be hired: {problem}", limits.DECISION_CHARACTERS
        )


def find(clone: Clone, tree: Path, configured: dict[str, AgentCommand]) -> Iterator[Host]:
    built_in = {name: setup for name, host in HOSTS.items() if (setup := host.acp(Target(clone, host, tree)))}
    for name, setup in built_in.items():
        if HOSTS[name].is_usual or name in configured or shutil.which(HOSTS[name].program):
            yield _built_in(HOSTS[name], setup, configured.get(name, AgentCommand()))
    for name in sorted(configured.keys() - built_in.keys()):
        own = configured[name]
        offer = HostOffer(name=name, cheap_model=own.cheap_model.strip())
        host = Host(offer=offer, adapter="other", command=own.words, environment=own.env)
        _check_command(host)
        yield host


def _built_in(adapter: Adapter, setup: AcpSetup, own: AgentCommand) -> Host:
    program = shutil.which(adapter.program)
    modes: dict[Allow, str] = {
        "ask": setup.asking_mode,
        "edits": setup.editing_mode,
        "all": setup.editing_mode,
    }
    host = Host(
        offer=HostOffer(
            name=adapter.name,
            models=list(setup.models),
            cheap_model=own.cheap_model.strip() or setup.cheap_model,
        ),
        adapter=adapter.name,
        command=own.words,
        environment={**setup.environment, **own.env},
        modes=modes if setup.asking_mode else {},
        sign_in=setup.sign_in,
        skips_tool_hooks=setup.skips_tool_hooks,
        reports_total_usage=setup.reports_total_usage,
    )
    if isinstance(setup.start, NpmAdapter):
        _use_npm_adapter(host, setup.start, adapter.program)
    else:
        host.command = host.command or [adapter.program, *setup.start]
    if host.command:
        _check_command(host)
    if program and not host.offer.problem:
        host.offer.pays = _payer(adapter, setup)
        if too_old := versions.problem(adapter, versions.installed(adapter)):
            host.refuse(too_old)
    return host


def _use_npm_adapter(host: Host, npm: NpmAdapter, program: str) -> None:
    host.package, host.version = npm.package, npm.version
    if found := shutil.which(program):
        host.environment.setdefault(npm.program_variable, str(Path(found).absolute()))
    if host.command:
        return
    lack = lack_of_node(npm.node)
    if npm.program_variable not in host.environment:
        needed = f"it and Node {npm.node}" if lack else "it"
        host.refuse(CommandError(f"`{program}` is not on the PATH.", f"Install {needed}, {_AGAIN}"))
    elif lack:
        host.refuse(CommandError(f"its adapter {lack}", f"Install it, {_AGAIN}"))


def _check_command(host: Host) -> None:
    if not host.command:
        host.refuse(CommandError("it has no `command` in agents.toml.", f"Add one, {_AGAIN}"))
    elif program := shutil.which(host.command[0], path=host.environment.get("PATH")):
        host.command[0] = str(Path(program).absolute())
    else:
        host.refuse(
            CommandError(f"`{Path(host.command[0]).name}` is not found.", f"Mend agents.toml, {_AGAIN}")
        )


def _payer(adapter: Adapter, setup: AcpSetup) -> str:
    try:
        return adapter.payer() or f"nothing yet: it is not signed in. Run `{setup.sign_in}`"
    except (OSError, subprocess.SubprocessError, msgspec.DecodeError, CommandError):
        return f"something that `{adapter.program}` did not tell"
