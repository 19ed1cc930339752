"""What a crew's own view shows besides its status: its plan, its branch's change, and a budget to go on."""

import math

from msgspec import Struct

from agentroom_hub.protocol.changes import BaseBranch, Change
from agentroom_hub.protocol.crews import CrewStatus
from agentroom_hub.protocol.records import Task
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.crews import planning
from agentroom_hub.room.crews import state as states
from agentroom_hub.room.crews.state import CrewState
from agentroom_hub.room.views import crews, feed
from agentroom_hub.room.work import crews as stored_crews


class Plan(Struct):
    """All that an approval accepts."""

    crew: int
    note: str
    tasks: list[Task]
    proposals: list[feed.FeedProposal]


class LargerBudget(Struct):
    """Each is None unless the crew has used that up."""

    dollars: float | None
    tokens: int | None


class CrewDetail(Struct):
    status: CrewStatus
    base: BaseBranch
    plan: Plan
    # For each open task, the cancelled ones that it still depends on.
    dead_ends: dict[int, list[int]]
    # For each task, its latest worker.
    workers: dict[int, str]
    delivery: Change | None
    larger_budget: LargerBudget


async def read(act: Act, id: int) -> CrewDetail:
    state = await _state(act, id)
    return CrewDetail(
        await crews.status(act, state),
        state.base,
        await _plan(act, state),
        {
            task: [other for other, status in unmet.items() if status == "cancelled"]
            for task, unmet in state.unmet.items()
        },
        {each.task: each.name for each in state.members if each.task},
        state.delivery,
        _larger_budget(state),
    )


async def plan_of(act: Act, crew: int) -> Plan:
    return await _plan(act, await _state(act, crew))


async def _state(act: Act, crew: int) -> CrewState:
    return await states.read(act, await stored_crews.by_id(act, crew))


async def _plan(act: Act, state: CrewState) -> Plan:
    proposals = await feed.proposals_by_id(
        act, [each.id for each in await planning.open_proposals(act, state)]
    )
    proposals.sort(key=lambda each: each.proposal.id)
    return Plan(state.crew.id, state.crew.plan, state.drafts, proposals)


def _larger_budget(state: CrewState) -> LargerBudget:
    """What it has spent, and half of its budget again."""
    spent, budget = state.spent, state.crew.budget
    dollars = spent.dollars + budget.dollars / 2
    rounded = math.ceil(dollars) if dollars > 5 else math.ceil(dollars * 100) / 100
    return LargerBudget(
        rounded if spent.dollars >= budget.dollars else None,
        spent.tokens + math.ceil(budget.tokens / 2) if spent.tokens >= budget.tokens else None,
    )
