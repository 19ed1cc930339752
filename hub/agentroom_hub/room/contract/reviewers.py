"""Which agent is asked to review a proposal, and who is asked when that one no longer can."""

from agentroom_hub.protocol import events
from agentroom_hub.protocol.quoting import inline
from agentroom_hub.protocol.records import REVIEWER, WORKER, Agent, Proposal
from agentroom_hub.room.contract import documents
from agentroom_hub.room.core import presence
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.talk import messages, receipts


def peers(act: Act, author: str) -> list[Agent]:
    """Those who may be asked. A crew speaks through its lead, which reviews for its own agents."""
    own = act.roster.agents[author]
    others = [
        each for each in act.roster.writing_agents() if each != own and each.role not in (WORKER, REVIEWER)
    ]
    return [each for each in others if own.crew is not None and each.crew == own.crew] or others


async def choose(act: Act, proposal: Proposal) -> str | None:
    """The most recently active agent that can review it, other than the one that was asked before."""
    here, crew = await presence.everyone(act), act.roster.agents[proposal.author].crew
    able = [
        agent.name
        for agent in peers(act, proposal.author)
        if agent.name != proposal.reviewer and not agent.paused
        # A parked lead is woken for its own crew.
        if here[agent.name].online or (crew is not None and agent.crew == crew)
    ]
    return max(able, key=lambda name: here[name].active_at, default=None)


def ask(act: Act, proposal: Proposal) -> int | None:
    """Gives the id of the interrupt."""
    what = "to deprecate" if proposal.deprecates else "a change to"
    text = (
        f"{proposal.author} proposes {what} {proposal.doc}: {inline(proposal.reason, 500)}. "
        f"Read it with get_proposal(id={proposal.id}), then call review_proposal."
    )
    return messages.notify(act, [proposal.reviewer] if proposal.reviewer else [], text, urgent=True)


async def replace(act: Act, reviewer: str) -> None:
    """With no other agent to ask, its proposals wait for a person."""
    for proposal in await documents.open_proposals(act):
        if proposal.reviewer == reviewer:
            await _pass_on(act, proposal, await choose(act, proposal))


async def replace_paused(act: Act) -> None:
    """With no other agent to ask, a paused one stays the reviewer, for when it is resumed."""
    paused = {agent.name for agent in act.roster.agents.values() if agent.paused}
    for proposal in await documents.open_proposals(act):
        if proposal.reviewer in paused and (other := await choose(act, proposal)):
            await _pass_on(act, proposal, other)


async def _pass_on(act: Act, proposal: Proposal, reviewer: str | None) -> None:
    former, proposal.reviewer = proposal.reviewer, reviewer
    query = "SELECT interrupt FROM proposals WHERE room = %(room)s AND id = %(id)s AND interrupt IS NOT NULL"
    for interrupt in await act.column(query, id=proposal.id):
        await receipts.close(act, interrupt, "waived", act.roster.agents)
    act.emit(events.ReviewerChanged(proposal))
    act.write(
        """UPDATE proposals SET reviewer = %(reviewer)s, interrupt = %(interrupt)s
           WHERE room = %(room)s AND id = %(id)s""",
        reviewer=reviewer,
        interrupt=ask(act, proposal),
        id=proposal.id,
    )
    text = f"{former} cannot review your proposal {proposal.id}. It now waits for {reviewer or 'a person'}."
    messages.notify(act, [proposal.author], text)
