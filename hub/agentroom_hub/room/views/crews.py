"""Crews as people see them: progress, cost, and what each cannot get past alone."""

from collections.abc import Iterator
from urllib.parse import quote

from msgspec import Struct

from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.crews import Crew, Crews, CrewStatus, CrewTask, ListCrews, Trouble
from agentroom_hub.protocol.quoting import code, listed
from agentroom_hub.protocol.records import Agent, Proposal, Task
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.handlers import handles
from agentroom_hub.room.crews import duties, scheduling, staffing, stalls
from agentroom_hub.room.crews import state as states
from agentroom_hub.room.crews.state import CrewState
from agentroom_hub.room.work import crews

_ENDED_LISTED = 10
_STAGES = {
    "planning": "planning",
    "proposed": "plan waits for approval",
    "closing": "writing its report",
    "delivered": "waits to land",
}
_CHANGE_STAGES = {"review": "in review", "returned": "sent back"}


# None of these holds a `CrewStatus`, whose seconds would have a page sent its queue again at every change.
class PlanToReview(Struct):
    crew: Crew
    tasks: list[int]


class StoppedCrew(Struct):
    """The hub or the room's owner has stopped it."""

    crew: Crew


class TroubledCrew(Struct):
    crew: Crew
    troubles: list[Trouble]


CrewNeed = PlanToReview | StoppedCrew | TroubledCrew


async def at_work(act: Act) -> list[CrewStatus]:
    return [await status(act, await states.read(act, each)) for each in await crews.at_work(act)]


async def latest_ended(act: Act) -> list[CrewStatus]:
    query = (
        "SELECT * FROM crews WHERE room = %(room)s AND ended_at IS NOT NULL ORDER BY id DESC LIMIT %(limit)s"
    )
    return [
        await status(act, await states.read(act, each))
        for each in await act.rows(Crew, query, limit=_ENDED_LISTED)
    ]


@handles(ops.LIST_CREWS)
async def list_crews(act: Act, given: ListCrews) -> Crews:
    if given.id:
        return Crews([await status(act, await states.read(act, await crews.by_id(act, given.id)))])
    return Crews(await at_work(act) + await latest_ended(act))


async def status(act: Act, state: CrewState) -> CrewStatus:
    crew = state.crew
    # What the lead or a person has struck from a plan was never the crew's work.
    shown = [each for each in state.tasks if not (each.draft and each.closed)]
    return CrewStatus(
        crew=crew,
        state="stopped" if crew.stopped else _STAGES.get(crew.stage, crew.stage),
        tasks=[_row(state, each) for each in shown],
        done=len(state.done),
        total=sum(not each.draft for each in shown),
        seconds=int(((crew.ended_at or act.now) - crew.started_at).total_seconds()),
        spent=state.spent,
        troubles=[]
        if crew.has_ended or crew.stopped
        else [*_troubles(act, state), *await _standstill(act, state)],
        agents=[member.name for member, _ in state.present],
        machines=[each.name for each in state.machines],
    )


def _row(state: CrewState, task: Task) -> CrewTask:
    workers = state.workers_of(task)
    costs = [each.cost for each in workers if each.cost]
    return CrewTask(
        task=task,
        state=_task_state(state, task),
        change=max((each.id for each in state.changes if each.task == task.id), default=None),
        tries=state.tries(task),
        tokens=sum(each.tokens for each in workers),
        cost=sum(costs) if costs else None,
    )


def _task_state(state: CrewState, task: Task) -> str:
    if task.status == "done":
        if task.work and task.work.has_arrived:
            return "landed" if task.work.landed else "on the crew's branch"
        return "done with no change"
    change = state.change_of(task)
    if change and task.status != "cancelled" and (change.is_waiting or task.status == "claimed"):
        has_failed = change.stage == "review" and state.needs_mending(change)
        return "tests fail" if has_failed else _CHANGE_STAGES.get(change.stage, change.stage)
    if task.status != "open":
        return "in work" if task.status == "claimed" else task.status
    if task.draft:
        return "planned"
    return (
        f"waits for {listed(f'#{id}' for id in state.unmet[task.id])}" if task.id in state.unmet else "ready"
    )


def _path_of(agent: str) -> str:
    return f"/agents/{quote(agent)}"


