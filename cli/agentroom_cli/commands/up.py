"""`agentroom up` and `agentroom down`."""

import os
import signal
import subprocess
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Annotated
from urllib.parse import urlsplit

from cyclopts import Parameter, validators

from agentroom_cli import hub_api
from agentroom_cli.commands import project_file
from agentroom_cli.commands.choices import ANY_CASE
from agentroom_cli.errors import CommandError
from agentroom_cli.git.base import Base
from agentroom_cli.git.clone import Clone, working_tree
from agentroom_cli.identity.select import same_name, seat_behind
from agentroom_cli.joining.credentials import Credentials
from agentroom_cli.python import RUN_MODULE
from agentroom_cli.runner import opening, toml_files
from agentroom_cli.runner.folder import RunnerFolder
from agentroom_cli.runner.machine import hosts, local_hub
from agentroom_cli.runner.opening import Place
from agentroom_cli.runner.settings import Access, RunnerSettings
from agentroom_cli.terminal.browser import open_in_browser
from agentroom_cli.terminal.output import say
from agentroom_hub.protocol import fields, limits
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.arguments import NewLink
from agentroom_hub.protocol.hiring import EVERYONE, Allow, OpenRunner
from agentroom_hub.protocol.quoting import listed

_STOP_SECONDS = 60
_MODES: dict[Allow, str] = {
    "ask": "Agents ask before every edit and command",
    "edits": "Agents edit freely in their own worktrees, and ask before other things",
    "all": "Every prompt is answered with yes, except in a turn that someone else started",
}


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class UpOptions:
    """
    Args:
        hub: A team's hub. Without it or a room that this clone has joined, one on this machine is used.
        code: That room's join code, or a whole invitation.
        you: Your own name in the room. For a new room it starts as git's first word for you.
        pair: A code that brings your seat from a browser or another machine, in place of --code and --you.
        project: The repository's name in a room that spans several. It starts as main.
        port: The port of the hub on this machine. It starts as 8787, or the next that is free.
        no_browser: Do not open the page.
        max_agents: How many agents may run at once. Parked ones do not count. Without it, 10.
        allow: The loosest mode of any agent here. Without it, edits.
        open_to: A member who may also hire, prompt and read here. Repeat it for several.
        test_for: A member whose changes may be tested here, or whose approval is enough for that; or all.
        base: The branch that agents start from. It stays for the project, on every machine.
        accept_commands: Accept the commands that agentroom.toml has now, without being asked.
        detach: Go on in the background, until `agentroom down`.
    """

    hub: str | None = None
    code: Annotated[str | None, Parameter(env_var="AGENTROOM_CODE")] = None
    you: str | None = None
    pair: str | None = None
    project: str | None = None
    port: Annotated[int | None, Parameter(validator=validators.Number(gte=1, lte=65535))] = None
    no_browser: bool = False
    max_agents: Annotated[
        int | None, Parameter(validator=validators.Number(gte=1, lte=limits.AGENTS_ON_A_RUNNER))
    ] = None
    allow: Annotated[Allow | None, ANY_CASE] = None
    open_to: Annotated[list[str] | None, Parameter(name="--for")] = None
    test_for: list[str] | None = None
    base: str | None = None
    accept_commands: bool = False
    detach: bool = False

    @property
    def tested_people(self) -> list[str]:
        return [EVERYONE if each.strip().lower() == "all" else each for each in self.test_for or []]


_USUAL = UpOptions()


def up(*, options: UpOptions = _USUAL) -> None:
    clone, tree = Clone.around(Path()), working_tree(Path())
    credentials, folder = (
        Credentials.read(options.hub, options.code, options.pair, options.you),
        RunnerFolder.of(clone),
    )
    if (lock := _lock_or_wait(folder)) is None:
        _show_running(folder, credentials, options)
        return
    with lock, ExitStack() as stack:
        # Faults in the repository and its settings show before any hub is started or asked.
        configured = toml_files.read_machine().agents
        base = opening.choose_base(clone, tree, options.base)
        opening.check_not_a_copy(clone)
        place, hub_lock = _take_seat(clone, tree, credentials, options.port, stack)
        seat = place.seat
        opening.check_hub(seat)
        say(f'✓ Room "{seat.room_name}" at {seat.hub}, as {seat.person}')

        project = opening.project_of(
            clone, seat, options.project and fields.handle(options.project, "--project")
        )
        found = list(hosts.find(clone, tree, configured))
        opening.install(clone, tree, found, seat, project)
        offer = OpenRunner(
            id=folder.id,
            name=opening.machine_name(),
            project=project,
            allow=options.allow or Access().allow,
            max_agents=options.max_agents or Access().max_agents,
            open_to=options.open_to or [],
            test_for=options.tested_people,
            hosts=[host.offer for host in found],
            base=base.branch,
            sets_base=options.base is not None,
        )
        settings = opening.open_runner(folder, tree, seat, offer, found, hub_is_local=hub_lock is not None)
        _describe(settings)
        project_file.check(folder, Base.named(clone.root, settings.base), accepts=options.accept_commands)

        def announce() -> None:
            ending = "`agentroom down`" if options.detach else "Ctrl-C"
            _announce(place.link, f"{ending} parks every agent.", options)

        if options.detach:
            _detach(folder, [lock, *filter(None, [hub_lock])])
            announce()
        else:
            from agentroom_cli.runner import process

            process.run(folder, announce)


