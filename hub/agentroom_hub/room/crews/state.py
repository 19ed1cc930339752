"""A crew with all that belongs to it, read once for a round of scheduling or for a reader."""

from dataclasses import dataclass
from datetime import datetime

from msgspec import Struct

from agentroom_hub.protocol.changes import OPEN, BaseBranch, Change
from agentroom_hub.protocol.crews import Crew, Spent
from agentroom_hub.protocol.hiring import Hire, Runner
from agentroom_hub.protocol.records import LEAD, Task
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.hiring import bases, hires, runners
from agentroom_hub.room.work import dependencies


class Member(Struct, kw_only=True):
    """An agent that the crew has hired. The record outlives it, for what it has used."""

    key: str
    crew: int
    name: str
    role: str
    host: str
    runner: str
    task: int | None = None
    hired_at: datetime
    tokens: int = 0
    cost: float | None = None
    # How far its work had got at its latest nudge, and how many it has had at that point.
    progress: str = ""
    nudges: int = 0
    # Why it was replaced.
    failure: str = ""


class _Unmet(Struct):
    task: int
    id: int
    status: str


@dataclass
class CrewState:
    crew: Crew
    # The project's.
    base: BaseBranch
    # These three have the oldest first.
    tasks: list[Task]
    changes: list[Change]
    members: list[Member]
    # Every hire of the room, by its key.
    hires: dict[str, Hire]
    machines: list[Runner]
    # For each task, the status of each task that it still waits for.
    unmet: dict[int, dict[int, str]]

    @property
    def present(self) -> list[tuple[Member, Hire]]:
        """Less those that are being retired."""
        found = ((each, self.hires.get(each.key)) for each in self.members)
        return [(member, hire) for member, hire in found if hire and not hire.retired_by]

    def in_role(self, role: str) -> list[tuple[Member, Hire]]:
        return [each for each in self.present if each[0].role == role]

    @property
    def lead(self) -> tuple[Member, Hire] | None:
        return next(iter(self.in_role(LEAD)), None)

    @property
    def drafts(self) -> list[Task]:
        return [each for each in self.tasks if each.draft and not each.closed]

    @property
    def unfinished(self) -> list[Task]:
        """Of the accepted ones."""
        return [each for each in self.tasks if not (each.draft or each.closed)]

    @property
    def done(self) -> list[Task]:
        return [each for each in self.tasks if each.status == "done"]

    @property
    def gathered(self) -> list[Task]:
        """Done, and only on the crew's branch."""
        return [each for each in self.done if each.work and each.work.on_crew_branch]

    @property
    def under_way(self) -> list[Task]:
        """Each takes one of the crew's places until it has landed."""
        return [
            task
            for task in self.unfinished
            if task.is_held or ((change := self.change_of(task)) and change.is_waiting)
        ]

    @property
    def ready(self) -> list[Task]:
        """They wait only for a worker and for their paths. Those that others wait for come first."""
        taken = {each.id for each in self.under_way}
        found = [each for each in self.unfinished if each.id not in taken and each.id not in self.unmet]
        return sorted(found, key=lambda task: -sum(task.id in each for each in self.unmet.values()))

    def task(self, id: int | None) -> Task | None:
        return next((each for each in self.tasks if each.id == id), None)

    def change_of(self, task: Task) -> Change | None:
        """Its open one."""
        return next((each for each in self.changes if each.task == task.id and each.stage in OPEN), None)

    @property
    def delivery(self) -> Change | None:
        return next((each for each in self.changes if each.id == self.crew.change), None)

    def needs_mending(self, change: Change) -> bool:
        has_failed = change.stage == "review" and change.own_run is not None and not change.own_run.passed
        return change.stage == "returned" or (has_failed and not (self.base.is_red or change.is_going_round))

    def waits_to_land(self, task: Task) -> bool:
        """It has a change that needs nothing more of a worker."""
        change = self.change_of(task)
        return change is not None and not self.needs_mending(change)

    def workers_of(self, task: Task) -> list[Member]:
        return [each for each in self.members if each.task == task.id]

    def tries(self, task: Task) -> int:
        again = sum(len(each.earlier) for each in self.changes if each.task == task.id)
        return len(self.workers_of(task)) + again

    @property
    def spent(self) -> Spent:
        unpriced = sum(each.tokens for each in self.members if not each.cost)
        return Spent(sum(each.cost or 0 for each in self.members), unpriced)


async def read(act: Act, crew: Crew) -> CrewState:
    def of_crew(table: str, order: str) -> str:
        return f"SELECT * FROM {table} WHERE room = %(room)s AND crew = %(crew)s ORDER BY {order}"

    unmet: dict[int, dict[int, str]] = {}
    for each in await act.rows(
        _Unmet,
        f"""SELECT t.id AS task, d.id, d.status FROM tasks t, LATERAL (
                SELECT * FROM tasks WHERE room = t.room AND id = ANY(t.depends_on)
                AND {dependencies.is_unmet("t.crew")}) d
            WHERE t.room = %(room)s AND t.crew = %(crew)s AND t.status = 'open' ORDER BY d.id""",
        crew=crew.id,
    ):
        unmet.setdefault(each.task, {})[each.id] = each.status
    machines = {each.id: each for each in await runners.in_project(act, crew.project)}
    return CrewState(
        crew=crew,
        base=await bases.of(act, crew.project),
        tasks=await act.rows(Task, of_crew("tasks", "id"), crew=crew.id),
        changes=await act.rows(Change, of_crew("changes", "id"), crew=crew.id),
        members=await act.rows(Member, of_crew("crew_members", "hired_at, name"), crew=crew.id),
        hires={each.key: each for each in (await hires.all_of(act)).values()},
        machines=[machines[id] for id in crew.machines if id in machines],
        unmet=unmet,
    )
