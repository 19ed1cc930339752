"""Where landing stands: the base branches, and each open change with what holds it up."""

from msgspec import Struct

from agentroom_hub.protocol.changes import APPROVED, BaseBranch, Change
from agentroom_hub.protocol.hiring import Runner, will_test
from agentroom_hub.protocol.landing import CommandsToAccept
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.hiring import bases, runners
from agentroom_hub.room.landing import sync
from agentroom_hub.room.work import changes


class Progress(Struct):
    """A change as the page shows it."""

    change: Change
    base: BaseBranch
    # Why a waiting change cannot go on. Empty if it can.
    obstacle: str = ""

    @property
    def waits_for_its_crew(self) -> bool:
        """Its crew sees to its review, although it may not have hired the reviewer yet."""
        change = self.change
        return bool(change.crew) and change.stage == "review" and not change.needs_person(self.base.rules)


class AskedCommands(Struct):
    """The commands that a runner asks its person to accept."""

    runner_id: str
    machine: str
    person: str
    asking: CommandsToAccept


class Landing(Struct):
    # By project.
    bases: dict[str, BaseBranch] = {}
    machines: list[Runner] = []
    asked: list[AskedCommands] = []
    # The oldest first.
    open_changes: list[Change] = []

    def runners_with(self, change: Change) -> list[Runner]:
        """Those that can get its commit, online or not."""
        return [
            each for each in self.machines if each.project == change.project and sync.has_commit(each, change)
        ]

    def takers(self, change: Change) -> list[Runner]:
        """Those that would take it further, online or not."""
        needs_run = self._needs_run(change)
        return [
            each
            for each in self.runners_with(change)
            if not needs_run or will_test(change, each.person, each.test_for)
        ]

    def progress(self, change: Change) -> Progress:
        obstacle = self._obstacle(change) if change.is_waiting else ""
        return Progress(change, self.base_of(change), obstacle)

    def base_of(self, change: Change) -> BaseBranch:
        return self.bases[change.project].for_crew(change.crew_branch)

    def _needs_run(self, change: Change) -> bool:
        rules = self.base_of(change).rules
        return change.stage in APPROVED and rules.land != "pull-request" and not change.skips_tests(rules)

    def _obstacle(self, change: Change) -> str:
        if not any(each.online for each in self.runners_with(change)):
            where = "a clone of the project" if change.pushed else "the clone that it was submitted from"
            return f"It waits for a runner. Run `agentroom up` in {where}."
        if not (takers := [each for each in self.takers(change) if each.online]):
            people = sorted({each.person for each in self.runners_with(change) if each.online})
            return f"No runner that is online will test it until {' or '.join(people[:4])} approves it."
        if self._needs_run(change) and {each.id for each in takers} <= {
            each.runner_id for each in self.asked
        }:
            return (
                f"{takers[0].person} has yet to accept the commands of `agentroom.toml` on {takers[0].name}."
            )
        return change.reason or self.bases[change.project].rules.problem


async def read(act: Act) -> Landing:
    """It takes one query in a room that has never had a runner."""
    if not (found := await bases.all_of(act)):
        return Landing()
    asked = await act.rows(
        AskedCommands,
        """SELECT id AS runner_id, name AS machine, person, asking FROM runners
           WHERE room = %(room)s AND asking ->> 'key' <> accepted ORDER BY name""",
    )
    by_project = {each.project: each for each in found}
    machines, open_changes = await runners.all_of(act), await changes.open_ones(act)
    return Landing(by_project, machines, asked, open_changes)


def bases_in_use(act: Act, landing: Landing) -> list[BaseBranch]:
    """A runner gives its project a base branch even if nobody means to land anything there."""
    used = [each for each in landing.bases.values() if each.rules.configured or "change" in act.counters]
    return sorted(used, key=lambda each: not each.is_red)


def queue(landing: Landing) -> list[Progress]:
    """The changes that are being tested, then the other approved ones, then those held up in review."""
    every = map(landing.progress, landing.open_changes)
    shown = [each for each in every if each.change.stage in APPROVED or each.obstacle]
    return sorted(shown, key=lambda each: ("testing", "queued", "review").index(each.change.stage))
