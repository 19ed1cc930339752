"""What `doctor` looks at, in the order in which one thing depends on another."""

import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Literal

import msgspec
from msgspec import Struct
from websockets.exceptions import WebSocketException

from agentroom_cli import hub_api
from agentroom_cli.errors import CommandError, NeedsJoin
from agentroom_cli.hosts import versions
from agentroom_cli.hosts.registry import HOSTS
from agentroom_cli.identity import agents
from agentroom_cli.identity.membership import Membership
from agentroom_cli.identity.select import seat_behind
from agentroom_cli.install import commit_hook, installer, ledger, rpc
from agentroom_cli.install.launchers import hook_launcher, joined_at, mcp_launcher
from agentroom_cli.install.ledger import FileEdit
from agentroom_cli.install.target import Step, Target
from agentroom_cli.link.ipc.calls import LinkStatus
from agentroom_cli.link.ipc.client import link_is_running, link_status, stop_link
from agentroom_hub.protocol import PROTOCOL, VERSION, operations
from agentroom_hub.protocol.arguments import Nothing
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.frames import Hello

_SECONDS = 10


class CheckResult(Struct):
    check: str
    status: Literal["ok", "note", "failed"]
    found: str
    cure: str = ""


class _Tools(Struct):
    tools: list[object]


def run_checks(membership: Membership) -> list[CheckResult]:
    agent = _Checks(membership)
    # Every other check would fail for this one reason.
    if moved := agent.moved():
        return [moved]
    results = [CheckResult("clone", "ok", str(membership.root))]
    checks = {
        "hub": agent.hub,
        "protocol text": agent.protocol_text,
        "hooks": agent.hooks,
        "commit check": agent.commit_check,
        "worktrees": agent.worktrees,
        # From here on a link runs, and may repair what the checks above look for.
        "tools": agent.tools,
        "link": agent.link,
        "last hook": agent.last_hook,
        "versions": agent.versions,
    }
    if membership.config.briefs_protocol:
        del checks["protocol text"]
    if membership.config.placeholder:
        checks = {name: checks[name] for name in ("hub", "hooks", "commit check", "tools")}
    link_was_running = link_is_running(membership)
    for name, check in checks.items():
        try:
            results += check()
        except CommandError as error:
            results.append(agent.failure(name, error))
        except OSError as error:
            results.append(CheckResult(name, "failed", str(error), "Fix this, then run doctor again."))
    if not link_was_running:
        stop_link(membership)
    return results


