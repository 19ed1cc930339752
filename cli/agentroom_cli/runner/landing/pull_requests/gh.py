"""Runs `gh`, GitHub's command, for the repository that a git remote names. A failed run always raises."""

import asyncio
import os
import re
import signal
import subprocess
from contextlib import suppress
from typing import NamedTuple

from agentroom_cli.errors import CommandError
from agentroom_cli.git.async_process import Ended, Git
from agentroom_cli.waiting import within

_SECONDS = 60
_OLDEST = (2, 23)
_SIGNED_OUT = 4
# A person's own settings could otherwise put a prompt, colours or a trace among its answers.
_PLAIN = {
    "GH_PROMPT_DISABLED": "1",
    "GH_NO_UPDATE_NOTIFIER": "1",
    "GH_FORCE_TTY": "",
    "GH_DEBUG": "",
    "CLICOLOR_FORCE": "0",
}
_REMOTE_URL = re.compile(
    r"""(?P<scheme>(?:https?|ssh|git|git\+ssh)://)? (?:[^/@]+@)? (?P<host>[a-z0-9][a-z0-9.-]*)
        (?(scheme) (?::\d+)?/ | :/?) (?P<owner>\w[\w-]*) / (?P<name>[\w.-]+?) (?:\.git)?/?""",
    re.ASCII | re.IGNORECASE | re.VERBOSE,
)


class Repository(NamedTuple):
    host: str
    owner: str
    name: str


def repository_at(url: str) -> Repository | None:
    if not (found := _REMOTE_URL.fullmatch(url)):
        return None
    host = found["host"].lower()
    if host in ("ssh.github.com", "www.github.com"):
        host = "github.com"
    return Repository(host, found["owner"], found["name"])


async def repository_of(git: Git, remote: str) -> Repository:
    cure = "Add one on GitHub, or change `land` in agentroom.toml."
    if not remote:
        raise CommandError("A pull request needs a remote, and this clone has none.", cure)
    # `insteadOf` can turn a short name into GitHub's address, and GitHub's address into a mirror's.
    for asking in (("config", f"remote.{remote}.url"), ("remote", "get-url", "--", remote)):
        if (found := repository_at(await git.text(*asking))) and "." in found.host:
            return found
    raise CommandError(f"The address of the remote {remote} names no repository on GitHub.", cure)


def _explanation(ended: Ended) -> str:
    """An agent may read it, so it leaves out gh's advice on how to get past a branch's rules."""
    lines = [
        each for each in ended.errors.splitlines() if b"`--admin`" not in each and b"`--auto`" not in each
    ]
    # The error says only "Validation Failed". The reason is in the output.
    if b"HTTP 422" in ended.errors:
        lines.append(ended.output[:400])
    return Ended(ended.status, b"", b"\n".join(lines)).words


class Gh:
    def __init__(self, git: Git, repository: Repository) -> None:
        """It runs in git's folder and with git's environment, which has the runner's mark."""
        self.repository = repository
        self._git = git

    async def check(self) -> None:
        version = re.search(rb"gh version (\d+)\.(\d+)", await self.run("--version"))
        if version and (int(version[1]), int(version[2])) < _OLDEST:
            raise CommandError("`gh` is too old.", f"Install {_OLDEST[0]}.{_OLDEST[1]} or newer.")
        host = self.repository.host
        # `gh api` would send GH_ENTERPRISE_TOKEN to any host that it is given.
        if host != "github.com" and (await self._run_to_end("auth", "status", f"--hostname={host}")).status:
            raise CommandError(
                f"{host} is not GitHub, or `gh` cannot sign in there.",
                f"Run `gh auth login --hostname {host}`, or change `land` in agentroom.toml.",
            )

    async def api(self, path: str, **fields: str | int) -> bytes:
        """A raw field is sent as it is, whereas `--field` would read a file for a text that starts with @."""
        flags = [
            f"--{'raw-field' if isinstance(value, str) else 'field'}={name}={value}"
            for name, value in fields.items()
        ]
        return await self.run("api", path, f"--hostname={self.repository.host}", *flags)

    async def merge(self, number: int, *flags: str) -> None:
        await self.run("pr", "merge", str(number), f"--repo={'/'.join(self.repository)}", *flags)

    async def run(self, *arguments: str) -> bytes:
        ended = await self._run_to_end(*arguments)
        if ended.status == _SIGNED_OUT or (ended.status and b"HTTP 401" in ended.errors):
            raise CommandError(
                "`gh` is signed out.", f"Run `gh auth login --hostname {self.repository.host}`."
            )
        if ended.status:
            raise CommandError(f"`gh` failed: {_explanation(ended)}")
        return ended.output

    async def _run_to_end(self, *arguments: str) -> Ended:
        try:
            gh = await asyncio.create_subprocess_exec(
                *("gh", *arguments),
                cwd=self._git.folder,
                env={**os.environ, **_PLAIN, **self._git.environment},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
        except FileNotFoundError:
            raise CommandError("`gh` is not installed.", "Install it, and run `gh auth login`.") from None
        try:
            output, errors = await within(gh.communicate(), _SECONDS)
        except TimeoutError:
            raise CommandError(f"`gh` did not finish within {_SECONDS} s.") from None
        finally:
            if gh.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(gh.pid, signal.SIGKILL)
        return Ended(gh.returncode or 0, output, errors)
