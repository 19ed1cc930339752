"""Finds, opens, reads and merges the pull requests of one repository."""

from typing import TypeVar

import msgspec

from agentroom_cli.errors import CommandError
from agentroom_cli.runner.landing.pull_requests import records
from agentroom_cli.runner.landing.pull_requests.gh import Gh

T = TypeVar("T")


def _decode(answer: bytes, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(answer, type=kind)
    except msgspec.DecodeError as error:
        raise CommandError(f"GitHub's answer cannot be read ({error}).") from None


class GitHub:
    def __init__(self, gh: Gh) -> None:
        self._gh = gh
        self.repository = gh.repository

    async def _query(self, query: str, **variables: str | int) -> bytes:
        _, owner, name = self.repository
        return await self._gh.api("graphql", query=query, owner=owner, name=name, **variables)

    async def find_open(self, branch: str, base: str) -> int | None:
        answer = await self._query(records.FIND, branch=branch, base=base)
        listed = _decode(answer, records.Answer[records.Found]).data.repository.pull_requests.nodes
        return next((each.number for each in listed if not each.is_cross_repository), None)

    async def open(self, branch: str, base: str, title: str, body: str) -> int:
        path = f"repos/{self.repository.owner}/{self.repository.name}/pulls"
        answer = await self._gh.api(path, head=branch, base=base, title=title, body=body)
        return _decode(answer, records.Opened).number

    async def read(self, number: int) -> records.Read:
        return _decode(
            await self._query(records.READ, number=number), records.Answer[records.Read]
        ).data.repository

    async def merge(self, number: int, commit: str, method: str) -> None:
        """Where the branch has a merge queue, this only puts it in that queue, or turns on auto-merge."""
        await self._gh.merge(number, f"--{method}", f"--match-head-commit={commit}")

    async def turn_off_auto_merge(self, number: int) -> None:
        await self._gh.merge(number, "--disable-auto")