class _Checks:
    def __init__(self, membership: Membership) -> None:
        self._membership, self._config = membership, membership.config
        self._host = HOSTS[membership.config.host]
        self._target = Target(membership.clone, self._host, membership.worktree)
        self._admitted = False
        self._link: LinkStatus | None = None
        # The files of linked worktrees have a check of their own.
        self._trees = membership.clone.linked_trees()
        self._recorded = [
            each for owner in installer.owners_of(self._target) for each in ledger.recorded(owner)
        ]

    @cached_property
    def _steps(self) -> list[Step]:
        return installer.host_steps(self._target, self._membership)

    def failure(self, check: str, error: CommandError) -> CheckResult:
        if isinstance(error, NeedsJoin):
            command = f"agentroom join --name {shlex.quote(self._config.name)} --agent {self._host.name}"
            error = NeedsJoin(error.problem, error.first, command)
        return CheckResult(
            check, "failed", error.problem.removesuffix("."), error.cure or "Fix this, then run doctor again."
        )

    def moved(self) -> CheckResult | None:
        earlier = joined_at(self._target.launcher("mcp"))
        if earlier in (None, self._target.clone.root):
            return None
        # With no name, so that a copy becomes an agent of its own.
        cure = f"Run `agentroom join --agent {self._host.name}`."
        return CheckResult("clone", "failed", f"it joined at {earlier}, and has been moved or copied", cure)

    def hub(self) -> Iterator[CheckResult]:
        config = self._config
        secret = seat_behind(config).secret if config.placeholder else config.token
        try:
            snapshot = hub_api.call(config.hub, secret, operations.SNAPSHOT, Nothing(), seconds=_SECONDS)
        except Refusal as refusal:
            if refusal.code != Code.UNAUTHORIZED:
                yield CheckResult("hub", "failed", refusal.message.rstrip("."), "See the hub's log.")
                return
            yield CheckResult("hub", "ok", f"{config.hub} answers")
            yield self.failure("token", NeedsJoin(f"{config.name} was removed, or has joined elsewhere"))
            return
        self._admitted = True
        yield CheckResult("hub", "ok", f"{config.hub} answers")
        yield CheckResult("token", "ok", f'{snapshot.you} is in room "{snapshot.room.name}"')

    def link(self) -> Iterator[CheckResult]:
        self._link = link = link_status(self._membership)
        if link.connected:
            yield CheckResult("link", "ok", "connected to the hub")
        else:
            cure = (
                "Check that nothing on the way blocks websockets."
                if self._admitted
                else "Fix the failure above first."
            )
            yield CheckResult("link", "failed", f"not connected ({link.problem.rstrip('.')})", cure)

    def protocol_text(self) -> Iterator[CheckResult]:
        edits = self._edits("Protocol")
        yield self._lack("protocol text", edits) or CheckResult("protocol text", "ok", self._files(edits))

    def hooks(self) -> Iterator[CheckResult]:
        if not self._host.has_hooks:
            return
        if caveat := self._host.caveat:
            yield CheckResult("host", "note", caveat.removesuffix("."))
        others = [step.what for step in self._steps if step.what not in ("Protocol", "Tools")]
        edits = self._edits(*others)
        if lack := self._lack("hooks", [*edits, hook_launcher(self._target, self._membership)]):
            yield lack
            return
        yield CheckResult("hooks", "ok", f"installed in {self._files(edits)}")
        problems = [
            self.failure("trust", each)
            for each in (
                *self._host.settings_problems(self._target),
                *self._host.trust_problems(self._target),
            )
        ]
        yield from problems or [CheckResult("trust", "ok", "the host's settings let the hooks run")]

    def last_hook(self) -> Iterator[CheckResult]:
        if self._link and self._link.last_hook:
            yield CheckResult("last hook", "ok", f"{self._link.last_hook.astimezone():%Y-%m-%d %H:%M:%S}")
        elif self._link and self._host.has_hooks:
            cure = f"Start `{self._host.program}` in this clone, or restart it, and give it a prompt."
            yield CheckResult("last hook", "note", "none has run yet", cure)

    def tools(self) -> Iterator[CheckResult]:
        launcher = mcp_launcher(self._target)
        if lack := self._lack("tools", [*self._edits("Tools"), launcher]):
            yield lack
            return
        client = {"name": "agentroom doctor", "version": VERSION}
        opening = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        messages: list[rpc.Message] = [
            {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": opening},
            {"jsonrpc": "2.0", "method": "notifications/initialized"},
            {"jsonrpc": "2.0", "id": 2, "method": "tools/list"},
        ]
        try:
            answer = rpc.ask(
                ["/bin/sh", str(launcher.file)], messages, cwd=str(self._target.clone.root), env={}
            )
            yield CheckResult("tools", "ok", f"the server lists {len(msgspec.convert(answer, _Tools).tools)}")
        except (OSError, msgspec.MsgspecError):
            cure = f"Run `agentroom join` again, or run {self._target.shown(launcher.file)} to see why."
            yield CheckResult("tools", "failed", "the server does not list them", cure)

    def commit_check(self) -> Iterator[CheckResult]:
        if commit_hook.is_installed(self._target.clone):
            yield CheckResult("commit check", "ok", "git runs it")
        else:
            found = "git does not run it as it was installed; a hook or `core.hooksPath` may have changed"
            yield self.failure("commit check", NeedsJoin(found))

    def worktrees(self) -> Iterator[CheckResult]:
        lacking = [
            each
            for step in self._steps
            for each in step.edits
            if self._in_linked_tree(each) and not self._holds(each)
        ]
        if lacking:
            yield self.failure("worktrees", NeedsJoin(f"no hooks or tools without {self._files(lacking)}"))
            return
        found = [f"hooks run in {len(self._trees)} linked"] if self._trees else []
        for agent in agents.of_worktrees(self._target.clone, self._host.name):
            place = f"{agent.config.name} works in {self._target.shown_folder(agent.worktree)}"
            if agent.worktree.exists():
                found.append(place)
            else:
                cure = "If you deleted it, `git worktree prune` ends that agent and frees its leases."
                yield CheckResult("worktrees", "note", f"{place}, which is gone", cure)
        if found:
            yield CheckResult("worktrees", "ok", "; ".join(found))

    def versions(self) -> Iterator[CheckResult]:
        link, hello, program = self._link, self._hello(), self._host.program
        host = versions.installed(self._host)
        known = {"client": VERSION, "link": link and link.version, "hub": hello and hello.version}
        found = ", ".join(f"{part} {version or 'unknown'}" for part, version in known.items())
        found += f", protocol {PROTOCOL}" + (f", {host}" if host else "")
        if hello and hello.protocol < PROTOCOL:
            yield CheckResult(
                "versions", "failed", f"{found}; the hub has protocol {hello.protocol}", "Upgrade the hub."
            )
        elif link and link.version != VERSION:
            yield self.failure("versions", NeedsJoin(found))
        elif too_old := versions.problem(self._host, host):
            yield self.failure("versions", too_old)
        elif program and not host:
            yield CheckResult("versions", "note", found, f"No `{program}` on your PATH gives its version.")
        else:
            yield CheckResult("versions", "ok", found)

    def _hello(self) -> Hello | None:
        if self._admitted:
            with (
                suppress(OSError, WebSocketException, msgspec.DecodeError),
                hub_api.socket(self._config.hub, self._config.token) as socket,
            ):
                return msgspec.json.decode(socket.recv(_SECONDS), type=Hello)
        return None

    def _edits(self, *steps: str) -> list[FileEdit]:
        edits = (each for step in self._steps if step.what in steps for each in step.edits)
        return [each for each in edits if not self._in_linked_tree(each)]

    def _in_linked_tree(self, each: FileEdit) -> bool:
        return any(
            each.file.is_relative_to(tree) for tree in self._trees if tree != self._target.project_folder
        )

    def _holds(self, wanted: FileEdit) -> bool:
        """What an earlier version installed still works, so it passes too."""
        if ledger.holds(wanted):
            return True
        earlier = [each for each in self._recorded if each.file == wanted.file.resolve()]
        return bool(earlier) and all(map(ledger.holds, earlier))

    def _lack(self, check: str, edits: list[FileEdit]) -> CheckResult | None:
        lacking = [each for each in edits if not self._holds(each)]
        return (
            self.failure(check, NeedsJoin(f"missing or changed in {self._files(lacking)}"))
            if lacking
            else None
        )

    def _files(self, edits: Iterable[FileEdit]) -> str:
        return ", ".join(dict.fromkeys(self._target.shown(each.file) for each in edits))
