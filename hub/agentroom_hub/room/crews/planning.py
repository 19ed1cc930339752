"""What a lead hands in, its plan and its report, and a person's verdict on the plan."""

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import events
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.crews import ReviewPlan, SubmitPlan, SubmitReport, check_goal
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.quoting import listed
from agentroom_hub.protocol.records import Proposal
from agentroom_hub.room.contract import documents, proposals
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.handlers import handles
from agentroom_hub.room.crews import prompts, staffing, stages
from agentroom_hub.room.crews import state as states
from agentroom_hub.room.crews.state import CrewState
from agentroom_hub.room.landing import submitting
from agentroom_hub.room.talk import messages
from agentroom_hub.room.work import crews, tasks


async def _led_by_caller(act: Act) -> CrewState:
    crew = await crews.by_id(act, act.crew) if act.crew else None
    if crew is None or crew.lead != act.me:
        raise Refusal(Code.FORBIDDEN, "Only a crew's lead can do that.")
    if crew.has_ended:
        raise Refusal(Code.CONFLICT, f"Crew {crew.id} is {crew.stage}. End your turn.")
    return await states.read(act, crew)


def _check_dependencies(state: CrewState) -> None:
    for task in state.drafts:
        if gone := [f"#{id}" for id, status in state.unmet.get(task.id, {}).items() if status == "cancelled"]:
            raise Refusal(
                Code.CONFLICT,
                f"Task #{task.id} depends on {listed(gone)}, which is cancelled. Change that first.",
            )


@handles(ops.SUBMIT_PLAN)
async def submit_plan(act: Act, given: SubmitPlan) -> gives.Done:
    state = await _led_by_caller(act)
    crew, new = state.crew, [each.id for each in state.drafts]
    if not (new or state.unfinished):
        raise Refusal(
            Code.CONFLICT,
            "The plan has no open task. Add some with create_task, or call submit_report if none is needed.",
        )
    _check_dependencies(state)
    crew.plan = given.note or crew.plan
    if crew.check_in != "end" and (new or await open_proposals(act, state)):
        stages.move(act, state, "proposed")
        step = f"It waits for {crew.person}'s approval. End your turn: you will be woken when you are needed."
    else:
        _accept(act, state)
        step = "Work goes on without you. End your turn: you will be woken when you are needed."
    crews.store(act, events.PlanSubmitted(crew, new))
    return gives.Done(summary=f"Handed in {listed((f'#{id}' for id in new), 20) or 'the plan'}. {step}")


def _accept(act: Act, state: CrewState) -> None:
    for task in state.drafts:
        task.draft = False
        tasks.store(act, events.TaskEdited(task, ""))
    stages.move(act, state, "working")


async def open_proposals(act: Act, state: CrewState) -> list[Proposal]:
    """The lead's changes to the contract, which are part of its plan."""
    own = (each for each in await documents.open_proposals(act) if each.author == state.crew.lead)
    # Accepting one makes the others for its document stale, so only the latest of each counts.
    return list({each.doc: each for each in own}.values())


@handles(ops.REVIEW_PLAN)
async def review_plan(act: Act, given: ReviewPlan) -> gives.Done:
    state = await states.read(act, crew := await crews.own(act, given.id))
    if crew.stage != "proposed":
        raise Refusal(Code.CONFLICT, f"Crew {crew.id} has no plan that waits for you.")
    if given.tasks is not None and set(given.tasks) != {each.id for each in state.drafts}:
        raise Refusal(Code.STALE, "The plan has other tasks by now. Read it again.")
    crews.note_persons_word(act, crew.id, crew.lead)
    if given.accept:
        await _approve(act, state, given.note)
    else:
        stages.move(act, state, "planning")
        if state.lead:
            await staffing.instruct(act, state, state.lead[1], prompts.plan_sent_back(given.note))
    crews.store(act, events.PlanReviewed(crew, given.accept, given.note))
    deed = "Approved the plan." if given.accept else f"Sent the plan back to {crew.lead}."
    return gives.Done(summary=deed + " The crew is still stopped." * bool(crew.stopped))


async def _approve(act: Act, state: CrewState, note: str) -> None:
    crew = state.crew
    if not (state.drafts or state.unfinished or state.done):
        raise Refusal(Code.CONFLICT, "The plan has no task left. Add one, send it back, or cancel the crew.")
    _check_dependencies(state)
    for proposal in await open_proposals(act, state):
        await proposals.review(act, takes.ReviewProposal(proposal.id, accept=True))
    await messages.withdraw_notices(act, [crew.lead], f"{act.me} reviewed your proposal ")
    if note:
        # Every worker and reviewer is given the goal.
        crew.goal += f"\n\n{note}"
        check_goal(crew.goal, "note")
    _accept(act, state)


@handles(ops.SUBMIT_REPORT)
async def submit_report(act: Act, given: SubmitReport) -> gives.Done:
    state = await _led_by_caller(act)
    crew = state.crew
    if left := [f"#{each.id}" for each in (*state.unfinished, *state.drafts)]:
        raise Refusal(
            Code.CONFLICT,
            f"Not every task has ended: {listed(left)}. Cancel those that are not wanted, or end your turn: "
            "you will be woken for the report.",
        )
    crew.report = given.note
    if not (crew.branch and given.work):
        if crew.branch and given.work is None and not given.is_empty and state.gathered:
            raise Refusal(
                Code.INVALID, "Submitting the crew's branch needs agentroom's client in your worktree."
            )
        # The base branch has all of the crew's already, as after a merge by hand.
        await stages.mark_landed(act, state)
        await stages.end(act, state, "finished")
        return gives.Done(summary=f"{crew.person} has your report, and the crew is finished. End your turn.")
    change = await submitting.submit_crew_branch(act, crew, given.work, given.note)
    crew.change, crew.stage = change.id, "delivered"
    crews.store(act, events.CrewMoved(crew))
    return gives.Done(
        summary=f"The crew's work waits for a person as change {change.id}, with your report. "
        "End your turn: you will be woken if it comes back."
    )
