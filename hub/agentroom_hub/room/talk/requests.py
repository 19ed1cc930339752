"""Requests: a person's message that interrupts every agent. One agent, the lead, turns it into a plan."""

from collections.abc import Collection
from datetime import timedelta

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import events, telling
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.quoting import inline, listed
from agentroom_hub.protocol.records import Agent, Message, Speaker
from agentroom_hub.room.core import presence
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.database import Transaction
from agentroom_hub.room.core.handlers import handles
from agentroom_hub.room.talk import messages, receipts

SILENCE = timedelta(minutes=2)

# Open Requests whose lead is missing or paused, or has held the role for SILENCE and been inactive as long.
_UNFIT_LEADS = """
    FROM messages m LEFT JOIN signs_of_life s ON (s.room, s.name) = (m.room, m.lead)
    LEFT JOIN agents a ON (a.room, a.name) = (m.room, m.lead)
    WHERE m.status = 'open'
      AND (a.paused IS NOT FALSE OR greatest(m.led_at, s.active_at) < now() - %(silence)s)
"""


async def open_ones(act: Act) -> list[Message]:
    return await act.rows(
        Message, "SELECT * FROM messages WHERE room = %(room)s AND status = 'open' ORDER BY id"
    )


@handles(ops.REQUEST)
async def request(act: Act, given: takes.Say) -> gives.Created:
    message = messages.draft(act, "request", given.text)
    message.status, message.lead = "open", await _choose_lead(act, message)
    recipients = messages.post(act, message)
    reach = f"went to {listed(recipients)}" if recipients else "waits for the first agent"
    lead = f" {message.lead} leads it." if message.lead else ""
    return gives.Created(message.id, summary=f"Request {message.id} {reach}.{lead}")


async def _choose_lead(act: Act, request: Message, *, but: Collection[str] = ()) -> str | None:
    here, crew_leads = await presence.everyone(act), await _crew_leads_of(act, request.by)

    def fitness(agent: Agent) -> tuple[object, ...]:
        state = here[agent.name]
        is_own = state.online and agent.person == request.by
        return agent.name in crew_leads, state.online, is_own, state.active_at

    candidates = [
        agent
        for agent in act.roster.writing_agents()
        if not (agent.name in but or agent.paused or here[agent.name].dead)
        if agent.crew is None or agent.name in crew_leads
    ]
    return max(candidates, key=fitness).name if candidates else None


async def _crew_leads_of(act: Act, person: str) -> list[str]:
    query = """SELECT lead FROM crews
               WHERE room = %(room)s AND person = %(person)s AND ended_at IS NULL AND stopped = '' """
    return await act.column(query, person=person) if "crew" in act.counters else []


async def forward_open_requests(act: Act, newcomer: Agent) -> None:
    for request in await open_ones(act):
        if request.lead is None and newcomer.crew is None:
            _pass_lead(act, request, newcomer.name)
        receipts.address(act, request, [newcomer.name])
        act.emit(events.MessageForwarded(request, [newcomer.name]))


async def pass_ack_to_lead(act: Act, request: Message, note: str) -> str:
    """Takes an agent's acknowledgement of an open Request to its lead, and says what the agent does next."""
    here = await presence.everyone(act)
    silent = [
        each.agent
        for each in await receipts.of(act, [request.id])
        # Nobody should wait for an agent that cannot answer.
        if each.state in ("sent", "seen") and each.agent in here and here[each.agent].online
    ]
    if request.lead == act.me:
        duty = "tasks and contract, then settle_request."
        if not silent:
            return f"You lead Request {request.id} (everyone has answered). Change {duty}"
        return (
            f"You lead Request {request.id} ({listed(silent)} yet to answer). After the last answer, change "
            f"{duty} {telling.HOW_TO_WAIT}"
        )
    if request.lead is None:
        return f"Request {request.id} has no lead."
    is_last = not set(silent) - {request.lead}
    last = "\n(That was the last answer.)" if is_last else ""
    _post_notice(act, request, f"Acknowledged: {note or 'no comment'}{last}", [request.lead], wakes=is_last)
    return (
        f"{request.lead} leads Request {request.id}, and will tell you what is agreed. {telling.HOW_TO_WAIT}"
    )


def _post_notice(act: Act, request: Message, text: str, to: list[str], *, wakes: bool) -> None:
    if to:
        message = messages.draft(act, "normal", text, to)
        message.reply_to, message.notice, message.wakes = request.id, True, wakes
        messages.post(act, message)


