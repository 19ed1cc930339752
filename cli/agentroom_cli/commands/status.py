"""`agentroom status`."""

from agentroom_cli import hub_api
from agentroom_cli.commands.person import USUAL, Options
from agentroom_cli.errors import Trouble
from agentroom_cli.hub_api import HubAway
from agentroom_cli.identity.membership import Card
from agentroom_cli.identity.select import agents_here, one_rooms_agents, only_seat
from agentroom_cli.terminal.output import show
from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import telling
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.results import Drift


def status(*, diff: bool = False, options: Options = USUAL) -> None:
    """
    Args:
        diff: Also print how each document differs from this clone's baseline.
    """
    card = _card_here(options)
    try:
        briefing = options.call(ops.BRIEFING, takes.Nothing())
        drift = _drift(card, takes.GetDrift())
        diffs = {each.doc: _diff(card, each.doc) for each in drift.documents if diff}
    except HubAway as away:
        raise Trouble(f"{away} Until it is back, agents go on working and leases are not enforced.") from None
    parts = [briefing.text]
    if drift.has_baseline:
        rows = telling.tell_drift(drift) or ["- Nothing."]
        pointer = ["`agentroom status --diff` shows how."] if drift.documents and not diff else []
        parts.append("\n".join(["## Changed since this clone's baseline", *rows, *pointer]))
    elif diff:
        parts.append("This clone has no baseline to compare with. `agentroom baseline` sets one.")
    parts += (f"--- {doc}\n{text.rstrip()}" for doc, text in diffs.items() if text)
    data = {"seq": briefing.seq, "text": briefing.text, "drift": drift, "diffs": diffs}
    show(data, "\n\n".join(parts), as_json=options.json)


def _card_here(options: Options) -> Card | None:
    if options.room:
        room = only_seat(options.room).room
        return next((agent.card for agent in agents_here() if agent.card.room == room), None)
    return one_rooms_agents(options.name)[0].card if agents_here() else None


def _drift(card: Card | None, wanted: takes.GetDrift) -> Drift:
    try:
        return (
            hub_api.call(card.hub, card.token, ops.GET_DRIFT, wanted) if card else Drift(has_baseline=False)
        )
    except Refusal as refusal:
        # The agent was removed, and its baseline with it. Its person can still see the room.
        if refusal.code == Code.UNAUTHORIZED:
            return Drift(has_baseline=False)
        raise


def _diff(card: Card | None, doc: str) -> str:
    pages = [_drift(card, takes.GetDrift(doc))]
    while pages[-1].next is not None:
        pages.append(_drift(card, takes.GetDrift(doc, pages[-1].next)))
    return "".join(page.diff or "" for page in pages)
