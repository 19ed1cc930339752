"""With `land = "pull-request"`: opens a pull request for each change, follows it, and merges it."""

import asyncio
import math
from dataclasses import dataclass

from msgspec.structs import replace

from agentroom_cli import clock
from agentroom_cli.changes import files
from agentroom_cli.errors import CommandError
from agentroom_cli.runner.landing.context import Landing, at, sentence
from agentroom_cli.runner.landing.pull_requests.gh import Gh, repository_of
from agentroom_cli.runner.landing.pull_requests.github import GitHub
from agentroom_cli.runner.landing.pull_requests.news import new_comments, news_of
from agentroom_cli.runner.landing.pull_requests.records import PullRequest, Read
from agentroom_cli.waiting import is_set_within
from agentroom_hub.protocol import limits
from agentroom_hub.protocol.changes import APPROVED, Change
from agentroom_hub.protocol.landing import ChangeAt, ForgeComment, ReportChange

_LOOKS_AFTER_A_REFUSAL = 4
# `gh` reaches a merge queue by turning on auto-merge, and GitHub may need a moment to act on that.
_ENTERING_QUEUE_SECONDS = 5
_LEFT_THE_QUEUE = "GitHub took it out of its merge queue. Its pull request says why. Merge it there."


@dataclass
class _Followed:
    """What this runner remembers of one commit of a change. A restart loses nothing that matters."""

    look_at: float = 0
    # How the change stood in the room at the latest look.
    standing: object = None
    # When the commit was first seen at the head of its pull request.
    head_since: float = math.inf
    sensitive: list[str] | None = None
    # Why the latest merge did not happen, and when to try another.
    refusal: str = ""
    merge_at: float = 0


