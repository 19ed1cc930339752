"""When a crew has used up what it was given."""

from agentroom_hub.protocol.cost_texts import tell_dollars
from agentroom_hub.protocol.records import Task
from agentroom_hub.protocol.telling import task_name
from agentroom_hub.room.crews.state import CrewState


def overspent(state: CrewState) -> str:
    """Empty while there is some left."""
    spent, budget = state.spent, state.crew.budget
    if spent.dollars >= budget.dollars:
        return f"It has spent {tell_dollars(spent.dollars)} of its budget of {tell_dollars(budget.dollars)}."
    if spent.tokens >= budget.tokens:
        return f"It has used {spent.tokens:,} of its budget of {budget.tokens:,} tokens."
    return ""


def out_of_tries(state: CrewState) -> list[Task]:
    """Those that need one more, and have had all theirs. What a person sends back is always tried again."""

    def needs_another(task: Task) -> bool:
        change = state.change_of(task)
        if change and change.rejected and task.is_held:
            return False
        return state.needs_mending(change) if change else not task.is_held

    return [
        each
        for each in state.unfinished
        if state.tries(each) >= state.crew.budget.tries and needs_another(each)
    ]


def exhausted(state: CrewState) -> str:
    """Why the crew must stop. Empty if it need not."""
    if state.crew.stage != "delivered" and (words := overspent(state)):
        return words
    for task in out_of_tries(state):
        return f"Task {task_name(task)} has had {state.tries(task)} tries, and has not landed."
    return ""
