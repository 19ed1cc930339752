"""What `doctor` looks at, in the order in which one thing depends on another."""

import shlex
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Literal

import msgspec
from msgspec import Struct
from websockets.exceptions import WebSocketException

from agentroom_cli import hook, hub_api
from agentroom_cli.errors import Trouble
from agentroom_cli.hosts.registry import HOSTS
from agentroom_cli.identity.membership import Membership
from agentroom_cli.install import commit_hook, consent, ledger, rpc
from agentroom_cli.install.launchers import hook_launcher, joined_at, mcp_launcher
from agentroom_cli.install.ledger import Part
from agentroom_cli.install.target import Site
from agentroom_cli.link.ipc.calls import LinkStatus
from agentroom_cli.link.ipc.client import link_status, stop_link
from agentroom_hub.protocol import PROTOCOL, VERSION, operations
from agentroom_hub.protocol.arguments import Nothing
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.frames import Hello

_SECONDS = 10
_JOIN = "Run `agentroom join` again."
_PROGRAMS = {"claude-code": "claude", "codex": "codex"}


class Finding(Struct):
    check: str
    status: Literal["ok", "note", "failed"]
    found: str
    cure: str = ""


class _Tools(Struct):
    tools: list[object]


def examine(site: Site, membership: Membership) -> list[Finding]:
    if (earlier := joined_at(site)) not in (None, site.clone.root):
        # All else would fail for this one reason.
        return [
            Finding(
                "clone",
                "failed",
                f"it joined at {earlier}, and has been moved or copied",
                _rejoin(membership),
            )
        ]
    visit = _Examination(site, membership)
    findings = [Finding("clone", "ok", str(site.clone.root))]
    checks = {
        "hub": visit.hub,
        "link": visit.link,
        "protocol text": visit.protocol_text,
        "hooks": visit.hooks,
        "tools": visit.tools,
        "commit check": visit.commit_check,
        "worktrees": visit.worktrees,
        "versions": visit.versions,
    }
    link_was_running = _link_is_running(membership)
    for name, check in checks.items():
        try:
            findings += check()
        except (Trouble, OSError) as error:
            # Our errors are a sentence on what is wrong, and then the cure.
            found, _, cure = str(error).partition(". ")
            findings.append(Finding(name, "failed", found, cure or "Put that right."))
    if not link_was_running:
        stop_link(membership)
    return [
        msgspec.structs.replace(each, cure=each.cure.replace(_JOIN, _rejoin(membership))) for each in findings
    ]


def _link_is_running(membership: Membership) -> bool:
    with suppress(FileNotFoundError):
        return hook.link_pid(str(membership.link_folder)) is not None
    return False


def _rejoin(membership: Membership) -> str:
    return f"Run `agentroom join --name {shlex.quote(membership.card.name)} --agent {membership.card.host}`."


