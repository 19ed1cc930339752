"""Runs the git commands that change something or use the network. They can be timed out and cancelled."""

import asyncio
import os
import signal
import subprocess
from collections.abc import Container, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from agentroom_cli.errors import CommandError
from agentroom_cli.secret_shapes import without_passwords
from agentroom_cli.waiting import within
from agentroom_hub.protocol import quoting

NETWORK_SECONDS = 120
ANY_STATUS = range(256)
OUR_IDENTITY = ("user.name=agentroom", "user.email=agentroom@localhost")
_CLEAN_UP_SECONDS = 2


class Ended(NamedTuple):
    status: int
    output: bytes
    errors: bytes

    @property
    def words(self) -> str:
        """The end of what it said, on one line, without the hints for someone at a terminal."""
        lines = (self.errors or self.output).decode(errors="replace").splitlines()
        said = " ".join(" ".join(each for each in lines if not each.startswith("hint:")).split())
        return quoting.defuse(without_passwords(said))[-600:] or f"status {self.status}"


@dataclass(frozen=True)
class Git:
    folder: Path
    # Added to this process's own.
    environment: Mapping[str, str] = field(default_factory=dict)
    # Each as for `git -c`.
    settings: tuple[str, ...] = ()
    # A person is there, whom git may ask for a password.
    has_terminal: bool = False

    def at(self, folder: Path) -> "Git":
        return replace(self, folder=folder)

    def setting(self, *settings: str) -> "Git":
        return replace(self, settings=(*self.settings, *settings))

    def given(self, **variables: str) -> "Git":
        return replace(self, environment={**self.environment, **variables})

    async def with_identity(self) -> "Git":
        """The person's own, where git has one."""
        is_known = await self.agrees("var", "GIT_COMMITTER_IDENT", no=128)
        return self if is_known else self.setting(*OUR_IDENTITY)

    async def run(
        self, *arguments: str, allowed: Container[int] = (), input: bytes = b"", seconds: float = 1800
    ) -> Ended:
        """`allowed` has the statuses, besides 0, by which this command gives an answer."""
        settings = [word for each in self.settings for word in ("-c", each)]
        quiet = {} if self.has_terminal else {"GIT_TERMINAL_PROMPT": "0"}
        git = await asyncio.create_subprocess_exec(
            *("git", "-C", str(self.folder), *settings, *arguments),
            env={**os.environ, **quiet, **self.environment},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=not self.has_terminal,
        )
        try:
            output, errors = await within(git.communicate(input), None if self.has_terminal else seconds)
        except TimeoutError:
            raise CommandError(f"`git {arguments[0]}` did not finish within {seconds:g} s.") from None
        finally:
            if git.returncode is None:
                await self._end(git)
        ended = Ended(git.returncode or 0, output, errors)
        if ended.status and ended.status not in allowed:
            raise CommandError(f"`git {arguments[0]}` failed: {ended.words}")
        return ended

    async def _end(self, git: asyncio.subprocess.Process) -> None:
        """Asked first, git removes its lock files."""
        send = os.kill if self.has_terminal else os.killpg
        with suppress(ProcessLookupError, TimeoutError):
            send(git.pid, signal.SIGTERM)
            await within(git.wait(), _CLEAN_UP_SECONDS)
        with suppress(ProcessLookupError):
            send(git.pid, signal.SIGKILL)

    async def text(self, *arguments: str, allowed: Container[int] = (), input: bytes = b"") -> str:
        return os.fsdecode((await self.run(*arguments, allowed=allowed, input=input)).output).removesuffix(
            "\n"
        )

    async def entries(self, *arguments: str, allowed: Container[int] = ()) -> list[str]:
        """For a command that is given -z."""
        return list(filter(None, (await self.text(*arguments, allowed=allowed)).split("\0")))

    async def agrees(self, *arguments: str, no: int = 1) -> bool:
        return (await self.run(*arguments, allowed=[no])).status == 0

    async def commit_of(self, name: str) -> str:
        """Empty if this clone has none of that name."""
        asking = self.given(GIT_NO_LAZY_FETCH="1")
        verify = ("rev-parse", "--quiet", "--verify", "--end-of-options")
        return await asking.text(*verify, f"{name}^{{commit}}", allowed=[1])

    async def branch(self) -> str:
        """Empty if HEAD is detached."""
        return (await self.text("symbolic-ref", "--quiet", "HEAD", allowed=[1])).removeprefix("refs/heads/")

    async def is_in(self, commit: str, tip: str) -> bool:
        return bool(await self.commit_of(commit)) and await self.agrees(
            "merge-base", "--is-ancestor", commit, tip
        )

    async def fork_point(self, one: str, other: str) -> str:
        if found := await self.text("merge-base", one, other, allowed=[1]):
            return found
        raise CommandError(
            "It has no history in common with the base branch here.",
            "If this clone is shallow, run `git fetch --unshallow`.",
        )

    async def fetch(self, remote: str, refspec: str) -> None:
        options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules")
        # With an empty --refmap, no ref moves but the one that is named.
        await self.run("fetch", *options, "--refmap=", "--", remote, refspec, seconds=NETWORK_SECONDS)