@handles(ops.SETTLE_REQUEST)
async def settle_request(act: Act, given: takes.SettleRequest) -> gives.Done:
    request = await _still_open(act, given.id)
    if request.lead != act.me:
        raise Refusal(
            Code.FORBIDDEN, f"{request.lead} leads Request {request.id}. Send them your view instead."
        )
    request.status, request.outcome = "settled", given.note
    act.put("messages", request)
    act.emit(events.RequestSettled(request))
    await receipts.close(act, request.id, "acknowledged", [act.me])
    here = await presence.everyone(act)
    await receipts.close(
        act, request.id, "waived", [name for name in act.roster.agents if not here[name].connected]
    )
    others = [name for name in act.roster.agents if name != act.me]
    _post_notice(act, request, f"Request {request.id} is settled: {given.note}", others, wakes=True)
    return gives.Done(summary=f"Request {request.id} is settled, and everyone is told.")


@handles(ops.WITHDRAW_REQUEST)
async def withdraw_request(act: Act, given: takes.ById) -> gives.Done:
    request = await _still_open(act, given.id)
    if request.by != act.me and act.tier != "owner":
        raise Refusal(Code.FORBIDDEN, f"Only {request.by} or the owner can withdraw Request {request.id}.")
    await withdraw(act, request, act.me, act.caller.speaker)
    return gives.Done(summary=f"Request {request.id} is withdrawn.")


async def withdraw(act: Act, request: Message, by: str, by_kind: Speaker) -> None:
    aware = [receipt.agent for receipt in await receipts.of(act, [request.id]) if receipt.state != "sent"]
    request.status = "withdrawn"
    act.put("messages", request)
    act.emit(events.RequestWithdrawn(request), by=by, by_kind=by_kind)
    await receipts.close(act, request.id, "waived", act.roster.agents)
    messages.notify(act, aware, f"{by} has withdrawn Request {request.id}. Do not act on it.")


async def _still_open(act: Act, id: int) -> Message:
    request = await messages.by_id(act, id)
    if request.kind != "request":
        raise Refusal(Code.NOT_FOUND, f"Message {id} is not a Request.")
    if request.status != "open":
        raise Refusal(Code.CONFLICT, f"Request {id} is already {request.status}.")
    return request


async def assign_missing_leads(act: Act) -> None:
    for request in await open_ones(act):
        if request.lead is None and (lead := await _choose_lead(act, request)):
            await _hand_lead(act, request, lead)


async def replace_lead(act: Act, agent: str) -> None:
    for request in await open_ones(act):
        if request.lead == agent:
            await _hand_lead(act, request, await _choose_lead(act, request, but=[agent]))


async def rooms_with_unfit_leads(sql: Transaction) -> list[str]:
    """Only those where some other agent could take the lead, so that an abandoned room costs nothing."""
    return await sql.column(
        f"""SELECT DISTINCT m.room {_UNFIT_LEADS} AND EXISTS (
                SELECT FROM presence p JOIN agents other USING (room, name)
                JOIN people ON (people.room, people.name) = (other.room, other.person)
                WHERE p.room = m.room AND p.online AND p.name IS DISTINCT FROM m.lead
                  AND NOT other.paused AND tier IN ('member', 'owner'))""",
        silence=SILENCE,
    )


async def replace_unfit_leads(act: Act) -> None:
    here = await presence.everyone(act)
    for row in await act.fetch(
        f"SELECT m.id, m.led_by {_UNFIT_LEADS} AND m.room = %(room)s", silence=SILENCE
    ):
        request = await messages.by_id(act, row["id"])
        # A former lead is chosen again only if it is active, so the role never circles among idle agents.
        unfit = {name for name, state in here.items() if not state.online} | {request.lead or ""}
        if request.lead and not act.roster.agents[request.lead].paused:
            idle = {name for name, state in here.items() if state.active_at < act.now - SILENCE}
            unfit |= idle.intersection(row["led_by"])
        if lead := await _choose_lead(act, request, but=unfit):
            await _hand_lead(act, request, lead)


async def _hand_lead(act: Act, request: Message, lead: str | None) -> None:
    former = request.lead
    _pass_lead(act, request, lead)
    if lead is None:
        return
    views = [
        f"\n- {each.agent}: {inline(each.note, 500)}"
        for each in await receipts.responses_to(act, [request.id])
        if each.note
    ]
    duty = (
        f"You now lead Request {request.id} (read_inbox(id={request.id}) shows it). "
        f"Change tasks and contract to match, then call settle_request.{''.join(views[:30])}"
    )
    messages.notify(act, [lead], duty, wakes=True)
    messages.notify(
        act, [former] if former else [], f"The lead of Request {request.id} has passed to {lead}."
    )


def _pass_lead(act: Act, request: Message, lead: str | None) -> None:
    request.lead = lead
    act.write(
        "UPDATE messages SET led_by = array_remove(led_by || lead, NULL), lead = %(lead)s, led_at = now() "
        "WHERE room = %(room)s AND id = %(id)s",
        lead=lead,
        id=request.id,
    )
    act.emit(events.LeadPassed(request))
