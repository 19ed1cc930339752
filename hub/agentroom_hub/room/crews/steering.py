"""What a crew's person does: hiring it, adding to it, changing its limits, stopping and resuming it."""

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import events, limits
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.changes import CREW_BRANCHES, Rules
from agentroom_hub.protocol.cost_texts import tell_dollars
from agentroom_hub.protocol.crews import (
    TOKENS_FOR_A_DOLLAR,
    USUAL_DOLLARS,
    USUAL_SIZE,
    USUAL_TRIES,
    Budget,
    ChangeCrew,
    CheckIn,
    Crew,
    CrewHired,
    ExtendCrew,
    HireCrew,
    check_goal,
)
from agentroom_hub.protocol.errors import Code, Refusal, about
from agentroom_hub.protocol.hiring import Runner
from agentroom_hub.protocol.quoting import listed, shorten
from agentroom_hub.protocol.records import LEAD
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.handlers import handles
from agentroom_hub.room.crews import budget, prompts, staffing, stages
from agentroom_hub.room.crews import state as states
from agentroom_hub.room.crews.state import CrewState
from agentroom_hub.room.hiring import bases, hires, runners
from agentroom_hub.room.work import crews

_USUAL_BUDGET = Budget(USUAL_DOLLARS, round(USUAL_DOLLARS * TOKENS_FOR_A_DOLLAR), USUAL_TRIES)
_FURTHER_TRIES = 3
_TITLE_CHARACTERS = 80


@handles(ops.HIRE_CREW)
async def hire_crew(act: Act, given: HireCrew) -> CrewHired:
    if len(at_work := await crews.at_work(act)) >= limits.CREWS_AT_WORK:
        raise Refusal(Code.TOO_LARGE, f"A room has at most {limits.CREWS_AT_WORK} crews at work.")
    if twin := next((each for each in at_work if (each.person, each.goal) == (act.me, given.goal)), None):
        raise Refusal(Code.CONFLICT, f"Your crew {twin.id} is at work on that very goal.", field="goal")
    machines = await _machines(act, given.machines)
    base, id = await bases.of(act, machines[0].project), act.next_id("crew")
    crew = Crew(
        id=id,
        project=base.project,
        person=act.me,
        title=shorten(
            " ".join(given.goal.splitlines()[0].split()).rstrip(".") or given.goal[0], _TITLE_CHARACTERS
        ),
        goal=given.goal,
        machines=[each.id for each in machines],
        hosts=_hosts(machines, given.agents),
        size=given.size or USUAL_SIZE,
        check_in=given.check_in,
        thrifty=given.thrifty,
        budget=given.applied_to(_USUAL_BUDGET),
        branch=f"{CREW_BRANCHES}{id}-{act.room.id[:6]}" if needs_branch(given.check_in, base.rules) else "",
        started_at=act.now,
    )
    act.put("crews", crew)
    await _hire_lead(act, await states.read(act, crew))
    crews.store(act, events.CrewStarted(crew))
    summary = (
        f"Hired crew {id}, with a budget of {tell_dollars(crew.budget.dollars)}. {crew.lead} is planning."
    )
    return CrewHired(id, crew.lead, summary=summary + _remarks(crew, machines, base.rules))


def needs_branch(check_in: CheckIn, rules: Rules) -> bool:
    """Where the project lets only a person land a change, agents' approval must not reach the base branch."""
    only_people_land = rules.review == "person" or not (rules.has_test or rules.land == "pull-request")
    return check_in == "end" or (check_in == "plan" and only_people_land)


async def _machines(act: Act, names: list[str]) -> list[Runner]:
    with about("machines"):
        chosen = [await runners.choose(act, name) for name in names] or [await runners.choose(act, None)]
    if len({each.project for each in chosen}) > 1:
        raise Refusal(Code.INVALID, "`machines` must all be in one project.")
    return list({each.id: each for each in chosen}.values())


def _hosts(machines: list[Runner], names: list[str]) -> list[str]:
    """Each must be ready on one of the machines."""

    def ready(name: str | None) -> str:
        refusals = []
        for runner in machines:
            try:
                return hires.choose_host(runner, name)
            except Refusal as refusal:
                refusals.append(refusal)
        raise refusals[0]

    with about("agents"):
        return list(dict.fromkeys(map(ready, names))) or [ready(None)]


