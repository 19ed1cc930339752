"""The three ways in which a panel talks, and how its last words become one piece of advice."""

from collections.abc import Awaitable, Callable

from agentroom_cli.consult import advice
from agentroom_cli.consult.advice import Advice
from agentroom_cli.consult.panel import AdvisorReply, Panel, PanelFailed


async def draft_review_revise(panel: Panel) -> list[AdvisorReply]:
    drafter = max(panel.advisors, key=lambda each: (each.role.lower().startswith("draft"), each.can_block))
    if not (draft := await panel.ask([drafter], "draft")):
        # Nobody drafts in its place. With nothing to review, the others say what they think.
        return await parallel_opinion(panel)
    # Alone, it reviews its own draft, in a conversation that has no memory of writing it.
    reviewers = [each for each in panel.advisors if each is not drafter] or [drafter]
    if not (reviews := await panel.ask(reviewers, "review", draft)):
        return draft
    if not (revision := await panel.ask([drafter], "revision", draft + reviews)):
        return draft + reviews
    checkers = [each for each in reviewers if each in panel.present]
    return revision + await panel.ask(checkers, "final check", reviews + revision)


async def parallel_opinion(panel: Panel) -> list[AdvisorReply]:
    return _by_weight(await panel.ask(panel.present, "opinion"))


async def deliberation(panel: Panel) -> list[AdvisorReply]:
    positions = await panel.ask(panel.present, "position")
    responses = await panel.ask(panel.present, "response", positions)
    chair = sorted(panel.present, key=lambda each: (not each.can_block, -each.weight))[:1]
    return await panel.ask(chair, "synthesis", positions + responses) or _by_weight(responses or positions)


# Each gives the turns that stand at the end. The first of them is the plan, and the rest comment on it.
PATTERNS: dict[str, Callable[[Panel], Awaitable[list[AdvisorReply]]]] = {
    each.__name__: each for each in (draft_review_revise, parallel_opinion, deliberation)
}


def conclude(standing: list[AdvisorReply]) -> tuple[Advice, dict[str, str]]:
    """The plan with everyone's risks and checks, and the others' recommendations, each by its speaker."""
    if not standing:
        raise PanelFailed("No advisor answered.")
    plan, views = advice.read(standing[0].text), {}
    for turn in standing[1:]:
        other = advice.read(turn.text)
        views[f"{turn.advisor}, {turn.stage}"] = other.recommendation
        for part in ("risks", "agreements", "disagreements", "checks"):
            known = set(items := getattr(plan, part))
            items += [f"{item} ({turn.advisor})" for item in getattr(other, part) if item not in known]
    return plan, views


def _by_weight(turns: list[AdvisorReply]) -> list[AdvisorReply]:
    return sorted(turns, key=lambda turn: -turn.weight)
