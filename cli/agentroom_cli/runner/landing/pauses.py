"""The approved changes that the queue leaves alone for now."""

from dataclasses import dataclass

from agentroom_cli import clock
from agentroom_cli.runner.landing.context import Landing, at
from agentroom_hub.protocol.changes import Change, Run
from agentroom_hub.protocol.landing import ChangeAt, ReportChange


@dataclass
class Blocked(Exception):
    reason: str
    # Until the next try. One is also made when the base branch moves, or a person asks.
    seconds: float = 10
    # A pause that is repeated grows to this many times that length.
    most_stretch: int = 16


@dataclass(frozen=True)
class _Pause:
    tip: str
    until: float
    stretch: int


class Pauses:
    def __init__(self, landing: Landing) -> None:
        self._landing = landing
        self._pauses: dict[ChangeAt, _Pause] = {}

    def in_force(self) -> set[ChangeAt]:
        tip, approved = self._landing.tip, set(map(at, self._landing.approved()))
        self._pauses = {
            key: each for key, each in self._pauses.items() if each.tip == tip and key in approved
        }
        return {key for key, each in self._pauses.items() if each.until > clock.now()}

    def lift(self, change: int | None = None) -> None:
        """Of that change, or of all."""
        self._pauses = {key: each for key, each in self._pauses.items() if change not in (None, key.id)}

    async def begin(self, changes: list[Change], blocked: Blocked, run: Run | None = None) -> None:
        # Before the hub is told, so that a person's "Try again" is never earlier than the pause.
        for key in map(at, changes):
            stretch = min(2 * self._pauses[key].stretch, blocked.most_stretch) if key in self._pauses else 1
            self._pauses[key] = _Pause(self._landing.tip, clock.now() + stretch * blocked.seconds, stretch)
        if self._landing.exchange.testing:
            await self._landing.exchange.show_testing([])
        for change in changes:
            if run or (self._landing.find(at(change)) or change).reason != blocked.reason:
                news = ReportChange(id=change.id, commit=change.commit, waits=blocked.reason, queue_run=run)
                await self._landing.exchange.report(news)
