"""A round of scheduling: makes each crew's agents match its tasks and changes.

It runs whenever one of the crew's runners calls, and decides from the rows alone. So a restart of the hub
or of a runner loses nothing, and a round that is repeated does nothing twice.
"""

from agentroom_hub.protocol import events, patterns
from agentroom_hub.protocol.changes import Change
from agentroom_hub.protocol.crews import Crew
from agentroom_hub.protocol.errors import Refusal
from agentroom_hub.protocol.hiring import Hire, Runner
from agentroom_hub.protocol.records import REVIEWER, WORKER, Lease, Task
from agentroom_hub.room.contract import documents
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.crews import budget, prompts, staffing, stages, stalls
from agentroom_hub.room.crews import state as states
from agentroom_hub.room.crews.state import CrewState
from agentroom_hub.room.hiring.resting import Resting
from agentroom_hub.room.landing import reviewers
from agentroom_hub.room.work import changes, leases, matching, task_paths, tasks


async def advance(act: Act, runner: Runner, resting: Resting) -> None:
    if "crew" not in act.counters:
        return
    staffing.record_spending(act, runner)
    for crew in await act.rows(
        Crew,
        """SELECT * FROM crews WHERE room = %(room)s AND %(runner)s = ANY(machines)
           AND (ended_at IS NULL OR id = ANY(%(staffed)s)) ORDER BY id""",
        runner=runner.id,
        staffed=[agent.crew for agent in act.roster.agents.values() if agent.crew],
    ):
        state = await states.read(act, crew)
        try:
            await _advance(act, state, resting)
        except Refusal as refusal:
            # Such as a full room. It is the crew's matter, and the runner's own call must not fail of it.
            if not (crew.stopped or crew.has_ended):
                stages.stop(act, state, refusal.reason)


async def _advance(act: Act, state: CrewState, resting: Resting) -> None:
    crew = state.crew
    if not crew.has_ended:
        await stages.follow_work(act, state)
    if await _let_go_of_the_finished(act, state):
        state = await states.read(act, crew)
    while not (crew.has_ended or crew.stopped):
        if reason := _obstacle(act, state) or budget.exhausted(state):
            stages.stop(act, state, reason)
        elif await stalls.mend(act, state, resting):
            state = await states.read(act, crew)
        else:
            await _start_reviews(act, state)
            await _start_tasks(act, state)
            return


def _obstacle(act: Act, state: CrewState) -> str:
    if not any(staffing.is_open(act, state, each) for each in state.machines):
        return f"None of its machines is open to {state.crew.person} any more."
    if state.lead is None and state.crew.stage != "delivered":
        return f"Its lead, {state.crew.lead}, is gone. Resuming it hires another."
    return ""


async def _let_go_of_the_finished(act: Act, state: CrewState) -> bool:
    """Whether that has freed a task."""
    has_freed = False
    for member in state.members:
        hire, task = state.hires.get(member.key), state.task(member.task)
        if hire is None:
            continue
        has_task = task is not None and task.is_held and task.holder == member.name
        if hire.retired_by:
            is_due = has_task and not (task and state.waits_to_land(task))
        elif state.crew.has_ended or (member.role == WORKER and not has_task):
            went_well = task.status == "done" if task else state.crew.stage == "finished"
            # A host reports what a turn has used only at its end.
            is_due = not (went_well and hire.status.state == "working")
        else:
            is_due = False
        if is_due:
            await staffing.let_go(act, state, hire)
            has_freed |= has_task
    return has_freed


def wants_reviewer(state: CrewState, change: Change) -> bool:
    """Only once its own tests have run, since a change that fails them is not worth a review."""
    rules = state.base.for_crew(change.crew_branch).rules
    if change.stage != "review" or change.needs_person(rules) or state.needs_mending(change):
        return False
    return bool(change.own_run or change.reason) or not rules.has_test or rules.land == "pull-request"


async def _start_reviews(act: Act, state: CrewState) -> None:
    for change in (each for each in state.changes if wants_reviewer(state, each)):
        online = {each.id for each in state.machines if each.online}
        fit = [
            hire
            for _, hire in state.in_role(REVIEWER)
            if hire.runner in online and not staffing.is_held_up(hire)
        ]
        if any(each.name == change.reviewer for each in fit):
            continue
        if reviewer := await _reviewer_for(act, state, change, fit):
            change.reviewer = reviewer.name
            changes.store(act, events.ChangeUpdated(change))
            await reviewers.ask(act, change, state.base.for_crew(change.crew_branch))


async def _reviewer_for(act: Act, state: CrewState, change: Change, fit: list[Hire]) -> Hire | None:
    """One of another host than its author's, if the crew can have one. It keeps one for each host."""
    authors = {each.host for each in state.members if each.name == change.author}
    places = staffing.places(act, state)
    for unwanted in (authors, set[str]()):
        if present := next((each for each in fit if each.host not in unwanted), None):
            return present
        if place := next((each for each in places if each.host.name not in unwanted), None):
            return await staffing.hire(act, state, place, REVIEWER, prompts.for_reviewer(state.crew))
    return None


async def lease_in_the_way(act: Act, state: CrewState, task: Task) -> Lease | None:
    wanted = list(map(patterns.parse, task_paths.leasable(act, task.paths)))
    if not wanted or state.lead is None:
        return None
    book = await leases.overlap_candidates(
        act, state.crew.project, wanted, matching.A_FEW, for_agent=state.crew.lead
    )
    return next((lease for each in wanted for lease in book.covering(each)), None)


async def _start_tasks(act: Act, state: CrewState) -> None:
    for task in state.ready:
        if len(state.under_way) >= state.crew.size or not (
            place := staffing.place_for_worker(act, state, task)
        ):
            return
        if await lease_in_the_way(act, state, task):
            continue
        prompt = prompts.for_worker(state, task, has_contract=bool(await documents.latest(act)))
        worker = await staffing.hire(act, state, place, WORKER, prompt, task.id)
        task.assignee = worker.name
        with act.as_agent(act.roster.agents[worker.name]):
            await tasks.claim(act, task)