def _remarks(crew: Crew, machines: list[Runner], rules: Rules) -> str:
    cheap = {offer.name for each in machines for offer in each.hosts if offer.cheap_model}
    usual = [each for each in crew.hosts if crew.thrifty and each not in cheap]
    untested = " The project has no `test` in agentroom.toml, so nothing is tested for the crew."
    return (
        f" Workers get the usual model of {listed(usual)}, which names no cheaper one." if usual else ""
    ) + ("" if rules.has_test or rules.land == "pull-request" else untested)


async def _hire_lead(act: Act, state: CrewState) -> None:
    if not (places := staffing.places(act, state)):
        raise Refusal(
            Code.OFFLINE,
            f"No machine of the crew can start {listed(state.crew.hosts)} now. Each is offline, signed out "
            "or at a usage limit.",
        )
    state.crew.lead = (await staffing.hire(act, state, places[0], LEAD, prompts.for_lead(state))).name


@handles(ops.EXTEND_CREW)
async def extend_crew(act: Act, given: ExtendCrew) -> gives.Done:
    state = await states.read(act, crew := await crews.own(act, given.id))
    crew.goal += f"\n\n{given.text}"
    check_goal(crew.goal, "text")
    stages.move(act, state, "planning")
    crews.note_persons_word(act, crew.id, crew.lead)
    if state.lead:
        await staffing.instruct(act, state, state.lead[1], prompts.goal_extended(given.text))
    crews.store(act, events.CrewExtended(crew, given.text))
    when = " once the crew is resumed" * bool(crew.stopped)
    return gives.Done(summary=f"Added to the goal of crew {crew.id}. Its lead plans that{when}.")


def _set_limits(crew: Crew, given: ChangeCrew) -> bool:
    """Whether any has changed."""
    before = crew.size, crew.budget
    crew.size, crew.budget = given.size or crew.size, given.applied_to(crew.budget)
    return before != (crew.size, crew.budget)


@handles(ops.CHANGE_CREW)
async def change_crew(act: Act, given: ChangeCrew) -> gives.Done:
    crew = await crews.own(act, given.id)
    if _set_limits(crew, given):
        crews.store(act, events.CrewChanged(crew))
    money = f"{tell_dollars(crew.budget.dollars)} or {crew.budget.tokens:,} tokens"
    limits_now = f"a size of {crew.size} and a budget of {money}"
    return gives.Done(
        summary=f"Crew {crew.id} has {limits_now}.{' It is still stopped.' * bool(crew.stopped)}"
    )


@handles(ops.STOP_CREW)
async def stop_crew(act: Act, given: takes.ById) -> gives.Done:
    crew = await crews.own(act, given.id, by_owner_too=True)
    if not crew.stopped:
        stages.stop(act, await states.read(act, crew), f"{act.me} stopped it.")
    return gives.Done(summary=f"Crew {crew.id} is stopped. What is approved already still lands.")


@handles(ops.RESUME_CREW)
async def resume_crew(act: Act, given: ChangeCrew) -> gives.Done:
    state = await states.read(act, crew := await crews.own(act, given.id))
    if not crew.stopped:
        return await change_crew(act, given)
    _set_limits(crew, given)
    if words := budget.overspent(state):
        field = "budget" if state.spent.dollars >= crew.budget.dollars else "tokens"
        raise Refusal(Code.CONFLICT, f"{words} Give it a larger `{field}`.", field=field)
    if worn := budget.out_of_tries(state):
        crew.budget.tries = max(map(state.tries, worn)) + _FURTHER_TRIES
    if state.lead is None:
        await _hire_lead(act, state)
    crew.stopped = crew.stopped_by = ""
    crews.note_persons_word(act, crew.id)
    crews.store(act, events.CrewResumed(crew))
    tries = f" Each task may now have {crew.budget.tries} tries." * bool(worn)
    return gives.Done(summary=f"Crew {crew.id} goes on.{tries}")


@handles(ops.CANCEL_CREW)
async def cancel_crew(act: Act, given: takes.ById) -> gives.Done:
    state = await states.read(act, await crews.own(act, given.id, by_owner_too=True))
    await stages.end(act, state, "cancelled")
    for _, hire in state.present:
        hires.retire(act, hire, act.me)
    return gives.Done(
        summary=f"Crew {given.id} is cancelled, and its agents are being retired.\n{stages.outcome(state)}"
    )