class PullRequests:
    def __init__(self, landing: Landing) -> None:
        self._landing = landing
        self._followed: dict[ChangeAt, _Followed] = {}
        self._github: GitHub | None = None

    @property
    def _interval(self) -> float:
        return self._landing.machine.timings.fetch_minutes * 60

    def _ours(self) -> list[Change]:
        work = self._landing.work
        if self._landing.rules.land != "pull-request":
            return []
        authored = (each for each in self._landing.changes if each.id in work.authored)
        return [each for each in authored if each.is_waiting or each.pull_request]

    def _standing(self, change: Change) -> object:
        """It leaves out the reason for a wait, or each new wording of an error would cause another look."""
        return change.stage, change.branch, change.approved_by, change.untested_by, self._landing.rules

    async def follow(self) -> None:
        """Looks at the pull request that has waited longest, if its time has come or the hub has news."""
        changed, ours = self._landing.exchange.changed.next(), self._ours()
        self._followed = {key: self._followed.get(key) or _Followed() for key in map(at, ours)}
        for change in sorted(ours, key=lambda each: self._followed[at(each)].look_at):
            followed = self._followed[at(change)]
            if followed.look_at <= clock.now() or followed.standing != self._standing(change):
                followed.standing = self._standing(change)
                try:
                    await self._look(change, followed)
                except (CommandError, OSError) as error:
                    waits = f"On {self._landing.machine.settings.name}: {sentence(error)}"
                    await self._landing.exchange.report(
                        ReportChange(id=change.id, commit=change.commit, waits=waits)
                    )
                finally:
                    followed.look_at = clock.now() + self._interval
                return
        next_look = min((each.look_at for each in self._followed.values()), default=None)
        await is_set_within(changed, None if next_look is None else next_look - clock.now())

    async def _connect(self) -> GitHub:
        repository = await repository_of(self._landing.git, self._landing.base.remote)
        if self._github is None or self._github.repository != repository:
            gh = Gh(self._landing.git, repository)
            await gh.check()
            self._github = GitHub(gh)
        return self._github

    async def _look(self, change: Change, followed: _Followed) -> None:
        github = await self._connect()
        found = await self._find_or_open(github, change)
        news = await self._report(github, change, followed, found.pull_request)
        if news.waits == "" and self._is_approved(change, news):
            # The base branch may have stricter rules by now, and someone may have taken back an approval.
            await self._landing.read_base(fetch=True)
            await self._landing.exchange.sync()
            if self._is_approved(change, news):
                await self._merge(github, change, followed, found)

    async def _find_or_open(self, github: GitHub, change: Change) -> Read:
        if (number := change.pull_request.rpartition("/")[2]).isdecimal():
            known = await github.read(int(number))
            # A task can be submitted again from another branch.
            if known.pull_request.branch == change.branch:
                return known
        if not change.pushed:
            raise CommandError("Its branch was not pushed.", "Submit it again.")
        base = self._landing.base.branch
        body = f"{change.description}\n\nChange {change.id} in agentroom, by `{change.author}`.".lstrip()
        return await github.read(
            await github.find_open(change.branch, base)
            or await github.open(change.branch, base, change.title, body)
        )

    async def _report(
        self, github: GitHub, change: Change, followed: _Followed, pull: PullRequest
    ) -> ReportChange:
        landing = self._landing
        if pull.has_auto_merge:
            # It would merge whatever is pushed to the branch next, approved or not.
            await github.turn_off_auto_merge(pull.number)
        if pull.head == change.commit:
            followed.head_since = min(followed.head_since, clock.now())
        is_early = clock.now() - followed.head_since < landing.machine.timings.checks_minutes * 60
        news = news_of(change, pull, landing.base.branch, checks_may_start=is_early)
        if pull.state == "OPEN":
            news.sensitive = await self._sensitive(change, followed)
        if pull.is_in_merge_queue:
            # What failed in that queue would fail there again.
            followed.refusal, followed.merge_at = _LEFT_THE_QUEUE, math.inf
        elif news.waits == "" and clock.now() < followed.merge_at:
            news.waits = followed.refusal
        await self._pass_on_comments(change, pull)
        await landing.exchange.report(news)
        return news

    async def _pass_on_comments(self, change: Change, pull: PullRequest) -> None:
        """The hub takes as many at a time as fit in one message, and remembers how far it has got."""
        sent: list[ForgeComment] = []
        while now := self._landing.find(at(change)):
            comments = new_comments(now, pull)[: limits.FILES_NAMED]
            if comments in ([], sent):
                return
            await self._landing.exchange.report(
                ReportChange(id=change.id, commit=change.commit, comments=comments)
            )
            sent = comments

    async def _sensitive(self, change: Change, followed: _Followed) -> list[str]:
        """The submitter's own list could leave some out."""
        landing = self._landing
        if followed.sensitive is None:
            await landing.fetch_change(change)
            start = await landing.git.fork_point(landing.tip, change.commit)
            followed.sensitive = files.sensitive_among(await files.changed(landing.git, start, change.commit))
        return followed.sensitive

    def _is_approved(self, change: Change, news: ReportChange) -> bool:
        """What this runner has found counts even if the hub dropped the report of it."""
        now = self._landing.find(at(change))
        if now is None or now not in self._ours() or now.stage not in APPROVED:
            return False
        found = replace(now, checks=news.checks, sensitive=now.sensitive or news.sensitive)
        return found.is_approved(self._landing.rules)

    async def _merge(self, github: GitHub, change: Change, followed: _Followed, found: Read) -> None:
        number = found.pull_request.number
        followed.refusal = "GitHub took the request to merge it, but has not merged it. It is tried again."
        try:
            await github.merge(number, change.commit, found.merge_method)
        except CommandError as error:
            followed.refusal = f"GitHub did not merge it. {sentence(error)}"
        followed.merge_at = clock.now() + _LOOKS_AFTER_A_REFUSAL * self._interval
        # Only the pull request says what happened. `gh` can fail after a merge, and succeed without one.
        pull = (await github.read(number)).pull_request
        if pull.has_auto_merge:
            await asyncio.sleep(min(_ENTERING_QUEUE_SECONDS, self._interval))
            pull = (await github.read(number)).pull_request
        await self._report(github, change, followed, pull)
