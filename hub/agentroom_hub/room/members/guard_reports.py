"""A link's word on whether its agent's edits are being checked."""

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import events
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.quoting import quote
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.handlers import handles
from agentroom_hub.room.talk import messages

_WARNING = "Your edits may not be checked against leases."


@handles(ops.REPORT_GUARDS)
async def report_guards(act: Act, given: takes.ReportGuards) -> gives.Done:
    agent = act.roster.agents[act.me]
    before = agent.unguarded, agent.guarded
    agent.unguarded, agent.guarded = given.problem, given.guarded or agent.guarded
    if (agent.unguarded, agent.guarded) != before:
        act.put("agents", agent)
        act.emit(events.GuardsChanged(agent))
    if agent.unguarded == before[0]:
        return gives.Done()
    await messages.withdraw_notices(act, [agent.name], _WARNING)
    if given.problem:
        # Urgent, because only an interrupt follows every tool's result, which is all that reaches it now.
        text = (
            f"{_WARNING} Your link says:\n{quote(given.problem)}\n"
            "Tell your user. Until it is fixed, call claim_paths before you edit a file."
        )
        # A hired agent's person sees this on the page, so it is not worth a wake.
        messages.notify(act, [agent.name], text, urgent=not agent.runner)
    else:
        messages.notify(act, [agent.name], "Your edits are checked against leases again.")
    return gives.Done()
