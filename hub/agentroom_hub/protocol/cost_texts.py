"""How the time and the cost of a crew or a playbook's run are told."""

from agentroom_hub.protocol.crews import Budget, CrewStatus, Spent
from agentroom_hub.protocol.playbooks import Tally


def tell_duration(seconds: float) -> str:
    minutes = int(seconds // 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min" if minutes else f"{seconds:.0f} s"


def tell_dollars(amount: float) -> str:
    return f"${amount:.2g}" if 0 < amount < 0.01 else f"${amount:,.2f}".removesuffix(".00")


def tell_spent(spent: Spent, budget: Budget) -> str:
    money = f"{tell_dollars(spent.dollars)} of {tell_dollars(budget.dollars)}"
    tokens = f"{spent.tokens:,} of {budget.tokens:,} tokens"
    if not spent.tokens:
        return money
    return f"{money} and {tokens}" if spent.dollars else tokens


def tell_progress(status: CrewStatus) -> str:
    landed = [f"{status.done} of {status.total} done"] if status.total else []
    return " · ".join([*landed, tell_duration(status.seconds), tell_spent(status.spent, status.crew.budget)])


def tell_tally(tally: Tally) -> str:
    messages = f"{tally.messages} message{'s' * (tally.messages != 1)}"
    prompts = f"{tally.prompts} prompt{'s' * (tally.prompts != 1)}"
    cost = tell_dollars(tally.cost) if tally.cost else f"{tally.tokens:,} tokens" if tally.tokens else ""
    return " · ".join(filter(None, [messages, prompts, tell_duration(tally.seconds), cost]))