def _announce(link: str, more: str, options: UpOptions) -> None:
    say(f"Ready: {link}")
    say(f'That link signs a browser in as you. Hire there, or with `agentroom hire "TEXT"`. {more}')
    if not options.no_browser:
        open_in_browser(link)


def _lock_or_wait(folder: RunnerFolder) -> IO[str] | None:
    """None once another runner is serving. One that is still starting or stopping is waited for."""
    deadline = time.monotonic() + _STOP_SECONDS
    while (lock := folder.lock()) is None:
        if folder.is_serving():
            return None
        if time.monotonic() > deadline:
            raise CommandError("Another `agentroom up` is starting or stopping in this clone.", "Try again.")
        time.sleep(0.1)
    return lock


def _show_running(folder: RunnerFolder, credentials: Credentials, options: UpOptions) -> None:
    settings = RunnerSettings.read(folder)
    clone = Clone.around(Path())
    config, access = opening.joined_as(clone), settings.access
    assert config is not None
    seat = seat_behind(config)
    differs = {
        "room": (credentials.hub and not seat.is_at(credentials.hub))
        or credentials.code not in ("", *seat.codes),
        "--port": options.port not in (None, urlsplit(settings.hub).port),
        "--allow": options.allow not in (None, access.allow),
        "--max-agents": options.max_agents not in (None, access.max_agents),
        "--for": options.open_to is not None and not _same_people(options.open_to, access.open_to),
        "--test-for": options.test_for is not None
        and not _same_people(options.tested_people, access.test_for),
        "--base": options.base not in (None, settings.base),
    }
    if changed := [name for name, is_different in differs.items() if is_different]:
        raise CommandError(
            f"This clone's runner is already running, with another {listed(changed)}.",
            "Run `agentroom down` first.",
        )
    say(f'✓ This clone\'s runner is already running, in room "{seat.room_name}"')
    for problem in filter(None, (host.offer.problem for host in settings.hosts)):
        say(f"! {problem}")
    project_file.check(folder, Base.named(clone.root, settings.base), accepts=options.accept_commands)
    _announce(hub_api.call(seat.hub, seat.secret, ops.NEW_LINK, NewLink()).link, "", options)


def _same_people(named: list[str], known: list[str]) -> bool:
    return len(named) == len(known) and all(any(same_name(one, other) for other in known) for one in named)


def _take_seat(
    clone: Clone, tree: Path, credentials: Credentials, port: int | None, stack: ExitStack
) -> tuple[Place, IO[bytes] | None]:
    """Also gives the lock that keeps this machine's hub running, if the room is there."""
    earlier = opening.joined_as(clone)
    is_invited = bool(credentials.hub or credentials.code or credentials.pair)
    address = credentials.address(earlier) if is_invited or earlier else None
    if address and not local_hub.has_had(address):
        if port:
            raise CommandError(f"--port is for a hub on this machine, and this room is at {address}.")
        return opening.enter_room(clone, credentials, earlier), None
    stack.callback(local_hub.stop_if_unused)
    hub_lock = stack.enter_context(local_hub.hold())
    hub = local_hub.ensure(port)
    if address is None:
        return opening.found_room(hub, tree, credentials.you), hub_lock
    return opening.enter_room(clone, replace(credentials, hub=hub), earlier), hub_lock


def _describe(settings: RunnerSettings) -> None:
    for offer in (host.offer for host in settings.hosts):
        say(
            f"! {offer.problem}"
            if offer.problem
            else f"✓ {offer.name}{offer.pays and f', paid for by {offer.pays}'}"
        )
    others = f". {listed(settings.access.open_to)} may hire here too" if settings.access.open_to else ""
    say(f"✓ {_MODES[settings.access.allow]}{others}")
    if tested := settings.access.test_for:
        whose = "anyone" if EVERYONE in tested else listed(tested)
        say(f"✓ Tests run here, outside any sandbox, for changes that {whose} wrote or approved")


def _detach(folder: RunnerFolder, locks: list[IO[str] | IO[bytes]]) -> None:
    reading, writing = os.pipe()
    with folder.log.open("w") as log, os.fdopen(reading, "rb") as ready:
        runner = subprocess.Popen(
            [*RUN_MODULE, "agentroom_cli.runner", folder.id, str(writing)],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=[writing, *(each.fileno() for each in locks)],
            start_new_session=True,
        )
        os.close(writing)
        folder.write_pid(runner.pid)
        if not ready.readline():
            runner.wait()
            raise CommandError(f"The runner did not start. {folder.log.read_text().strip()[-1000:]}")


def down() -> None:
    folder = RunnerFolder.of(Clone.around(Path()))
    if pid := folder.running_pid():
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGTERM)
        deadline = time.monotonic() + _STOP_SECONDS
        while folder.running_pid() == pid:
            if time.monotonic() > deadline:
                raise CommandError(
                    f"The runner, process {pid}, has not stopped.", "Run this again, or kill it."
                )
            time.sleep(0.02)
    say(
        "✓ The runner has stopped, and its agents are parked"
        if pid
        else "No runner is running in this clone."
    )
    if local_hub.stop_if_unused():
        say("✓ This machine's hub has stopped")