def _troubles(act: Act, state: CrewState) -> Iterator[Trouble]:
    if not state.machines:
        yield Trouble("None of its machines is in the room any more. Cancel it.")
    for runner in state.machines:
        names = listed(member.name for member, hire in state.present if hire.runner == runner.id)
        if names and not runner.online:
            yield Trouble(f"{runner.name} is offline, with {names}. Run `agentroom up` there.")
    for member, hire in state.present:
        name, path = member.name, _path_of(member.name)
        if staffing.is_held_up(hire):
            yield Trouble(f"{name}: {hire.status.state}. To have it replaced, retire it.", path)
        elif hire.stopped_by:
            yield Trouble(
                f"{hire.stopped_by} has stopped {name}. Write to it, or retire it to have it replaced.", path
            )
        elif act.roster.agents[name].paused:
            yield Trouble(f"{name} is paused.", path)
    if state.lead and stalls.has_given_up_on_lead(state, lead := state.lead[0]):
        stuck = " ".join(filter(None, (duties.why_stuck(state, each) for each in state.unfinished[:5])))
        if (
            stuck
            or state.crew.stage in ("planning", "closing")
            or (state.drafts and state.crew.stage != "proposed")
        ):
            cure = "Read what it says and write to it, or retire it and resume the crew."
            yield Trouble(
                f"{lead.name} gets no further. {stuck} {cure}".replace("  ", " "),
                _path_of(lead.name),
            )
    wants_review = any(scheduling.wants_reviewer(state, each) and not each.reviewer for each in state.changes)
    wants_worker = state.ready and len(state.under_way) < state.crew.size
    if (wants_review or wants_worker) and not staffing.places(act, state):
        yield Trouble(f"It cannot hire: no machine of its own can start {listed(state.crew.hosts)} now.")


async def _standstill(act: Act, state: CrewState) -> list[Trouble]:
    """With nothing under way, whatever its tasks wait for is outside the crew."""
    if state.under_way:
        return []
    found, own = [], {each.id for each in state.tasks}
    for task in state.unfinished:
        outside = [
            f"#{id}"
            for id, status in state.unmet.get(task.id, {}).items()
            if id not in own and status != "cancelled"
        ]
        if outside:
            found.append(
                Trouble(
                    f"#{task.id} waits for {listed(outside)}, which the crew does not have.",
                    f"/tasks/{task.id}",
                )
            )
    for task in state.ready[:5]:
        if lease := await scheduling.lease_in_the_way(act, state, task):
            found.append(
                Trouble(f"#{task.id} waits for {code(lease.pattern)}, which {lease.holder} holds.", "/leases")
            )
    return found[:5]


def needs(act: Act, statuses: list[CrewStatus], stuck: list[Agent]) -> Iterator[tuple[str, CrewNeed]]:
    """Each with the person whom it is for. The `stuck` agents are in their own person's queue already."""
    for each in statuses:
        crew = each.crew
        person = crew.person if crew.person in act.roster.people else act.roster.owner.name
        if crew.stopped and crew.stopped_by != person:
            yield person, StoppedCrew(crew)
        if crew.stage == "proposed" and person == crew.person:
            yield person, PlanToReview(crew, [row.task.id for row in each.tasks if row.task.draft])
        known = {_path_of(agent.name) for agent in stuck if agent.person == person}
        if troubles := [trouble for trouble in each.troubles if trouble.path not in known]:
            yield person, TroubledCrew(crew, troubles)


def is_part_of_a_plan(proposal: Proposal, statuses: list[CrewStatus]) -> bool:
    """Approving that plan accepts it, so it needs no answer of its own."""
    return any(each.crew.lead == proposal.author and each.crew.needs_plan_approved for each in statuses)


def describe(need: CrewNeed) -> tuple[str, str, str]:
    """Its kind, what it is about, and its place under the room's address."""
    crew = need.crew
    match need:
        case PlanToReview():
            news = f"has a plan for you to approve: {crew.title}"
        case StoppedCrew():
            news = f"is stopped. {crew.stopped}"
        case TroubledCrew():
            news = f"is held up. {' '.join(each.text for each in need.troubles)}"
    return "crew", f"Crew {crew.id} {news}", f"/crews/{crew.id}"