class _Examination:
    def __init__(self, site: Site, membership: Membership) -> None:
        self._site, self._membership, self._card = site, membership, membership.card
        self._adapter = HOSTS[site.host]
        self._admitted = False
        self._link: LinkStatus | None = None
        # A linked tree's own files have a line of their own.
        self._trees = site.clone.linked_trees()
        self._steps = self._adapter.steps(site)

    def hub(self) -> Iterator[Finding]:
        card = self._card
        try:
            snapshot = hub_api.call(card.hub, card.token, operations.SNAPSHOT, Nothing(), seconds=_SECONDS)
        except Refusal as refusal:
            if refusal.code != Code.UNAUTHORIZED:
                yield Finding("hub", "failed", refusal.message.rstrip("."), "See the hub's log.")
                return
            yield Finding("hub", "ok", f"{card.hub} answers")
            yield Finding("token", "failed", f"{card.name} was removed, or has joined elsewhere", _JOIN)
            return
        self._admitted = True
        yield Finding("hub", "ok", f"{card.hub} answers")
        yield Finding("token", "ok", f'{snapshot.you} is in room "{snapshot.room.name}"')

    def link(self) -> Iterator[Finding]:
        self._link = link = link_status(self._membership)
        if link.connected:
            yield Finding("link", "ok", "connected to the hub")
        else:
            cure = (
                "Check that nothing on the way blocks websockets."
                if self._admitted
                else "Cure the failure above."
            )
            yield Finding("link", "failed", f"not connected ({link.trouble.rstrip('.')})", cure)

    def protocol_text(self) -> Iterator[Finding]:
        parts = self._parts("Protocol")
        yield self._lack("protocol text", parts) or Finding("protocol text", "ok", self._files(parts))

    def hooks(self) -> Iterator[Finding]:
        if not self._adapter.occasions:
            return
        others = [step.what for step in self._steps if step.what not in ("Protocol", "Tools")]
        parts = self._parts(*others)
        if lack := self._lack("hooks", [*parts, hook_launcher(self._site, self._membership)]):
            yield lack
            return
        yield Finding("hooks", "ok", f"installed in {self._files(parts)}")
        objections = [Finding("trust", "failed", *each) for each in consent.objections(self._site)]
        yield from objections or [Finding("trust", "ok", "the host's settings let the hooks run")]
        if self._link and self._link.last_hook:
            yield Finding("last hook", "ok", f"{self._link.last_hook.astimezone():%Y-%m-%d %H:%M:%S}")
        elif self._link:
            cure = f"Start `{_PROGRAMS[self._site.host]}` in this clone, or restart it, and give it a prompt."
            yield Finding("last hook", "note", "none has run yet", cure)

    def tools(self) -> Iterator[Finding]:
        launcher = mcp_launcher(self._site)
        if lack := self._lack("tools", [*self._parts("Tools"), launcher]):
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
                ["/bin/sh", str(launcher.file)], messages, cwd=str(self._site.clone.root), env={}
            )
            yield Finding("tools", "ok", f"the server lists {len(msgspec.convert(answer, _Tools).tools)}")
        except (OSError, msgspec.MsgspecError):
            cure = f"Run {self._site.shown(launcher.file)} to see why, or reinstall agentroom."
            yield Finding("tools", "failed", "the server does not list them", cure)

    def commit_check(self) -> Iterator[Finding]:
        if commit_hook.is_installed(self._site.clone):
            yield Finding("commit check", "ok", "git runs it")
        else:
            found = "git does not run it as it was installed; a hook or `core.hooksPath` may have changed"
            yield Finding("commit check", "failed", found, _JOIN)

    def worktrees(self) -> Iterator[Finding]:
        lacking = [
            part
            for step in self._steps
            for part in step.parts
            if self._in_linked_tree(part) and not ledger.holds(part)
        ]
        if lacking:
            yield Finding("worktrees", "failed", f"no hooks or tools without {self._files(lacking)}", _JOIN)
        elif self._trees:
            yield Finding("worktrees", "ok", f"{len(self._trees)} linked, and covered")

    def versions(self) -> Iterator[Finding]:
        link, hello, program = self._link, self._hello(), _PROGRAMS.get(self._site.host)
        host = program and _version_of(program)
        known = {"client": VERSION, "link": link and link.version, "hub": hello and hello.version}
        found = ", ".join(f"{part} {version or 'unknown'}" for part, version in known.items())
        found += f", protocol {PROTOCOL}" + (f", {host}" if host else "")
        if hello and hello.protocol < PROTOCOL:
            yield Finding(
                "versions", "failed", f"{found}; the hub has protocol {hello.protocol}", "Upgrade the hub."
            )
        elif link and link.version != VERSION:
            yield Finding("versions", "failed", found, _JOIN)
        elif program and not host:
            yield Finding("versions", "note", found, f"No `{program}` on your PATH gives its version.")
        else:
            yield Finding("versions", "ok", found)

    def _hello(self) -> Hello | None:
        if self._admitted:
            with (
                suppress(OSError, WebSocketException, msgspec.DecodeError),
                hub_api.socket(self._card.hub, self._card.token) as socket,
            ):
                return msgspec.json.decode(socket.recv(_SECONDS), type=Hello)
        return None

    def _parts(self, *steps: str) -> list[Part]:
        parts = (part for step in self._steps if step.what in steps for part in step.parts)
        return [part for part in parts if not self._in_linked_tree(part)]

    def _in_linked_tree(self, part: Part) -> bool:
        return any(map(part.file.is_relative_to, self._trees))

    def _lack(self, check: str, parts: list[Part]) -> Finding | None:
        lacking = [part for part in parts if not ledger.holds(part)]
        return (
            Finding(check, "failed", f"missing or changed in {self._files(lacking)}", _JOIN)
            if lacking
            else None
        )

    def _files(self, parts: Iterable[Part]) -> str:
        return ", ".join(dict.fromkeys(self._site.shown(part.file) for part in parts))


def _version_of(program: str) -> str:
    with suppress(OSError, subprocess.SubprocessError):
        return subprocess.check_output(
            [program, "--version"],
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            text=True,
            timeout=_SECONDS,
        ).strip()
    return ""
