"""`agentroom status`."""

from pkgutil import resolve_name

from agentroom_cli import hub_api
from agentroom_cli.commands.person import USUAL, Options
from agentroom_cli.errors import CommandError
from agentroom_cli.home import market_account
from agentroom_cli.hub_api import HubAway
from agentroom_cli.identity import seats
from agentroom_cli.identity.membership import AgentConfig
from agentroom_cli.identity.select import agents_here, one_rooms_memberships, only_seat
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
    market, market_text = _market()
    if market_text and not (seats.remembered() or agents_here() or options.room):
        show({"market": market}, market_text, as_json=options.json)
        return
    config = _config_here(options)
    try:
        briefing = options.call(ops.BRIEFING, takes.Nothing())
        drift = _drift(config, takes.GetDrift())
        diffs = {each.doc: _diff(config, each.doc) for each in drift.documents if diff}
    except HubAway as away:
        raise CommandError(
            f"{away} Until it is back, agents go on working and leases are not enforced."
        ) from None
    parts = [briefing.text]
    if drift.has_baseline:
        rows = telling.tell_drift(drift) or ["- Nothing."]
        pointer = ["`agentroom status --diff` shows how."] if drift.documents and not diff else []
        parts.append("\n".join(["## Changed since this clone's baseline", *rows, *pointer]))
    elif diff:
        parts.append("This clone has no baseline to compare with. `agentroom baseline` sets one.")
    parts += (f"--- {doc}\n{text.rstrip()}" for doc, text in diffs.items() if text)
    data = {"seq": briefing.seq, "text": briefing.text, "drift": drift, "diffs": diffs}
    if market_text:
        data["market"] = market
        parts.append(market_text)
    show(data, "\n\n".join(parts), as_json=options.json)


def _market() -> tuple[object, str]:
    """Where this machine's person stands, if they have signed in. Its hub may be another than the room's."""
    if not market_account().exists():
        return None, ""
    try:
        standing, text = resolve_name("agentroom_market.commands.looking:where_one_stands")()
    except (CommandError, Refusal) as error:
        standing, text = None, f"It cannot be read. {error}"
    return standing, f"## The marketplace\n{text}"


def _config_here(options: Options) -> AgentConfig | None:
    if options.room:
        room = only_seat(options.room).room
        return next((agent.config for agent in agents_here() if agent.config.room == room), None)
    return one_rooms_memberships(options.name)[0].config if agents_here() else None


def _drift(config: AgentConfig | None, wanted: takes.GetDrift) -> Drift:
    try:
        return (
            hub_api.call(config.hub, config.token, ops.GET_DRIFT, wanted)
            if config and config.token
            else Drift(has_baseline=False)
        )
    except Refusal as refusal:
        # The agent was removed, and its baseline with it. Its person can still see the room.
        if refusal.code == Code.UNAUTHORIZED:
            return Drift(has_baseline=False)
        raise


def _diff(config: AgentConfig | None, doc: str) -> str:
    pages = [_drift(config, takes.GetDrift(doc))]
    while pages[-1].next is not None:
        pages.append(_drift(config, takes.GetDrift(doc, pages[-1].next)))
    return "".join(page.diff or "" for page in pages)
